"""Write a table as CSV, TSV or xlsx, with users' text kept as text."""

import codecs
import io
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...tables.cells import find_decimal_separators, holds_percentages
from ...tables.numerals import NUMBER_PATTERNS
from ..names import normalize_name
from .origin import get_origin

_BATCH_SIZE = 50_000  # rows that are formatted at one time
# These patterns avoid \s and \d, for which pandas leaves Arrow's fast regex engine.
# This one includes leading apostrophes, so that a user's own apostrophe is read back too.
_FORMULA_START = r"'*[ \t\r\n]*[-=+@]"
_NUMBER = "|".join(p.pattern for p in NUMBER_PATTERNS.values()).replace(r"\d", "[0-9]")
_PERCENTAGE = re.compile(r"-?[0-9]+(?:\.([0-9]+))?%")
# A workbook stores these characters as _xHHHH_, and so a literal _xHHHH_'s underscore.
_XLSX_RESERVED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


@dataclass(frozen=True)
class Dialect:
    """A text file's separators, and the normalized names of the columns in percent."""

    separator: str = ","
    decimal: str = "."
    percent_columns: frozenset[str] = frozenset()


def infer_dialect(tables: Sequence[pd.DataFrame]) -> Dialect:
    """Return the dialect of the first table's file. Semicolons go with decimal commas."""
    percent_columns = frozenset(
        normalize_name(name)
        for table in tables
        for name, cells in table.items()
        if holds_percentages(cells)
    )
    separator = get_origin(tables[0]).separator
    if separator is None:
        return Dialect(percent_columns=percent_columns)
    decimals = set(find_decimal_separators(cells for _, cells in tables[0].items()))
    decimal = "," if decimals == {","} or (separator == ";" and not decimals) else "."
    if separator == "\t":  # the output's extension decides between tabs and the rest
        separator = ";" if decimal == "," else ","
    return Dialect(separator, decimal, percent_columns)


def write_sheet(table: pd.DataFrame, path: Path, dialect: Dialect) -> None:
    """Write xlsx or TSV if the extension of `path` says so, and otherwise CSV."""
    extension = path.suffix.lower()
    decimal = "." if extension == ".xlsx" else dialect.decimal
    names = [name for name in table if normalize_name(name) in dialect.percent_columns]
    table = table.copy(deep=False)
    for name in names:
        table[name] = _format_percentages(table[name], decimal)
    if extension == ".xlsx":
        _write_workbook(table, path, names)
    else:
        separator = "\t" if extension == ".tsv" else dialect.separator
        _write_text_file(table, path, Dialect(separator, decimal))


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


def _format_percentages(cells: pd.Series, decimal: str) -> pd.Series:
    """Return `cells` as text, with a percent sign after each number that lacks one."""
    texts = _format_cells(cells, decimal)
    is_bare = texts.str.fullmatch(_NUMBER) & ~texts.str.endswith("%")
    return texts.mask(is_bare, texts + "%")


def _write_workbook(
    table: pd.DataFrame, path: Path, percent_columns: Sequence[Hashable]
) -> None:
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

    def make_percent_cell(text: str) -> object:
        """An empty cell gets the format too, so that a typed 15 becomes 15%."""
        match = _PERCENTAGE.fullmatch(text)
        if text and not match:
            return make_cell(text)
        cell = WriteOnlyCell(sheet, float(f"{text[:-1]}e-2") if text else None)
        decimals = (match[1] or "") if match else "00"
        cell.number_format = f"0.{'0' * len(decimals)}%" if decimals else "0%"
        return cell

    makers = [make_percent_cell if n in percent_columns else make_cell for n in table]
    sheet.append(list(map(make_cell, table.columns)))
    for row in table.itertuples(index=False):
        sheet.append([make(value) for make, value in zip(makers, row, strict=True)])
    book.save(content := io.BytesIO())  # a ZipFile on a full disk fails again on exit
    path.write_bytes(content.getvalue())
