"""Read the tabs of an xlsx workbook into columns of Python objects."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...tables.numerals import is_number
from ..display import format_rows
from ..names import find_output_columns, normalize_name
from . import grids
from .grids import MAX_BYTE_COUNT, MAX_HEADER_ROW
from .origin import Origin, set_origin
from .worksheet_xml import inspect_rows

_FORMAT_ERRORS = BadZipFile, CalamineError, EOFError, KeyError, ParseError, zlib.error


def read_workbook(
    path: Path, names: set[str], targets: set[str], titles: Sequence[str]
) -> list[pd.DataFrame]:
    """Return the tabs named in `titles`, or else the main tab and those that match it.

    `names` identify a header, and include the `targets`. Both are normalized.
    """
    try:
        return _read_tabs(path, names, targets, titles)
    except _FORMAT_ERRORS as error:
        raise ValueError(f"not a readable xlsx workbook: {error}") from None


def _read_tabs(
    path: Path, names: set[str], targets: set[str], titles: Sequence[str]
) -> list[pd.DataFrame]:
    tabs, all_titles = _open_tabs(path, titles)
    selected = list(tabs) if titles else _select_tabs(tabs, names, targets)
    empty = [title for title, tab in tabs.items() if tab.is_empty]
    unread = [title for title in all_titles if title not in (*selected, *empty)]
    tables: list[pd.DataFrame] = []
    for title in selected:
        try:
            table, hidden = tabs[title].read_table(path, names)
        except ValueError as error:
            prefix = f"sheet {title!r}: " if len(all_titles) > 1 else ""
            raise ValueError(f"{prefix}{error}") from None
        name = f"{path.name}[{title}]" if len(selected) > 1 else path.name
        notes = []
        if hidden:
            notes.append(
                f"{name}: {len(hidden)} hidden {'rows are' if hidden[1:] else 'row is'} "
                f"used like any other ({format_rows(hidden)}). Delete any that should "
                "not count."
            )
        if unread and not titles and not tables:
            notes.append(
                f"{path.name}: Sheets that are hidden or have other columns were not "
                f"read: {', '.join(unread)}."
            )
        set_origin(table, Origin(name, None, notes))
        tables.append(table)
    return tables


class _Tab:
    """One worksheet. Only its top rows are converted until `read_table` is called."""

    def __init__(self, book: CalamineWorkbook, title: str) -> None:
        self._sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        last_row, last_column = self._sheet.end or (0, 0)
        grids.check_size(last_row + 1, last_column + 1)
        self._top_rows = self._read_rows(MAX_HEADER_ROW)
        self.is_empty = not any(map(grids.count_filled_cells, self._top_rows))

    def find_columns(self, names: set[str]) -> dict[str, bool]:
        """Map each normalized column name to whether its top rows hold a number.

        Columns that `krogh suggest` added are omitted, unless they are in `names`.
        """
        header_index = grids.guess_header(self._top_rows, names)
        header = self._top_rows[header_index]
        outputs = find_output_columns(pd.DataFrame(columns=list(dict.fromkeys(header))))
        omitted = {"", *map(normalize_name, outputs)} - names
        return {
            normalize_name(name): any(is_number(str(cell).strip()) for cell in cells)
            for name, *cells in zip(*self._top_rows[header_index:], strict=True)
            if normalize_name(name) not in omitted
        }

    def score_match(self, names: set[str]) -> tuple[int, bool, int]:
        """Return a key that is highest for the main tab. A glossary has no numbers."""
        columns = self.find_columns(names)
        cell_count = self._sheet.height * len(columns)
        return len(columns.keys() & names), any(columns.values()), cell_count

    def read_table(self, path: Path, names: set[str]) -> tuple[pd.DataFrame, list[int]]:
        """Return the cells below the header, and the numbers of the hidden rows.

        A vertically merged cell fills its rows.
        """
        header_index = grids.find_header(self._top_rows, names)
        with ZipFile(path) as archive:
            hidden = inspect_rows(archive, self._sheet.name, header_index + 2)
        rows = self._read_rows(None)
        for (first_row, column), (last_row, _) in self._sheet.merged_cell_ranges:
            if first_row > header_index and column < len(rows[0]):
                for row in rows[first_row + 1 : last_row + 1]:
                    row[column] = rows[first_row][column]
        body = pd.DataFrame(rows, dtype=object)[header_index + 1 :]
        table = grids.make_table(rows[header_index], header_index, body)
        return table, [row for row in hidden if row in table.index]

    def _read_rows(self, row_count: int | None) -> list[list[object]]:
        rows = self._sheet.to_python(False, row_count, preserve_errors=True)
        return [list(map(_convert_cell, row)) for row in rows]


def _open_tabs(path: Path, titles: Sequence[str]) -> tuple[dict[str, _Tab], list[str]]:
    """Return the tabs in `titles`, or else the visible ones, and every tab's title."""
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTE_COUNT:
            raise ValueError(
                f"it unpacks to more than the limit of {MAX_BYTE_COUNT:,} bytes"
            )
    with CalamineWorkbook.from_path(path) as book:
        is_visible = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
        all_titles = list(is_visible)
        if absent := [title for title in titles if title not in all_titles]:
            raise ValueError(f"no sheet {absent[0]!r}; the sheets are {all_titles}")
        titles = titles or list(filter(is_visible.get, all_titles))
        return {title: _Tab(book, title) for title in titles}, all_titles


def _select_tabs(
    tabs: dict[str, _Tab], names: set[str], targets: set[str]
) -> list[str]:
    """Return the titles of the main tab, its other batches, and lists of candidates."""
    filled = {title: tab for title, tab in tabs.items() if not tab.is_empty}
    if not filled:
        raise ValueError("the file is empty")
    main_title = max(filled, key=lambda title: filled[title].score_match(names))
    main_names = set(filled[main_title].find_columns(names))
    input_names = main_names - names or main_names

    def is_match(tab: _Tab) -> bool:
        columns = tab.find_columns(main_names)
        extra_names = columns.keys() - main_names
        if targets.isdisjoint(columns) and any(map(columns.get, extra_names)):
            return False  # it holds other measurements
        is_subset = not extra_names and len(columns) > 1 + bool(columns.keys() & names)
        return is_subset or 2 * len(columns.keys() & input_names) > len(input_names)

    return [
        title for title, tab in filled.items() if title == main_title or is_match(tab)
    ]


def _convert_cell(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e18 else cell
    return cell.value if isinstance(cell, CellError) else cell
