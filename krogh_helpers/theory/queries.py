"""Rules for choosing which inputs to label next."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import Array, as_finite_array, check_integer
from .decomposition import ambiguity


def most_ambiguous(
    predictions: ArrayLike, weights: ArrayLike | None = None, n: int = 1
) -> NDArray[np.intp]:
    """The paper's rule: indices of the `n` largest ambiguities, largest first.

    The rule is meant for one query at a time. A larger batch clusters at one peak;
    `EnsembleRegressor.suggest` spreads it out.

    Examples
    --------
    >>> most_ambiguous([[0.0, 0.0, 0.0], [1.0, 3.0, 2.0]])
    array([1])
    """
    values = ambiguity(predictions, weights)
    return np.argsort(-values, kind="stable")[: check_integer("n", n, 1, len(values))]


def compute_squared_distances(a: Array, b: Array) -> Array:
    """Return squared Euclidean distances, (rows of `a`, rows of `b`)."""
    left = np.column_stack([a, np.square(a).sum(axis=1), np.ones(len(a))])
    right = np.column_stack([-2 * b, np.ones(len(b)), np.square(b).sum(axis=1)])
    return left @ right.T


def scale_to_unit_variance(values: NDArray[Any]) -> Array:
    """Centre the columns, and scale them together so that their variances sum to one."""
    total = values.var(axis=0).sum() + 1e-12  # rounding errors are not amplified
    return (values - values.mean(axis=0)) / np.sqrt(total)


def informative_batch(
    inputs: ArrayLike,
    labelled: ArrayLike,
    ambiguities: ArrayLike,
    n: int,
    typical: int | None = None,
) -> list[int]:
    """Pick `n` rows of `inputs`, greedily minimising the total posterior variance.

    The covariance C between rows is a Matérn kernel on the inputs, conditioned on the
    `labelled` rows, with variances scaled by the `ambiguities`. Labelling row j
    reduces the variance of row i by ``C[i, j]**2 / C[j, j]``. C is conditioned on each
    pick, which lowers the scores of its neighbours. For the same reason a noisy region
    gets fewer picks as it fills with labels.

    Parameters
    ----------
    inputs, labelled
        Shape (rows, columns), with the columns on comparable scales.
    typical
        Sum the variance reduction over only this many leading rows, if those alone are
        a random sample of the pool.

    Examples
    --------
    >>> informative_batch([[1.0], [1.01], [3.0]], [[0.0]], [9, 9, 4], n=2)
    [1, 2]
    """
    row_count = len(as_finite_array("inputs", inputs))
    all_rows = as_finite_array("inputs and labelled", np.vstack([inputs, labelled]))
    covariance = _compute_posterior_covariance(all_rows, row_count)
    scales = np.sqrt(as_finite_array("ambiguities", ambiguities))
    scales = scales / scales.mean() + 1e-3 if scales.any() else np.ones(row_count)
    covariance *= np.outer(scales, scales)
    noise = 0.02 * covariance.diagonal().mean()
    picks: list[int] = []
    for _ in range(check_integer("n", n, 1, row_count)):
        variances = np.abs(covariance.diagonal()) + noise
        leading = covariance[:typical]
        gains = np.einsum("ij,ij->j", leading, leading) / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best] / variances[best], covariance[best])
    return picks


def _compute_posterior_covariance(all_rows: Array, row_count: int) -> Array:
    """Return the covariance of the first `row_count` rows, given labels at the others.

    The kernel is Matérn 3/2, with a length scale of 0.7 times the median distance. The
    matrices are updated in place, since they dominate the memory of a large batch.
    """
    squared = np.abs(compute_squared_distances(all_rows, all_rows))
    median = np.median(squared[:row_count:3, ::3]) if row_count > 30 else squared.mean()
    squared *= 6 / (median or squared.max() or 1)
    distances = np.sqrt(squared, out=squared)
    kernel = np.exp(-distances)
    kernel *= np.add(distances, 1, out=distances)
    prior, cross = kernel[:row_count, :row_count], kernel[row_count:, :row_count]
    gram = kernel[row_count:, row_count:] + 0.1 * np.eye(len(cross))
    explained = cross.T @ np.linalg.solve(gram, cross)
    return np.subtract(prior, explained, out=explained)
