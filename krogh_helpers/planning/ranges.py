"""The values that one input can take."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import Array

#: None for the measured range, (low, high), (low, high, step), or a list of values.
type RangeSpec = Iterable[Hashable] | None

_MAX_DIGITS = 4  # of a range's width; a sheet that has more has not been rounded
_LOG_DIGITS = 2  # significant digits of a value on a logarithmic scale


@dataclass(frozen=True)
class Choices:
    """A list of categories or numbers."""

    values: tuple[Any, ...]

    @property
    def count(self) -> int:
        """The number of values."""
        return len(self.values)

    def list_values(self) -> NDArray[Any]:
        """Return all values."""
        return pd.Series(self.values).to_numpy()

    def from_unit(self, positions: Array) -> NDArray[Any]:
        """Return the values at `positions`, which are clipped to [0, 1]."""
        indices = (positions * self.count).clip(0, self.count - 1).astype(int)
        return self.list_values()[indices]

    def to_unit(self, values: pd.Series) -> Array:
        """Return the inverse of `from_unit`; negative for a value that is not listed."""
        return (pd.Index(self.values).get_indexer(values) + 0.5) / self.count

    def round_values(self, values: Array) -> Array:
        """Return the nearest listed numbers."""
        listed = np.sort(self.list_values())
        return listed[np.searchsorted((listed[1:] + listed[:-1]) / 2, values)]

    def describe(self) -> str:
        """Return a phrase to follow the input's name."""
        words = (f"{v:g}" if isinstance(v, float) else str(v) for v in self.values)
        return f"among {', '.join(words)}"


@dataclass(frozen=True)
class Interval:
    """The numbers ``low + k * step`` up to `high`.

    With a `log_offset`, they are drawn uniformly in ``arcsinh(value / log_offset)``,
    which is a logarithm that allows zero.
    """

    low: float
    high: float
    step: float
    log_offset: float | None = None

    @property
    def count(self) -> int:
        """The number of values."""
        return round((self.high - self.low) / self.step) + 1

    def list_values(self) -> Array:
        """Return all values."""
        return self.round_to_step(self.low + self.step * np.arange(self.count))

    def from_unit(self, positions: Array) -> Array:
        """Return the values at `positions`, which are clipped to [0, 1]."""
        if self.log_offset is None:  # the ends get a whole step each, as the others do
            return self.round_values(
                self.low + self.step * (positions * self.count - 0.5)
            )
        low, high = np.arcsinh(np.divide([self.low, self.high], self.log_offset))
        logs = low + (high - low) * positions
        return self.round_values(self.log_offset * np.sinh(logs))

    def to_unit(self, values: pd.Series) -> Array:
        """Return the inverse of `from_unit`."""
        numbers = values.to_numpy(float)
        if self.log_offset is None:
            return ((numbers - self.low) / self.step + 0.5) / self.count
        low, high = np.arcsinh(np.divide([self.low, self.high], self.log_offset))
        return (np.arcsinh(numbers / self.log_offset) - low) / (high - low)

    def round_values(self, values: Array) -> Array:
        """Round to the step, and on a logarithmic scale to `_LOG_DIGITS` digits first."""
        if self.log_offset is not None:
            exponents = np.floor(np.log10(values.clip(self.step))) + 1 - _LOG_DIGITS
            values = np.round(values / 10**exponents) * 10**exponents
        return self.round_to_step(values)

    def round_to_step(self, values: Array) -> Array:
        """Return the nearest values, without the binary error of sums like 0.1 + 0.2."""
        steps = np.round((values - self.low) / self.step).clip(0, self.count - 1)
        decimals = max(count_decimals(self.low), count_decimals(self.step))
        return (self.low + self.step * steps).round(decimals) + 0.0

    def describe(self) -> str:
        """Return a phrase to follow the input's name."""
        is_linear = self.log_offset is None
        spacing = (
            f"in steps of {self.step:g}" if is_linear else "on a logarithmic scale"
        )
        return f"from {self.low:g} to {self.high:g} {spacing}"


type Range = Choices | Interval


