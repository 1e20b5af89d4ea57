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


def align_labels(name: str, values: Any, predictions: Any, axis: int) -> Any:
    """Return pandas `values` in the order of the labels on one axis of `predictions`.

    Values match by position if either has no labels, or only the default ones.
    """
    if not (hasattr(values, "reindex") and hasattr(predictions, "axes")):
        return values
    expected, labels = list(predictions.axes[axis]), list(values.index)
    default = list(range(len(expected)))
    if labels == expected or (axis == 1 and expected == default):
        return values  # targets often keep the index of a shuffled table
    if len(labels) == len(set(labels)) and set(labels) == set(expected):
        return values.reindex(expected)
    if default in (labels, expected):
        return values
    raise ValueError(
        f"the labels of {name}, {labels[:5]}, differ from those of predictions, "
        f"{expected[:5]}; to match them by position, pass `{name}.to_numpy()`"
    )


def as_targets(targets: ArrayLike, predictions: ArrayLike) -> Array:
    """Return `targets` as (samples, outputs), to match valid `predictions`."""
    array = as_finite_array("targets", align_labels("targets", targets, predictions, 1))
    sample_count, output_count, *_ = *np.shape(predictions)[1:], 1
    table = array[:, None] if array.ndim == 1 else array
    if table.shape != (sample_count, output_count):
        raise ValueError(
            f"targets must match the predictions' {sample_count} samples and "
            f"{output_count} output(s); got shape {array.shape}"
        )
    return table


def as_member_values(name: str, values: ArrayLike, predictions: Any) -> Array:
    """Return `values` as one non-negative number per member of `predictions`."""
    array = as_finite_array(name, align_labels(name, values, predictions, 0))
    member_count = len(predictions)
    if array.shape != (member_count,):
        raise ValueError(
            f"{name} must have one entry for each of the {member_count} members; "
            f"got shape {array.shape}"
        )
    if array.min() < 0:
        raise ValueError(f"{name} must not be negative; got {array.min()}")
    return array


def as_weights(weights: ArrayLike | None, predictions: Any) -> Array:
    """Return weights that sum to one; uniform if `weights` is None."""
    if weights is None:
        return np.full(len(predictions), 1 / len(predictions))
    array = as_member_values("weights", weights, predictions)
    if abs(array.sum() - 1) > 1e-6:
        raise ValueError(f"weights must sum to one; got a sum of {array.sum()}")
    return array / array.sum()


def iter_sample_chunks(predictions: Array) -> Iterator[slice]:
    """Yield slices of the sample axis that keep temporary arrays small."""
    size = max(4096, 200_000 // predictions[:, 0].size)
    return (slice(i, i + size) for i in range(0, predictions.shape[1], size))
