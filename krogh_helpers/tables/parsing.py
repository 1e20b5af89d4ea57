"""Parse a column whose rows come from several tables, each in its own notation."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array
from .cells import (
    CellType,
    Content,
    Mask,
    compute_span,
    convert_cells,
    get_decimal_separator,
    get_number_type,
    infer_cell_type,
    infer_content,
    parse_numbers,
)
from .numerals import AmbiguousNumberError
from .texts import factorize_cells, normalize_code


class ColumnPart(NamedTuple):
    """One table's cells of a column, and that table's `find_decimal_separators`."""

    cells: pd.Series
    separators: Sequence[str] = ()
    table_name: str = ""


class ParsedColumn(NamedTuple):
    """The values of all parts in order, as float64 or category, indexed from zero.

    `cell_type` is the first part's notation. Rows in `other_notation_mask` have another.
    """

    values: pd.Series
    cell_type: CellType
    other_notation_mask: Mask


def parse_column(
    name: Hashable,
    parts: Sequence[ColumnPart],
    content: Content | None = None,
    error_hint: str | None = None,
) -> ParsedColumn:
    """Parse a column as `content`, which is inferred if it is None.

    A part whose notation is ambiguous takes that of the first unambiguous part.
    `error_hint` ends the message about a cell that is not a number.
    """
    if content in (None, "category"):
        cells = pd.concat([part.cells for part in parts], ignore_index=True)
        content = content or infer_content(cells)
        if content == "category":
            values = parse_categories(cells).rename(name)
            return ParsedColumn(values, "category", np.zeros(len(cells), bool))
    evident_types = _infer_part_types(name, parts, content)
    known_types = list(filter(None, evident_types))
    first_type: CellType = known_types[0] if known_types else content
    part_types = [first_type, *(evident or first_type for evident in evident_types)]
    if content == "number":  # a percent sign in one part holds for all
        is_percent = any("percent" in cell_type for cell_type in known_types)
        separators = map(get_decimal_separator, part_types)
        part_types = [get_number_type(symbol, is_percent) for symbol in separators]
    column_type, *part_types = part_types

    starts = np.cumsum([0, *(len(part.cells) for part in parts)])
    numbers, other_notation_mask = (
        np.full(starts[-1], np.nan),
        np.zeros(starts[-1], bool),
    )
    # Ambiguous parts come last, so that the others' span can check them.
    order = sorted(range(len(parts)), key=lambda index: evident_types[index] is None)
    for index in order:
        rows, cell_type = slice(starts[index], starts[index + 1]), part_types[index]
        span = None if index == order[0] else compute_span(numbers)
        with prefix_errors(parts[index].table_name):
            cells = parts[index].cells
            if content == "date" and cells.dtype.kind in "iuf":
                cells = cells.astype(object)  # so that they are invalid, not seconds
            numbers[rows] = parse_numbers(name, cells, cell_type, span, error_hint)
        other_notation_mask[rows] = cell_type != column_type
    return ParsedColumn(
        pd.Series(numbers, name=name, copy=False), column_type, other_notation_mask
    )


def parse_categories(cells: pd.Series) -> pd.Series:
    """Return `cells` as categories, with NaN where a cell is missing.

    Spellings of one code (see `normalize_code`) become the first of them.
    """
    codes, texts = factorize_cells(cells, keep_dashes=True)
    first_spellings: dict[str, str] = {}
    spellings = [first_spellings.setdefault(normalize_code(t), t) for t in texts]
    categories = pd.Categorical(pd.array([text or None for text in spellings], "str"))
    return pd.Series(categories[codes], cells.index, name=cells.name)


def coerce_numbers(cells: pd.Series, separators: Sequence[str] = ()) -> Array:
    """Return `cells` as floats, with NaN for every cell that is not a finite number."""
    if pd.api.types.is_numeric_dtype(cells.dtype):
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        try:
            cell_type = infer_cell_type(cells.name, cells, separators, "number")
        except AmbiguousNumberError:
            cell_type = "decimal comma" if "," in separators else "number"
        values, _, _ = convert_cells(cells, get_decimal_separator(cell_type))
    return np.where(np.isinf(values), np.nan, values)


def _infer_part_types(
    name: Hashable, parts: Sequence[ColumnPart], content: Content
) -> list[CellType | None]:
    """Return each part's cell type, or None if it shows none. One must be unambiguous."""
    cell_types: list[CellType | None] = []
    errors = []
    for part in parts:
        try:
            with prefix_errors(part.table_name):
                cell_type = infer_cell_type(name, part.cells, part.separators, content)
        except AmbiguousNumberError as error:
            errors.append(error)
            cell_types.append(None)
        else:
            is_evident = cell_type != "date" and len(part.cells) > 0
            cell_types.append(cell_type if is_evident else None)
    if errors and not any(cell_types):
        raise errors[0]
    return cell_types


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Start the message of a ValueError with `location`, unless that is empty."""
    try:
        yield
    except ValueError as error:
        if location:
            error.args = (f"{location}: {error}",)
        raise
