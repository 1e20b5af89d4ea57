// Controls under a figure: one to enlarge it, and a player if it is an animation.
addEventListener("DOMContentLoaded", () => {
  const appendElement = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));

  function enlargeImage(image) {
    const dialog = appendElement(document.body, "dialog", { className: "enlarged", ariaLabel: "Figure" });
    appendElement(dialog, "button", { textContent: "Close", onclick: () => dialog.close() });
    const view = appendElement(dialog, "div", { tabIndex: 0 });
    appendElement(view, "img", { src: image.src, alt: image.alt, width: image.naturalWidth });
    // Sphinx's search highlighting swallows Escape.
    dialog.addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());
    dialog.onclose = () => dialog.remove();
    dialog.showModal();
    view.classList.toggle("scrolls", view.scrollWidth > view.clientWidth);
    view.focus();
  }

  // One frame a second, from the PNG files that _ext/frames.py wrote.
  function addPlayer(image, controls, count) {
    const stem = image.src.replace(/\.gif$/, "");
    const button = appendElement(controls, "button");
    const slider = appendElement(controls, "input", { type: "range", max: count - 1, ariaLabel: "Frame" });
    let timer;
    const showFrame = (frame) => {
      slider.value = frame;
      image.src = `${stem}-${frame}.png`;
    };
    const setPlaying = (isPlaying) => {
      clearInterval(timer);
      timer = isPlaying && setInterval(() => showFrame((slider.valueAsNumber + 1) % count), 1000);
      button.textContent = isPlaying ? "Pause" : "Play";
    };
    button.onclick = () => setPlaying(!timer);
    slider.oninput = () => {
      setPlaying(false);
      showFrame(slider.value);
    };
    showFrame(0);
    // After Back, the browser restores the slider's value without an input event.
    addEventListener("pageshow", () => showFrame(slider.value));
    setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  for (const image of document.querySelectorAll("article img")) {
    const controls = Object.assign(document.createElement("div"), { className: "controls" });
    image.after(controls);
    const frames = image.className.match(/frames-(\d+)/);
    if (frames) addPlayer(image, controls, Number(frames[1]));

    const button = appendElement(controls, "button", { textContent: "Enlarge" });
    button.onclick = () => enlargeImage(image);
    image.onclick = () => button.hidden || enlargeImage(image);
    new ResizeObserver(() => {
      button.hidden = image.width > 0.8 * image.naturalWidth;
    }).observe(image);
  }
});
