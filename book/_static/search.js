// Search results quote a page's source. Leave out its TeX, and its contents list for print.
addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    page.querySelector("#jb-print-docs-body")?.remove();
    const text = toText(page.documentElement.outerHTML, anchor);
    return text.replace(/\\\[[^]*?\\\]|\\\([^]*?\\\)/g, "…");
  };
});
