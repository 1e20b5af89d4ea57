"""Turn the rows of a file into a table: find the header, and keep the row numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...tables.numerals import is_number
from ..names import normalize_name

MAX_ROW_COUNT, MAX_COLUMN_COUNT, MAX_CELL_COUNT = 2_000_000, 2_000, 30_000_000
MAX_BYTE_COUNT = 500_000_000
MAX_HEADER_ROW = 100

Row = Sequence[object]


def check_size(row_count: int, column_count: int) -> None:
    """Raise if a table of this shape would exhaust the memory."""
    if (
        row_count > MAX_ROW_COUNT
        or column_count > MAX_COLUMN_COUNT
        or row_count * column_count > MAX_CELL_COUNT
    ):
        raise ValueError(
            f"{row_count:,} rows of {column_count:,} columns exceed the limits of "
            f"{MAX_ROW_COUNT:,} rows, {MAX_COLUMN_COUNT:,} columns and "
            f"{MAX_CELL_COUNT:,} cells"
        )


def count_filled_cells(row: Row) -> int:
    """Return how many cells hold more than white space."""
    return sum(bool(str(cell).strip()) for cell in row)


def count_matches(row: Row, names: set[str]) -> int:
    """Return how many cells are among the normalized `names`."""
    return sum(
        name in names and not is_number(name) for name in map(normalize_name, row)
    )


def guess_header(rows: Sequence[Row], names: set[str]) -> int:
    """Return the index of the row with most of `names`, or else of the first wide row."""
    scores = [(count_matches(row, names), count_filled_cells(row)) for row in rows]
    if max(scores)[0]:
        return scores.index(max(scores))
    widths = [width for _, width in scores]
    return next(index for index, width in enumerate(widths) if 2 * width > max(widths))


def find_header(rows: Sequence[Row], names: set[str]) -> int:
    """Like `guess_header`, but raise if there is no row, or that row is data."""
    if not any(map(count_filled_cells, rows)):
        raise ValueError("the file is empty")
    index = guess_header(rows, names)
    words = " ".join(map(str, rows[index])).split()
    is_numeric = 2 * sum(map(is_number, words)) >= len(words)
    if is_numeric and not count_matches(rows[index], names):
        raise ValueError("it has no header row; add a first row that names the columns")
    return index


def name_columns(header: Row, body: pd.DataFrame) -> dict[int, str]:
    """Return the name of each column to keep, by its index in `body`.

    Empty unnamed columns are dropped, except for one between filled columns, which may
    separate two tables.
    """
    names = [" ".join(str(cell).split()) for cell in header]
    is_used = [bool(names[i]) or not _find_blanks(body[i]).all() for i in body]
    kept = [
        i for i in body if is_used[i] or (i and is_used[i - 1] and any(is_used[i:]))
    ]
    return {i: names[i] or f"Unnamed: {n}" for n, i in enumerate(kept)}


def make_table(
    names: dict[int, str], header_index: int, body: pd.DataFrame
) -> pd.DataFrame:
    """Return the filled rows of `body`, the cells below the header, by row number."""
    row_numbers = pd.RangeIndex(len(body), name="row") + header_index + 2
    table = body[list(names)].set_axis(row_numbers).rename(columns=names)
    empty_rows = table
    for index in range(len(names)):
        if empty_rows.empty:
            return table
        empty_rows = empty_rows[_find_blanks(empty_rows.iloc[:, index])]
    return table.drop(index=empty_rows.index)


def _find_blanks(cells: pd.Series) -> np.ndarray:
    texts = cells.astype("str")
    return ((texts == "") | texts.str.isspace()).to_numpy()
