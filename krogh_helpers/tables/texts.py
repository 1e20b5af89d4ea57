"""Normalize cells to text with single spaces, which is empty if a cell is missing."""

import datetime
import re
import string
import unicodedata
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api import types

from .numerals import NUMBER_PATTERNS, is_number

type Cells = pd.Series | np.ndarray  # one column before parsing, with any dtype

# Case matters, and "None" is absent: Na is sodium, and None is a treatment.
MISSING = {"?", "NA", "N/A", "n/a", "n.a.", "#N/A", "NaN", "nan", "NULL", "null"}
DASHES = {"-", "–", "—", "."}  # missing among numbers, but a level in a +/- design
#: What a spreadsheet shows for a broken formula, in any language: #REF!, #WERT!, #NV.
FORMULA_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|#N/?[ABDV]|Err:5\d\d")
# `normalize_cell` changes no text of these characters alone, unless it is in MISSING.
_REGULAR_CHARACTERS = string.ascii_letters + string.digits + ".,+-_/%()"
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_SCALAR_TYPES = Number | np.bool_ | datetime.date | pd.Interval | pd.Period


def convert_to_default_dtypes(data: Any) -> Any:
    """Give pandas' Arrow types and nullable strings their default dtypes, in a copy."""
    if isinstance(data, pd.DataFrame):
        data = data.copy(deep=False)
        for index, dtype in enumerate(data.dtypes):
            if isinstance(dtype, pd.ArrowDtype | pd.StringDtype):
                data.isetitem(index, convert_to_default_dtypes(data.iloc[:, index]))
    elif isinstance(data, pd.Series):
        if isinstance(data.dtype, pd.StringDtype):
            return data.astype("str")
        if isinstance(data.dtype, pd.ArrowDtype):
            converted = pa.array(data).to_pandas(date_as_object=False)
            return converted.set_axis(data.index).rename(data.name)
    return data


def normalize_cell(cell: object) -> str:
    """Return one cell as normalized text. Times and durations become seconds."""
    text = cell if isinstance(cell, str) else _format_scalar(cell)
    text = " ".join(text.replace("−", "-").split())
    if not text.isascii() and is_number(narrow := text.translate(_FULL_WIDTH_TO_ASCII)):
        return narrow
    return "" if text in MISSING or FORMULA_ERROR.fullmatch(text) else text


def _format_scalar(cell: object) -> str:
    if cell is None or (types.is_scalar(cell) and pd.isna(cell)):
        return ""
    if isinstance(cell, datetime.time):
        cell = pd.Timedelta(cell.isoformat())
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, _SCALAR_TYPES):
        raise TypeError(
            f"each cell of the argument must be a string or a number; got {cell!r}"
        )
    text = str(cell).removesuffix(".0")
    is_ambiguous = "." in text and NUMBER_PATTERNS[","].fullmatch(text)
    return f"{text}0" if is_ambiguous else text  # the float 1.125 is never 1125


def factorize_cells(
    cells: Cells, keep_dashes: bool = False
) -> tuple[NDArray[np.intp], list[str]]:
    """Return each cell's index into a list of normalized texts, and that list.

    A lone dash is missing, unless `keep_dashes` is set or a cell is a plus sign.
    """
    if not isinstance(cells, pd.Series):
        cells = np.asarray(cells, dtype=object)
    try:
        codes, distinct_cells = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # an unhashable cell, which `normalize_cell` will name
        codes, distinct_cells = np.arange(len(cells)), cells
    texts = list(map(normalize_cell, np.asarray(distinct_cells, dtype=object)))
    if not keep_dashes and "+" not in texts:
        texts = ["" if text in DASHES else text for text in texts]
    return codes, texts


def normalize_cells(cells: Cells, keep_dashes: bool = False) -> pd.Series:
    """Return the texts of `factorize_cells` as a `str` Series, one for each cell."""
    cells = pd.Series(cells, dtype=cells.dtype if cells.dtype.kind == "O" else None)
    if not isinstance(cells.dtype, pd.StringDtype):
        codes, texts = factorize_cells(cells, keep_dashes)
        return pd.Series(pd.array(texts, "str")[codes], cells.index, name=cells.name)
    normalized = cells.astype("str").fillna("")
    is_irregular = (normalized.str.lstrip(_REGULAR_CHARACTERS) != "").to_numpy()
    is_irregular = is_irregular | normalized.isin({*MISSING, *DASHES, "+"}).to_numpy()
    if is_irregular.any():
        codes, texts = factorize_cells(normalized[is_irregular], keep_dashes)
        normalized[is_irregular] = pd.array(texts, "str")[codes]
    return normalized


def match_spellings(texts: Iterable[str], known_texts: Iterable[str]) -> list[str]:
    """Respell each text as the known one with its code: 1.0 as 1, and 0,5 as 0.5."""
    spellings = {text: text for text in known_texts}
    by_code = {normalize_code(text): text for text in reversed(spellings)}
    return [
        spellings.get(text, by_code.get(normalize_code(text), text)) for text in texts
    ]


def normalize_code(text: str) -> str:
    """Return one key for all spellings of a category: 1 and 1.0, or "dry" and "dry.".

    Unicode forms and character widths do not count. Grades 1.1 and 1.10 differ.
    """
    text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH_TO_ASCII)
    text = text.removesuffix(".") or text
    match = re.fullmatch(r"(-?\d+)[.,](\d+)", text)
    if not match:
        return text
    return match[1] if match[2] in ("0", "00") else f"{match[1]}.{match[2]}"
