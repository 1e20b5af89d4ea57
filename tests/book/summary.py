"""Copy the verdicts and Figure 1 from the notebooks to the front pages."""

import base64
import re
from pathlib import Path
from typing import Any

import nbformat

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "book" / "index.md"]

_PROOF = "decomposition#the-proof"
_FIGURE_2 = "cross-validation#the-papers-figure-2"
_HOLDING_OUT = "cross-validation#how-much-to-hold-out"
_ACTIVE = "active-learning#the-rule", "active-learning#the-papers-figure-3"
#: For each claim, the sections with its equations and with its evidence.
SECTIONS = {
    "C1": (_PROOF, "decomposition#any-weights-any-outputs-any-members"),
    "C2": (_PROOF, "report#the-evidence"),
    "C3": (_PROOF, "decomposition#the-papers-figure-1"),
    "C4": (_HOLDING_OUT, _FIGURE_2),
    "C5": ("cross-validation#from-hold-outs-to-the-ensembles-error", _FIGURE_2),
    "C6": ("weights#the-proof-of-equation-12", "weights#in-a-few-lines-of-numpy"),
    "C7": (
        "weights#the-error-as-a-function-of-the-weights",
        "weights#do-the-weights-help-on-the-square-wave",
    ),
    "C8": _ACTIVE,
    "C9": _ACTIVE,
    "C10": (_PROOF, "decomposition#when-it-fails-agreeing-and-wrong"),
    "C11": (_HOLDING_OUT, "report#the-evidence"),
}


def with_block(page: Path, name: str, content: str) -> str:
    """Return the page's text, with `content` between the comments `name` and "end"."""
    return _replace_block(page.read_text("utf-8"), name, content)


def _replace_block(text: str, name: str, content: str) -> str:
    block = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text, count = block.subn(lambda _: f"\n{content}\n\n", text)
    if count != 1:
        raise ValueError(f"expected one block <!-- {name} -->; got {count}")
    return text


def _read_summary_cell(notebook: str) -> Any:
    cells = nbformat.read(ROOT / "book" / f"{notebook}.ipynb", 4).cells
    (cell,) = (cell for cell in cells if "summary" in cell.metadata.get("tags", ()))
    return cell


def _add_links(row: str, link_prefix: str) -> str:
    """Link the claim and the verdict in a table row to their sections."""
    cells = row.strip("| ").split(" | ")
    if cells[0] not in SECTIONS:
        return row
    for column, section in enumerate(SECTIONS[cells[0]], start=1):
        cells[column] = (
            f"[{cells[column]}]({link_prefix}{section.replace('#', '.ipynb#')})"
        )
    return f"| {' | '.join(cells)} |"


def render_page(page: Path) -> str:
    """Return the page's text with the verdicts on the claims and on the proposals."""
    link_prefix = "book/" if page.parent == ROOT else ""
    rows = _read_summary_cell("report").outputs[0].data["text/markdown"].splitlines()
    claims = "\n".join(_add_links(row, link_prefix) for row in rows)
    proposals = _read_summary_cell("proposals").source
    proposals = proposals.replace("](#", f"]({link_prefix}proposals.ipynb#")
    return _replace_block(with_block(page, "verdicts", claims), "proposals", proposals)


def write_pages() -> None:
    """Update both pages and their figure."""
    for page in PAGES:
        page.write_text(render_page(page), encoding="utf-8")
    figure = _read_summary_cell("decomposition").outputs[0].data
    png_bytes = base64.b64decode(figure["image/png"])
    (ROOT / "book" / "_static" / "figure-1.png").write_bytes(png_bytes)