def make_range(name: Hashable, spec: RangeSpec, measured: pd.Series) -> Range:
    """Return the range that `spec` declares for a column with these `measured` values."""
    measured = measured.dropna()
    is_numeric = pd.api.types.is_numeric_dtype(measured)
    if spec is None:
        if measured.nunique() < 2:
            raise ValueError(
                f"{name!r} has no measured range to vary over; give its range or values"
            )
        if not is_numeric:
            return Choices(tuple(measured.unique()))
        return _infer_interval(
            measured.min(), measured.max(), measured, is_declared=False
        )
    if not (isinstance(spec, tuple) and all(isinstance(v, Real) for v in spec)):
        return _make_choices(name, spec, is_numeric and len(measured) > 0)
    if len(measured) and not is_numeric:
        raise ValueError(f"{name!r} is categorical; pass a list to vary, not a range")
    if len(spec) not in (2, 3) or not np.isfinite(spec).all():
        raise ValueError(
            f"the range of {name!r} needs two or three numbers; got {spec}"
        )
    low, high, *steps = map(float, spec)
    if low >= high or (steps and not 0 < steps[0] <= (high - low) * (1 + 1e-9)):
        spacing = f" in steps of {steps[0]:g}" if steps else ""
        raise ValueError(
            f"the range of {name!r}, {low:g} to {high:g}{spacing}, is empty"
        )
    if steps:
        return _make_interval(low, high, steps[0])
    return _infer_interval(low, high, measured, is_declared=True)


def count_decimals(value: float) -> int:
    """Return the number of decimals of `value`, rounded to 12 significant digits."""
    written = np.format_float_positional(float(f"{value:.12g}"), trim="-")
    return len(written.partition(".")[2])


def _make_choices(name: Hashable, spec: Any, is_numeric: bool) -> Choices:
    values = tuple(spec) if pd.api.types.is_list_like(spec) else ()
    if not values:
        raise ValueError(
            f"the range of {name!r} must be (low, high), (low, high, step) or a list of "
            f"values; got {spec!r}"
        )
    try:
        return Choices(
            tuple(dict.fromkeys(map(float, values) if is_numeric else values))
        )
    except TypeError, ValueError:
        raise ValueError(f"{name!r} is numeric; got the values {values}") from None


def _make_interval(
    low: float, high: float, step: float, log_offset: float | None = None
) -> Interval:
    """Lower `high` to the last whole step."""
    last = low + step * math.floor(round((high - low) / step, 6))
    decimals = max(count_decimals(low), count_decimals(step))
    return Interval(low, round(last, decimals), step, log_offset)


def _infer_interval(
    low: float, high: float, measured: pd.Series, is_declared: bool
) -> Interval:
    """Choose the scale and the step."""
    values = measured.unique().astype(float)
    positive = values[(values > 0) & (values >= low) & (values <= high)]
    smallest = low or float(positive.min(initial=high))
    span = high / smallest if low >= 0 else 0
    # Two decades count if the measurements crowd the low end; three if they are declared.
    is_skewed = len(positive) > 2 and np.median(positive) < high / 5
    is_log = (is_skewed and span >= 100) or (is_declared and low > 0 and span >= 1000)

    width = smallest if is_log else high - low
    decimals = _choose_decimals(low, high, values, width)
    step = 10.0**-decimals
    low = round(math.ceil(round(low / step, 6)) * step, max(decimals, 0))
    return _make_interval(low, high, step, smallest / 2 if is_log else None)


def _choose_decimals(low: float, high: float, values: Array, width: float) -> int:
    """Return as many decimals as the sheet has, up to `_MAX_DIGITS` digits of `width`.

    Without `values`, `width` gets 20 to 200 steps, or more so that both ends are steps.
    """
    exponent = math.floor(math.log10(width))
    if len(values):
        decimals = max(map(count_decimals, [low, high, *values[:1000]]))
    else:
        decimals = 1 + (width < 2 * 10.0**exponent) - exponent
        decimals += max(count_decimals(end * 10.0**decimals) for end in (low, high))
    return min(decimals, max(_MAX_DIGITS - 1 - exponent, 0))
