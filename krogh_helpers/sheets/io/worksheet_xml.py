"""Scan a worksheet's XML for what python-calamine does not report, or reports too late.

openpyxl's reader would do, but rejects valid workbooks, such as Strict Open XML ones.
"""

import posixpath
import re
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, get_column_letter

from .grids import MAX_CELL_COUNT

_MAX_PADDING_FACTOR = 4  # for margins, and for remarks beside a long table
_TRUE = ("1", "true")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')  # 0"%" shows 15 as 15%


@dataclass
class Layout:
    """One worksheet's properties. Rows and columns are numbered from 1.

    `rows` maps each filled row to a filled column of it, and `columns` the reverse.
    `formula_results` is by column and then row; a result is None if absent.
    """

    rows: dict[int, int] = field(default_factory=dict)
    columns: dict[int, int] = field(default_factory=dict)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    percent_cells: list[tuple[int, int]] = field(default_factory=list)
    formula_results: dict[int, dict[int, str | None]] = field(default_factory=dict)
    needs_recalculation: bool = False

    def count_padding_cells(self) -> int:
        """Return by how much the range from A1 exceeds what the filled cells justify."""
        cell_count = max(self.rows, default=0) * max(self.columns, default=0)
        justified = _MAX_PADDING_FACTOR * len(self.rows) * len(self.columns)
        return max(cell_count - min(justified, MAX_CELL_COUNT), 0)

    def find_farthest_cell(self) -> str:
        """Return a cell in the last row or the last column, whichever axis is sparser."""
        row, column = max(self.rows), max(self.columns)
        if row / len(self.rows) > column / len(self.columns):
            return f"{get_column_letter(self.rows[row])}{row}"
        return f"{get_column_letter(column)}{self.columns[column]}"

    def check_formulas(self, first_row: int) -> None:
        """Raise ValueError for a formula without a result, from `first_row` on.

        Libraries store no result, or a placeholder and a request to recalculate.
        """
        for column, by_row in self.formula_results.items():
            rows = [row for row in by_row if row >= first_row]
            is_placeholder = {by_row[row] for row in rows} <= {"", "0", "0.0"}
            is_stale = self.needs_recalculation and is_placeholder
            if uncomputed := [row for row in rows if is_stale or by_row[row] is None]:
                raise ValueError(
                    f"the formula in {get_column_letter(column)}{uncomputed[0]} was "
                    "never computed; open the file in a spreadsheet program, "
                    "recalculate it and save it"
                )


def scan_worksheet(archive: ZipFile, title: str) -> Layout:
    """Return the layout of the tab `title`."""
    parts = {_normalize_part_name(f"/{name}"): name for name in archive.namelist()}

    def open_part(name: str) -> IO[bytes]:
        return archive.open(parts[_normalize_part_name(name)])

    book = ElementTree.parse(open_part("workbook.xml"))
    links = ElementTree.parse(open_part("_rels/workbook.xml.rels")).getroot()
    sheet = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == title)
    link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    has_styles = "/xl/styles.xml" in parts
    styles = _find_percent_styles(open_part("styles.xml")) if has_styles else set()
    requests = [item.get("fullCalcOnLoad") for item in book.iterfind("{*}calcPr")]
    layout = Layout(needs_recalculation=any(flag in _TRUE for flag in requests))
    row = 0
    for _, element in ElementTree.iterparse(open_part(target)):
        if element.tag.endswith("}row"):
            row = int(element.get("r", row + 1))
            _scan_row(element, row, styles, layout)
            element.clear()
        elif element.tag.endswith("}cols"):
            layout.hidden_columns += [
                range(int(item.attrib["min"]), int(item.attrib["max"]) + 1)
                for item in element
                if item.get("hidden") in _TRUE or item.get("width") == "0"
            ]
    return layout


def _normalize_part_name(name: str) -> str:
    """Resolve `name` against /xl. Neither case nor the direction of slashes counts."""
    path = re.sub(r"[\\/]+", "/", name).lower()
    return posixpath.normpath(posixpath.join("/xl", path))


def _find_percent_styles(file: IO[bytes]) -> set[str]:
    """Return the indices of the cell styles that show 0.15 as 15%."""
    styles = ElementTree.parse(file)
    codes = BUILTIN_FORMATS | {
        int(item.attrib["numFmtId"]): item.get("formatCode", "")
        for item in styles.iterfind("{*}numFmts/*")
    }
    return {
        str(index)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if "%" in _FORMAT_LITERAL.sub("", codes.get(int(style.get("numFmtId", 0)), ""))
    }


def _scan_row(
    element: ElementTree.Element, row: int, percent_styles: set[str], layout: Layout
) -> None:
    """Add one row to `layout`. A cell without a reference follows the previous one."""
    if element.get("hidden") in _TRUE:
        layout.hidden_rows.append(row)
    namespace, column = element.tag.removesuffix("row"), 0
    for cell in element:
        column += 1
        if reference := cell.get("r"):
            letters = reference.rstrip("0123456789")
            row = int(reference[len(letters) :])
            column = column_index_from_string(letters)
        if not len(cell):  # it has only a style
            continue
        layout.rows[row], layout.columns[column] = column, row
        if cell.get("s", "0") in percent_styles:
            layout.percent_cells.append((row, column))
        if cell[0].tag == f"{namespace}f" and cell.get("t") != "inlineStr":
            result = cell.findtext(f"{namespace}v")  # only text can be empty
            results = layout.formula_results.setdefault(column, {})
            results[row] = result if cell.get("t") == "str" else result or None
