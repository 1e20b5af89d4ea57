"""Parse dates written as text. Every function takes normalized text."""

import re
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from .._validation import Array

#: "date" is a column whose dates are unambiguous, or whose order is unknown.
DateType = Literal["date", "day first", "month first"]

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The year comes first, or the month has a name.
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?[ -]{_MONTH}[ -]\d{{4}}|{_MONTH} \d\d?, \d{{4}})"
    r"(?:[T ]\d\d?:\d\d.*)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)( \d.*)?")
_PIVOT_YEAR = 69  # two-digit years from here on are in the 1900s, as in POSIX


def is_date(text: str) -> bool:
    """Return whether `text` has the form of a date."""
    return bool(_UNAMBIGUOUS.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def infer_date_order(texts: Iterable[str]) -> DateType:
    """Return the order that a day above 12 shows. Dates with points are day first."""
    matches = list(filter(None, map(_YEAR_LAST.fullmatch, texts)))
    if any(int(match[1]) > 12 for match in matches):
        return "day first"
    if any(int(match[3]) > 12 for match in matches):
        return "month first"
    return "day first" if any(match[2] == "." for match in matches) else "date"


def parse_dates(texts: Iterable[str], order: str) -> Array:
    """Return seconds since 1970, with NaN for a text that is invalid or ambiguous."""
    unambiguous = pd.Series([_disambiguate_date(text, order) for text in texts])
    dates = pd.to_datetime(unambiguous, format="mixed", utc=True, errors="coerce")
    return convert_to_seconds(dates)


def convert_to_seconds(times: pd.Series) -> Array:
    """Return timedeltas as seconds, and datetimes as seconds since 1970."""
    if times.dtype.kind == "M":
        times = times - pd.Timestamp(0, unit="s", tz=times.dt.tz)
    return times.dt.total_seconds().to_numpy(float)


def _disambiguate_date(text: str, order: str) -> str:
    """Put the year first, or return "". pandas' `dayfirst` is only a preference."""
    if order != "date" and (match := _YEAR_LAST.fullmatch(text)):
        first, _, second, year, time = match.groups("")
        day, month = (first, second) if order == "day first" else (second, first)
        if len(year) == 2:
            year = ("19" if int(year) >= _PIVOT_YEAR else "20") + year
        text = f"{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else ""
    return text if _UNAMBIGUOUS.fullmatch(text) else ""
