"""Find what python-calamine does not report: hidden rows and uncomputed formulas.

openpyxl reports them, but rejects valid workbooks, such as Strict Open XML ones.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import get_column_letter

_TRUE = ("1", "true")


def inspect_rows(archive: ZipFile, title: str, first_row: int) -> list[int]:
    """Return the hidden rows of the tab `title`, from `first_row` on, counted from 1.

    Raise ValueError for a formula without a result. Libraries that write formulas store
    no result, or 0 and a request to recalculate.
    """
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheet = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == title)
    link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    xml = archive.read(target[1:] if target[0] == "/" else f"xl/{target}")
    if b"hidden" not in xml and b"f>" not in xml:  # parsing triples the reading time
        return []

    hidden_rows, results = [], defaultdict[str, dict[int, str]](dict)
    for number, row in _parse_rows(xml):
        if number >= first_row:
            if row.get("hidden") in _TRUE:
                hidden_rows.append(number)
            for column, result in _find_formulas(row):
                results[column][number] = result
    needs_recalculation = any(
        each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr")
    )
    for column, by_row in results.items():
        is_stale = needs_recalculation and set(by_row.values()) <= {"0", "0.0"}
        if uncomputed := [row for row in by_row if is_stale or not by_row[row]]:
            raise ValueError(
                f"the formula in {column}{uncomputed[0]} was never computed; open the "
                "file in a spreadsheet program, recalculate it and save it"
            )
    return hidden_rows


def _parse_rows(xml: bytes) -> Iterator[tuple[int, ElementTree.Element]]:
    """Yield each row with its number. Without an `r` attribute, it follows the last."""
    number = 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            number = int(element.get("r", number + 1))
            yield number, element
            element.clear()


def _find_formulas(row: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Yield the column letters and the stored result of each formula that gives no text."""
    namespace = row.tag.removesuffix("row")
    for index, cell in enumerate(row, start=1):
        is_text = cell.get("t") in ("str", "inlineStr")
        if not is_text and cell.find(f"{namespace}f") is not None:
            column = cell.get("r", "").rstrip("0123456789") or get_column_letter(index)
            yield column, cell.findtext(f"{namespace}v", "")
