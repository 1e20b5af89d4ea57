"""Write a table as CSV, TSV or xlsx, with users' text kept as text."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...tables.cells import find_decimal_separators
from ...tables.numerals import NUMBER_PATTERNS
from .origin import get_origin

_BATCH_SIZE = 50_000  # rows that are formatted at one time
# These patterns avoid \s and \d, for which pandas leaves Arrow's fast regex engine.
# This one includes leading apostrophes, so that a user's own apostrophe is read back too.
_FORMULA_START = r"'*[ \t\r\n]*[-=+@]"
_NUMBER = "|".join(p.pattern for p in NUMBER_PATTERNS.values()).replace(r"\d", "[0-9]")
# A workbook stores these characters as _xHHHH_, and so a literal _xHHHH_'s underscore.
_XLSX_RESERVED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


@dataclass(frozen=True)
class Dialect:
    """The field separator and decimal separator of a text file."""

    separator: str = ","
    decimal: str = "."


def infer_dialect(table: pd.DataFrame) -> Dialect:
    """Return the dialect of the table's file. Semicolons go with decimal commas."""
    separator = get_origin(table).separator
    if separator is None:
        return Dialect()
    decimals = set(find_decimal_separators(cells for _, cells in table.items()))
    decimal = "," if decimals == {","} or (separator == ";" and not decimals) else "."
    if separator == "\t":  # the output's extension decides between tabs and the rest
        separator = ";" if decimal == "," else ","
    return Dialect(separator, decimal)


def write_sheet(table: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    """Write xlsx or TSV if the extension of `path` says so, and otherwise CSV."""
    match path.suffix.lower():
        case ".xlsx":
            _write_workbook(table, path)
        case ".tsv":
            _write_text_file(table, path, Dialect("\t", dialect.decimal))
        case _:
            _write_text_file(table, path, dialect)


def unescape_formulas(texts: pd.Series) -> pd.Series:
    """Remove the apostrophes that `write_sheet` puts before formula-like text."""
    if not texts.str.startswith("'").any():
        return texts
    return texts.str.replace(f"^'({_FORMULA_START})", r"\1", regex=True)


def _write_text_file(table: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    header = pd.DataFrame([table.columns], dtype=object)
    texts = (
        cells.astype("str")
        for rows in (header, table)
        for _, cells in rows.items()
        if cells.dtype.kind == "O"
    )
    with path.open("wb") as file:
        if not all(cells.dropna().str.isascii().all() for cells in texts):
            file.write(codecs.BOM_UTF8)  # Excel needs it to recognize UTF-8
        file.write(_format_lines(header, dialect))
        for start in range(0, len(table), _BATCH_SIZE):
            file.write(_format_lines(table.iloc[start : start + _BATCH_SIZE], dialect))


def _format_lines(rows: pd.DataFrame, dialect: Dialect) -> bytes:
    fields = [
        pa.array(_format_fields(cells, dialect), pa.string())
        for _, cells in rows.items()
    ]
    lines = pc.binary_join_element_wise(*fields, dialect.separator).to_pylist()
    return "\r\n".join([*lines, ""]).encode()


def _format_fields(cells: pd.Series, dialect: Dialect) -> pd.Series:
    """Return a column as fields of a text file, escaped and quoted where necessary."""
    texts = _format_cells(cells, dialect.decimal)
    is_formula = texts.str.match(_FORMULA_START)
    if is_formula.any():  # a spreadsheet would run it, unless it is a number
        is_formula &= ~texts.str.fullmatch(f" *(?:{_NUMBER}) *")
        texts = texts.mask(is_formula, "'" + texts)
    # A spreadsheet that splits on another separator must not find a formula either.
    needs_quotes = texts.str.contains(rf'["\r\n{dialect.separator}]|^ |[\t;,|] *[-=+@]')
    if needs_quotes.any():
        texts = texts.mask(needs_quotes, '"' + texts.str.replace('"', '""') + '"')
    return texts


def _format_cells(cells: pd.Series, decimal: str) -> pd.Series:
    def format_cell(cell: object) -> str:
        if isinstance(cell, float | np.floating):
            return f"{cell:.15g}".replace(".", decimal)
        return str(cell)

    if cells.dtype.kind == "f":
        # So that each distinct value is formatted once.
        cells = cells.astype("category")
    if not isinstance(cells.dtype, pd.StringDtype) and cells.dtype.kind != "i":
        cells = cells.map(format_cell, na_action="ignore")
    return cells.astype("str").fillna("")


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    # These imports take 0.1 s, which text files need not wait for.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.xml.constants import MAX_ROW

    if len(table) >= MAX_ROW:
        raise ValueError(
            f"a workbook cannot hold {len(table):,} rows; write CSV instead"
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def make_cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = _XLSX_RESERVED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # never a formula
        return cell if text else None

    for row in (table.columns, *table.itertuples(index=False)):
        sheet.append(list(map(make_cell, row)))
    book.save(path)
