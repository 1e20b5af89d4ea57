"""Infer what a column holds (numbers, dates or categories), and parse it as floats.

Inference reads a sample of a long column. Parsing checks every cell.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from .._validation import Array
from . import dates, numerals
from .numerals import Span, is_number
from .texts import DASHES, MISSING, Cells, factorize_cells, normalize_cell

Content = Literal["number", "date", "category"]
#: "decimal comma" is a column of numbers written as 3,5, and 12% is read as 12.
NumberType = Literal["number", "decimal comma", "percent", "decimal comma percent"]
CellType = NumberType | dates.DateType | Literal["category"]
NUMBER_TYPES, DATE_TYPES = get_args(NumberType), get_args(dates.DateType)
Mask = NDArray[np.bool_]

_SAMPLE_SIZE = 1000  # cells; a limit on time
# A number with a bound, a currency or a unit: <0.1, $5, 12%, 5 mg, 2.5mm. Or a time.
_QUANTITY = re.compile(
    r"(?:[<>≤≥~$€£]=? ?)?[-+(]?(?:\d[\d.,]*\)?(?: ?[%°€]\w?| \S{1,6})?|\d+[.,]\d+\w{1,4})"
    r"|\d+(?::\d\d)+"
)


def get_decimal_separator(cell_type: CellType) -> str:
    """Return the decimal separator that `cell_type` implies."""
    return "," if "comma" in cell_type else "."


def get_number_type(separator: str, is_percent: bool) -> NumberType:
    """Return the cell type of numbers in this notation."""
    if separator == ",":
        return "decimal comma percent" if is_percent else "decimal comma"
    return "percent" if is_percent else "number"


def compute_span(values: Array) -> Span | None:
    """Return the least and greatest magnitude of the values that are not 0 or NaN."""
    magnitudes = np.abs(values[np.abs(values) > 0])
    return (
        (float(magnitudes.min()), float(magnitudes.max())) if len(magnitudes) else None
    )


def find_decimal_separators(columns: Iterable[Cells]) -> list[str]:
    """Return the decimal separator of each column whose first rows prove one."""
    separators = (
        numerals.find_evident_separator(_sample_notation(cells[:_SAMPLE_SIZE]))
        for cells in columns
    )
    return list(filter(None, separators))


def infer_content(cells: Cells) -> Content:
    """Return what most of a column's cells are, whatever their notation."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if cells.dtype.kind == "M":
        return "date"
    if _has_numeric_dtype(cells):
        return "number"
    codes, texts = factorize_cells(_sample_filled_cells(cells))
    filled = list(filter(None, texts))
    if all(map(is_number, filled)) or set(map(str.lower, filled)) <= {
        *numerals.BOOLEANS
    }:
        return "number"
    counts = np.bincount(codes)
    filled_count = counts[list(map(bool, texts))].sum()

    def is_majority(predicate: Callable[[str], object]) -> bool:
        matches = [bool(predicate(text)) for text in texts]
        return bool(2 * counts[matches].sum() >= filled_count)

    if is_majority(dates.is_date):
        return "date"
    # These are malformed numbers; `parse_numbers` names the cell.
    if (
        _has_common_unit(filled)
        or is_majority(_QUANTITY.fullmatch)
        or is_majority(is_number)
        or 2 * sum(map(is_number, filled)) > max(len(filled), 4)
    ):
        return "number"
    return "category"


def holds_percentages(cells: Cells) -> bool:
    """Return whether a column holds numbers, all of which have a percent sign."""
    numbers = filter(is_number, factorize_cells(_sample_filled_cells(cells))[1])
    has_signs = {text.endswith("%") for text in numbers} == {True}
    return has_signs and infer_content(cells) == "number"


