"""Read the tabs of an xlsx workbook into columns of Python objects."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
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
from ...tables.parsing import prefix_errors
from ...tables.texts import normalize_cell
from ..display import format_rows
from ..names import find_output_columns, normalize_name
from . import grids
from .grids import MAX_BYTE_COUNT, MAX_HEADER_ROW
from .origin import Origin, set_origin
from .worksheet_xml import Layout, scan_worksheet

_FORMAT_ERRORS = BadZipFile, CalamineError, EOFError, KeyError, ParseError, zlib.error
_MAX_PADDING_CELL_COUNT = 1_000_000  # in all tabs together; a limit on memory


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
        table, hidden, hidden_columns = tabs[title].read_table(names)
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
        set_origin(table, Origin(name, None, notes, hidden_columns))
        tables.append(table)
    return tables


class _Tab:
    """One worksheet. Only its top rows are converted until `read_table` is called."""

    def __init__(self, book: CalamineWorkbook, title: str, layout: Layout) -> None:
        self._layout = layout
        self._sheet = book.get_sheet_by_name(title, load_merged_cells=True)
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

    def read_table(self, names: set[str]) -> tuple[pd.DataFrame, list[int], list[str]]:
        """Return the cells below the header, their hidden rows and hidden columns.

        A vertically merged cell fills its rows.
        """
        layout = self._layout
        with prefix_errors(f"sheet {self._sheet.name!r}"):
            header_index = grids.find_header(self._top_rows, names)
            layout.check_formulas(header_index + 2)
            with prefix_errors(f"up to cell {layout.find_farthest_cell()}"):
                grids.check_size(max(layout.rows), max(layout.columns))
        rows = self._read_rows(None)
        for (first_row, column), (last_row, _) in self._sheet.merged_cell_ranges:
            if first_row > header_index and column < len(rows[0]):
                for row in rows[first_row + 1 : last_row + 1]:
                    row[column] = rows[first_row][column]
        body = pd.DataFrame(rows, dtype=object)[header_index + 1 :]
        columns = grids.name_columns(rows[header_index], body)
        table = grids.make_table(columns, header_index, body)
        hidden_columns = [
            name
            for index, name in columns.items()
            if any(index + 1 in numbers for numbers in layout.hidden_columns)
        ]
        hidden_rows = [row for row in layout.hidden_rows if row in table.index]
        return table, hidden_rows, hidden_columns

    def _read_rows(self, row_count: int | None) -> list[list[Any]]:
        """Return the first rows. A percentage is text, as in a CSV file: "13.9%"."""
        values = self._sheet.to_python(False, row_count, preserve_errors=True)
        rows = [list(map(_convert_cell, row)) for row in values]
        for row, column in self._layout.percent_cells:
            cells = rows[row - 1] if row <= len(rows) else []
            if column <= len(cells) and type(cells[column - 1]) in (int, float):
                percentage = float(f"{100 * cells[column - 1]:.15g}")
                cells[column - 1] = f"{normalize_cell(percentage)}%"
        return rows


def _check_padding(layouts: dict[str, Layout]) -> None:
    """Raise for a distant cell, since python-calamine allocates all cells up to it."""
    counts = {title: layout.count_padding_cells() for title, layout in layouts.items()}
    if sum(counts.values()) > _MAX_PADDING_CELL_COUNT:
        title = max(counts, key=counts.__getitem__)
        raise ValueError(
            f"sheet {title!r}: cell {layouts[title].find_farthest_cell()} makes it "
            "exceed the limit on size; delete any cells far outside the table"
        )


def _open_tabs(path: Path, titles: Sequence[str]) -> tuple[dict[str, _Tab], list[str]]:
    """Return the tabs in `titles`, or else the visible ones, and every tab's title."""
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTE_COUNT:
            raise ValueError(
                f"it unpacks to more than the limit of {MAX_BYTE_COUNT:,} bytes"
            )
    with CalamineWorkbook.from_path(path) as book, ZipFile(path) as archive:
        is_visible = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
        all_titles = list(is_visible)
        if absent := [title for title in titles if title not in all_titles]:
            raise ValueError(f"no sheet {absent[0]!r}; the sheets are {all_titles}")
        titles = titles or list(filter(is_visible.get, all_titles))
        layouts = {title: scan_worksheet(archive, title) for title in titles}
        _check_padding(layouts)
        return {
            title: _Tab(book, title, layouts[title]) for title in titles
        }, all_titles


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


def _convert_cell(cell: object) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e18 else cell
    return cell.value if isinstance(cell, CellError) else cell
