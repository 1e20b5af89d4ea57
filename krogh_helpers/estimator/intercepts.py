"""Random intercepts: how far the labels of each group lie from a member's outputs."""

import numpy as np

from .._validation import Array, Indices
from .weights import TINY


def estimate_intercepts(residuals: Array, groups: Indices) -> Array:
    """Return each group's mean residual, shrunk toward zero: (groups, ...).

    `residuals` has shape (rows, ...). With intraclass correlation r, the mean of n
    residuals counts by nr / (1 + (n − 1) r), so independent noise gives no intercept.
    """
    counts = np.bincount(groups).reshape(-1, *[1] * (residuals.ndim - 1))
    sums = np.zeros((len(counts), *residuals.shape[1:]))
    np.add.at(sums, groups, residuals)
    sum_of_squares = np.square(residuals).sum(axis=0)
    pair_count = max(np.sum(counts * (counts - 1)), 1)
    covariance = (np.square(sums).sum(axis=0) - sum_of_squares) / pair_count
    correlation = np.clip(covariance / (sum_of_squares / len(groups) + TINY), 0, 1)
    return sums * correlation / (1 + (counts - 1) * correlation)