def infer_cell_type(
    name: Hashable,
    cells: Cells,
    separators: Sequence[str] = (),
    content: Content | None = None,
) -> CellType:
    """Return a column's content and notation.

    `separators`, from `find_decimal_separators`, disambiguate cells such as 1,234.
    """
    content = content or infer_content(cells)
    if content == "category":
        return "category"
    texts = _sample_notation(cells)
    if content == "date":
        return dates.infer_date_order(texts)
    numbers = list(filter(is_number, texts))
    is_percent = any(text.endswith("%") for text in numbers)
    separator = numerals.infer_separator(name, numbers, separators)
    return get_number_type(separator, is_percent)


def parse_numbers(
    name: Hashable,
    cells: Cells,
    cell_type: CellType,
    span: Span | None = None,
    error_hint: str | None = None,
) -> Array:
    """Return a column of numbers or dates as floats, with NaN where a cell is missing.

    Dates are seconds since 1970. Cells that prove their own notation are parsed by it,
    and others by `cell_type`. The `span` of the column's known values guards against
    reading 1.250 as 1250. An invalid cell raises a ValueError that ends with `error_hint`.
    """
    if cells.dtype.kind in "Mm":
        return dates.convert_to_seconds(pd.Series(cells))
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {name!r}")
    if _has_numeric_dtype(cells):
        values = _cast_to_float(cells)
    elif cell_type in DATE_TYPES:
        values = _parse_date_cells(name, cells, cell_type)
    else:
        values = _parse_number_cells(name, cells, cell_type, span, error_hint)
    if np.isinf(values).any():
        position = _describe_position(cells, np.isinf(values))
        raise ValueError(f"column {name!r} holds infinity, {position}")
    return values


def _has_numeric_dtype(cells: Cells) -> bool:
    return types.is_numeric_dtype(cells.dtype) or cells.dtype.kind == "m"


def _has_common_unit(texts: list[str]) -> bool:
    """Return whether there are many texts, all integers with one suffix: 48C, 52C."""
    matches = [re.fullmatch(r"\d+([^\W\d]{1,3})", text) for text in texts]
    suffixes = {match[1] if match else None for match in matches}
    return len(texts) > 9 and len(suffixes) == 1 and None not in suffixes


def _cast_to_float(cells: Cells) -> Array:
    if isinstance(cells, pd.Series):
        return cells.to_numpy(float, na_value=np.nan)
    return np.asarray(cells, dtype=float)


def _sample_cells(cells: pd.Series, mask: pd.Series) -> pd.Series:
    """Return at most `_SAMPLE_SIZE` of the cells in `mask`, the same ones every time."""
    indices = np.flatnonzero(mask)
    size = min(len(indices), _SAMPLE_SIZE)
    return cells.iloc[np.sort(np.random.default_rng(0).choice(indices, size, False))]


def _sample_filled_cells(cells: Cells) -> Cells:
    if len(cells) <= _SAMPLE_SIZE:
        return cells
    series = pd.Series(cells)
    return _sample_cells(series, series.notna() & ~series.isin({"", *MISSING, *DASHES}))


def _sample_notation(cells: Cells) -> list[str]:
    """Return distinct texts of cells that are strings, since only they have a notation."""
    if cells.dtype.kind not in "OU":
        return []
    texts = _normalize_strings(cells[:_SAMPLE_SIZE])
    if len(cells) > _SAMPLE_SIZE and len(numerals.find_valid_separators(texts)) != 1:
        series = pd.Series(cells)
        has_symbol = series.astype("str").str.contains("[.,%]")
        texts += _normalize_strings(_sample_cells(series, has_symbol))
    return list(dict.fromkeys(texts))


def _normalize_strings(cells: Cells) -> list[str]:
    strings = dict.fromkeys(cell for cell in cells.tolist() if isinstance(cell, str))
    return [
        text for text in map(normalize_cell, strings) if text and text not in DASHES
    ]


