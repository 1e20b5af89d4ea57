// The theme leaves a drawer open after a choice, and shows a Markdown source unsaved.
addEventListener("DOMContentLoaded", () => {
  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", (event) => {
      if (event.target.closest("a[href]")) drawer.close();
    });
  }
  document.querySelector(".btn-download-source-button")?.setAttribute("download", "");
});
