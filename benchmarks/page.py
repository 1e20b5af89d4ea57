"""Write the benchmarks page from the stored results: `python -m benchmarks.page`."""

from importlib import import_module
from pathlib import Path

from tests.book.summary import with_block

from .jobs import ROOT
from .sections import peers
from .sections.formatting import Fields

#: In the page's order. Each has a template and a module in `sections/`.
SECTIONS = [
    "introduction",
    "standard",
    "peers",
    "small",
    "simulations",
    "honesty",
    "schemas",
    "calibration",
    "robustness",
    "queries",
    "search",
    "speed",
]


def _render_template(name: str, fields: Fields) -> str:
    path = Path(__file__).with_name("sections") / f"{name}.md"
    return path.read_text(encoding="utf-8").format(**fields)


def render_pages() -> dict[Path, str]:
    """Return the expected text of each page that quotes the stored results.

    A template may use the fields of any section.
    """
    fields: Fields = {}
    for name in SECTIONS:
        fields |= import_module(f".sections.{name}", __package__).compute_fields()
    sections = [_render_template(name, fields) for name in SECTIONS]
    headlines = _render_template("readme", fields).rstrip()
    readme, teaching = ROOT / "README.md", ROOT / "book" / "teaching.md"
    return {
        ROOT / "book" / "benchmarks.md": "\n".join(sections),
        teaching: with_block(teaching, "times", str(fields["chapters"])),
        readme: with_block(readme, "benchmarks", headlines),
    }


def write_pages() -> None:
    """Rewrite the pages of `render_pages` and the benchmarks page's figure."""
    peers.save_figure(ROOT / "book" / "_static" / "accuracy-and-time.png")
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_pages()
