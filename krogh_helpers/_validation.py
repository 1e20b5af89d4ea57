"""Argument checks shared by the array functions. None of them changes its input."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Seed = int | np.random.Generator | None


def as_finite_array(name: str, values: ArrayLike) -> Array:
    """Return `values` as floats, or raise an error that names the first invalid entry."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("it has complex or masked entries")
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} must be finite; got {array[tuple(index)]} at {index}")
    return array


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or raise unless it is an integer within the bounds."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or int(value) < low
        or (high is not None and int(value) > high)
    ):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {bounds}; got {value!r}")
    return int(value)


def as_predictions(predictions: ArrayLike) -> Array:
    """Return `predictions` as (members, samples, outputs)."""
    _check_orientation(predictions)
    array = as_finite_array("predictions", predictions)
    if array.ndim not in (2, 3) or not array.size:
        raise ValueError(
            "predictions must have shape (members, samples) or (members, samples, "
            f"outputs), none of them zero; got {array.shape}"
        )
    return array if array.ndim == 3 else array[..., None]


def _check_orientation(predictions: Any) -> None:
    """Reject a DataFrame that seems to have a column, not a row, for each member."""
    if not hasattr(predictions, "columns"):
        return
    row_count, column_count = predictions.shape
    has_names = any(isinstance(name, str) for name in predictions.columns)
    if row_count > column_count or has_names:
        raise ValueError(
            f"predictions is a table of {row_count} rows and {column_count} columns, "
            "and needs a row for each model. If it has a column for each, transpose "
            "it: pass `table.to_numpy().T`. If not, pass `table.to_numpy()`"
        )


def as_targets(targets: ArrayLike, predictions: Array) -> Array:
    """Return `targets` as (samples, outputs), to match three-dimensional predictions."""
    array = as_finite_array("targets", targets)
    table = array[:, None] if array.ndim == 1 else array
    if table.shape != predictions.shape[1:]:
        sample_count, output_count = predictions.shape[1:]
        raise ValueError(
            f"targets must match the predictions' {sample_count} samples and "
            f"{output_count} output(s); got shape {array.shape}"
        )
    return table


def as_member_values(name: str, values: ArrayLike, member_count: int) -> Array:
    """Return `values` as one non-negative number per member."""
    array = as_finite_array(name, values)
    if array.shape != (member_count,):
        raise ValueError(
            f"{name} must have one entry for each of the {member_count} members; "
            f"got shape {array.shape}"
        )
    if array.min() < 0:
        raise ValueError(f"{name} must not be negative; got {array.min()}")
    return array


def as_weights(weights: ArrayLike | None, member_count: int) -> Array:
    """Return weights that sum to one; uniform if `weights` is None."""
    if weights is None:
        return np.full(member_count, 1 / member_count)
    array = as_member_values("weights", weights, member_count)
    if abs(array.sum() - 1) > 1e-6:
        raise ValueError(f"weights must sum to one; got a sum of {array.sum()}")
    return array / array.sum()


def iter_sample_chunks(predictions: Array) -> Iterator[slice]:
    """Yield slices of the sample axis that keep temporary arrays small."""
    size = max(4096, 200_000 // predictions[:, 0].size)
    return (slice(i, i + size) for i in range(0, predictions.shape[1], size))
