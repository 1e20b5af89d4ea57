"""Means, paired differences and paired ratios over runs, with 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._validation import as_finite_array


class Interval(NamedTuple):
    """A value and its 95% interval. The bounds are NaN with fewer than two runs."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "not measurable"
        value, low, high = (format(number, spec or ".3f") for number in self)
        return f"{value} ({low} to {high})" if self.low <= self.high else value

    def __str__(self) -> str:
        return format(self)


def mean_interval(values: ArrayLike) -> Interval:
    """Student's t interval for a mean. Pass differences for a paired comparison.

    Examples
    --------
    >>> print(mean_interval([1.0, 2.0, 3.0]))
    2.000 (-0.484 to 4.484)
    """
    runs = as_finite_array("values", values).ravel()
    if len(runs) < 2:
        return Interval(float(runs[0]) if len(runs) else np.nan, np.nan, np.nan)
    half_width = (
        special.stdtrit(len(runs) - 1, 0.975) * runs.std(ddof=1) / len(runs) ** 0.5
    )
    return Interval(*map(float, runs.mean() + np.array([0, -half_width, half_width])))


def ratio_interval(top: ArrayLike, bottom: ArrayLike) -> Interval:
    """The ratio of two positive means over paired runs (delta method on its log).

    Examples
    --------
    >>> print(ratio_interval([1.0, 2.1, 2.9], [2.0, 4.0, 6.0]))
    0.500 (0.442 to 0.566)
    """
    a, b = as_finite_array("top", top), as_finite_array("bottom", bottom)
    if a.shape != b.shape:
        raise ValueError(f"top and bottom must be paired; got {a.shape} and {b.shape}")
    if not (a.sum() > 0 and b.sum() > 0):
        return Interval(np.nan, np.nan, np.nan)
    relative = mean_interval(a / a.mean() - b / b.mean())
    return Interval(*map(float, a.mean() / b.mean() * np.exp(relative)))