def _parse_date_cells(name: Hashable, cells: Cells, cell_type: CellType) -> Array:
    codes, texts = factorize_cells(cells)
    evident_order = dates.infer_date_order(texts)
    order = cell_type if evident_order == "date" else evident_order
    seconds = dates.parse_dates(texts, order)
    is_invalid = (np.isnan(seconds) & np.array(list(map(bool, texts)), bool))[codes]
    if is_invalid.any():
        raise ValueError(
            f"column {name!r} holds dates, but {_describe_cell(cells, is_invalid)} is "
            "invalid or ambiguous; write dates as YYYY-MM-DD, or leave the column out"
        )
    return seconds[codes]


def _parse_number_cells(
    name: Hashable,
    cells: Cells,
    cell_type: CellType,
    span: Span | None,
    error_hint: str | None,
) -> Array:
    texts = _sample_notation(cells)
    valid = numerals.find_valid_separators(texts)
    separator = valid[0] if len(valid) == 1 else get_decimal_separator(cell_type)
    if span and len(valid) != 1:
        numerals.check_magnitudes(name, texts, separator, span)
    values, is_invalid, is_percent = convert_cells(cells, separator)
    if "percent" not in cell_type:
        is_invalid |= is_percent
    if is_invalid.any():
        error_hint = (
            error_hint or "correct or empty that cell, or declare the column a category"
        )
        raise ValueError(
            f"column {name!r} holds numbers, but {_describe_cell(cells, is_invalid)} is "
            f"not written like one; {error_hint}"
        )
    if "percent" in cell_type:
        bare_span = compute_span(values[~is_percent])
        if bare_span and bare_span[1] < 1:
            raise ValueError(
                f"column {name!r} holds percentages, so {bare_span[1]:g} could be a "
                "fraction or a percentage; write all its cells in one way"
            )
    return values


def convert_cells(cells: Cells, separator: str) -> tuple[Array, Mask, Mask]:
    """Return the values, which cells are invalid, and which have a percent sign."""
    values = _cast_literals(cells, separator)
    is_remaining = np.isnan(values)
    codes, texts = factorize_cells(cells[is_remaining])
    numbers = np.array(
        [numerals.parse_number(text, separator) for text in texts], float
    )
    values[is_remaining] = numbers[codes]
    is_invalid, is_percent = np.zeros((2, len(cells)), bool)
    is_invalid[is_remaining] = (
        np.isnan(numbers) & np.array(list(map(bool, texts)), bool)
    )[codes]
    is_percent[is_remaining] = np.array([t.endswith("%") for t in texts], bool)[codes]
    return values, is_invalid, is_percent


def _cast_literals(cells: Cells, separator: str) -> Array:
    """Convert floats, and plain text such as -1.5e3, in bulk. Other cells give NaN."""
    values = np.full(len(cells), np.nan)
    if not isinstance(cells.dtype, pd.StringDtype):
        objects = np.asarray(cells, dtype=object)
        is_literal = np.array([type(cell) in (int, float) for cell in objects], bool)
        values[is_literal] = objects[is_literal]
    elif len(cells) > _SAMPLE_SIZE:
        series = pd.Series(cells)
        has_other_symbol = series.str.lstrip(f"0123456789{separator}eE+-") != ""
        is_literal = ~(has_other_symbol | series.isin({"", *DASHES})).to_numpy()
        literals = series[is_literal]
        if separator != ".":
            literals = literals.str.replace(separator, ".")
        with suppress(ValueError):  # a cell such as 1-2, which the caller will find
            values[is_literal] = literals.astype("float64[pyarrow]")
    return values


def _describe_cell(cells: Cells, mask: Mask) -> str:
    """Quote and locate the first cell in `mask`."""
    text = normalize_cell(cells[mask][:1].tolist()[0])
    return f"{text!r} {_describe_position(cells, mask)}"


def _describe_position(cells: Cells, mask: Mask) -> str:
    """Locate the first cell in `mask`, by its row in a sheet or else its position."""
    index = np.argmax(mask)
    if isinstance(cells, pd.Series) and cells.index.name == "row":
        return f"in row {cells.index[index]}"
    return f"at position {index}"
