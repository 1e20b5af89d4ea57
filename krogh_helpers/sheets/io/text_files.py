"""Read a CSV or TSV file into columns of `str`."""

import csv
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..display import format_rows
from . import grids
from .grids import MAX_HEADER_ROW
from .origin import Origin, set_origin
from .writing import unescape_formulas

_SEPARATORS = "\t;,|"
_BATCH_ROW_COUNT = 500  # limits the memory that Python strings take
_MAX_SHORT_ROW_SHARE = (
    0.1  # tuned: above this share, short rows are the file's convention
)


def read_text_file(path: Path, names: set[str]) -> pd.DataFrame:
    """Return the table whose header has most of the normalized `names`."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(itertools.islice(file, MAX_HEADER_ROW))
    separator = max(_SEPARATORS, key=lambda s: _score_separator(lines, s, names))
    *_, width = _score_separator(lines, separator, names)
    try:
        cells, lengths = _read_cells(path, separator, has_quoting=True)
        _check_quoted_cells(cells, lengths, width, separator)
    except csv.Error:
        if separator != "\t":
            raise
        # In TSV as IANA defines it, a quote is an ordinary character.
        cells, lengths = _read_cells(path, separator, has_quoting=False)
    top_rows = cells[:MAX_HEADER_ROW].to_numpy().tolist()
    header_index = grids.find_header(top_rows, names)
    header = top_rows[header_index][: lengths[header_index]]
    body, lengths = cells[header_index + 1 :], lengths[header_index + 1 :]
    # Unquoted decimal commas also make every row longer than the header.
    is_quoted = "".join(lines[header_index + 1 :]).startswith('"')
    if (separator != "," or is_quoted) and _has_row_names(body, lengths, len(header)):
        header.insert(0, "")
    _check_long_rows(body, lengths, len(header))
    columns = grids.name_columns(header, body.iloc[:, : len(header)])
    table = grids.make_table(columns, header_index, body)
    notes = [
        f"{path.name}: {note}" for note in _check_short_rows(body, lengths, header)
    ]
    set_origin(table, Origin(path.name, separator, notes))
    return table


def _score_separator(
    lines: Iterable[str], separator: str, names: set[str]
) -> tuple[int, int, int]:
    """Return the names found, the rows as wide as the header, and that width."""
    rows = [
        next(
            csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True)
        )
        for line in lines
    ]
    if not any(map(grids.count_filled_cells, rows)):
        return 0, 0, 0
    header_index = grids.guess_header(rows, names)
    width = len(rows[header_index])
    if width == 1:
        return 0, 0, 0
    full_row_count = sum(len(row) == width for row in rows[header_index:])
    return grids.count_matches(rows[header_index], names), full_row_count, width


def _read_cells(
    path: Path, separator: str, has_quoting: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return all rows, padded with "" and numbered from 1, and their unpadded lengths."""
    rows = _split_rows(path, separator, has_quoting)
    lengths, starts = rows.value_lengths().to_numpy(), rows.offsets.to_numpy()[:-1]
    columns = {}
    for index in range(lengths.max(initial=1)):
        cells = rows.values.take(pa.array(starts + index, mask=lengths <= index))
        texts = pd.Series(pd.array(cells.fill_null(""), "str"))
        columns[index] = unescape_formulas(texts)
    table = pd.DataFrame(columns, copy=False)
    return table.set_axis(table.index + 1), lengths


def _split_rows(path: Path, separator: str, has_quoting: bool) -> pa.ListArray:
    """Return each row as a list of cells without leading spaces.

    Arrow's own CSV reader needs the number of columns, and accepts unclosed quotes.
    """
    row_type = pa.list_(pa.large_string())
    batches, row_count, width = [pa.array([], row_type)], 0, 0
    with path.open(encoding="utf-8-sig") as file:
        reader = csv.reader(
            file,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        try:
            while rows := list(itertools.islice(reader, _BATCH_ROW_COUNT)):
                row_count, width = row_count + len(rows), max(width, *map(len, rows))
                grids.check_size(row_count, width)
                batches.append(pa.array(rows, row_type))
        except csv.Error as error:
            line = reader.line_num
            raise csv.Error(f"line {line}: {error}; check the quotes") from None
    return pa.concat_arrays(batches)


def _check_quoted_cells(
    cells: pd.DataFrame, lengths: np.ndarray, width: int, separator: str
) -> None:
    """Raise csv.Error if two literal quotes, such as ditto marks, enclose other cells."""
    # Such a cell starts and ends where other cells do. In TSV it may also hold a row.
    pattern = rf"(?s:[{separator}](?:.*[{separator}\n])?|\n.*[{separator}]) *"
    for _, texts in cells.items():
        texts = texts[texts.str.contains("\n", regex=False) | (lengths < width)]
        is_merged = texts.str.fullmatch(pattern)
        if separator == "\t":
            is_merged |= texts.str.count("\t") >= max(width - 1, 1)
        if is_merged.any():
            raise csv.Error(
                f"row {is_merged.idxmax()}: two quotes enclose other cells; replace "
                "ditto marks with their values"
            )


def _count_filled_cells(rows: pd.DataFrame) -> np.ndarray:
    counts = np.zeros(len(rows), int)
    for _, cells in rows.items():
        counts += (cells.str.strip() != "").to_numpy()
    return counts


def _has_row_names(body: pd.DataFrame, lengths: np.ndarray, width: int) -> bool:
    """Return whether each row starts with a name that has no heading, as R writes it."""
    is_row = lengths > 1
    return bool(
        is_row.sum() > 1
        and (lengths[is_row] == width + 1).all()
        and _count_filled_cells(body[[width]]).any()
        and body[0][is_row].is_unique
    )


def _check_long_rows(body: pd.DataFrame, lengths: np.ndarray, width: int) -> None:
    is_long = _count_filled_cells(body.iloc[:, width:]) > 0
    if is_long.any():
        raise ValueError(
            f"row {body.index[is_long][0]} has {lengths[is_long][0]} cells but the "
            f"header has {width}; look for a separator inside a cell"
        )


def _check_short_rows(
    body: pd.DataFrame, lengths: np.ndarray, header: list[str]
) -> list[str]:
    """Raise for a rare short row, whose cells may have shifted. Report frequent ones."""
    width = max(number for number, name in enumerate(header, start=1) if name.strip())
    short = np.flatnonzero(lengths < width)
    short = short[_count_filled_cells(body.iloc[short]) > 1]
    if not len(short):
        return []
    is_rare = len(short) <= max(1, _MAX_SHORT_ROW_SHARE * (len(body) + 1))
    if is_rare and (lengths[short[0] :] >= width).any():
        raise ValueError(
            f"row {body.index[short[0]]} has {lengths[short[0]]} cells but the header "
            f"has {width}; add a separator where a cell is missing"
        )
    return [
        f"There are fewer cells than headings in {format_rows(body.index[short])}; the "
        "last ones were taken as empty."
    ]
