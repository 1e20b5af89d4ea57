"""Winsorize target outliers for training.

An extreme label may be a typing error or a discovery, and its value cannot tell which.
Winsorizing costs little in both cases: the label still pulls its neighbours toward it,
and everything but the training sees it as it was typed.
"""

import numpy as np

from .._validation import Array, Indices
from ..members.base import Masks
from ..members.gaussian_process import GaussianProcess
from ..members.kernels import MATERN
from ..members.likelihood import MAX_TUNING_ROW_COUNT
from ..tables.encoder import sample_indices

_MIN_INLIER_COUNT = 8  # fewer labels predict another too poorly
_MAX_OUTLIER_COUNT = 3  # more than this are a property of the data
_OUTLIER_Z_SCORE, _WINSORIZED_Z_SCORE = 6, 3
# Of the labels' standard deviation. A process on exact labels is too sure of itself.
_MIN_RELATIVE_STD = 0.1


class DoubtedLabel(UserWarning):
    """A label was an outlier and was winsorized, or was a sentinel value such as -999."""


def winsorize_outliers(x: Array, y: Array, trusted: Masks) -> Array:
    """Return labels `y` (rows,), each outlier moved to 3 deviations from its prediction.

    An outlier inflates the noise of a process that is fitted to it. So the label with
    the largest z-score is judged by a process on the others, until one passes. In a large
    table those are its nearest rows, since a random sample would miss a sharp feature.
    """
    result, is_inlier = y.copy(), np.ones(len(y), bool)
    if trusted.all() or not np.ptp(y):
        return result
    for _ in range(min(_MAX_OUTLIER_COUNT, len(y) - _MIN_INLIER_COUNT)):
        z_scores = _score_labels(x, y, np.flatnonzero(is_inlier), y[is_inlier].std())[0]
        suspect = int(np.where(is_inlier & ~trusted, z_scores, -1).argmax())
        is_inlier[suspect] = False
        if trusted[suspect] or not np.ptp(y[is_inlier]):
            break
        neighbours = _find_neighbours(x, suspect, np.flatnonzero(is_inlier))
        z_scores, winsorized = _score_labels(x, y, neighbours, y[is_inlier].std())
        if z_scores[suspect] < _OUTLIER_Z_SCORE:
            break
        result[suspect] = winsorized[suspect]
    return result


def _find_neighbours(x: Array, row: int, inliers: Indices) -> Indices:
    """Return the `inliers` nearest to `row`, as many as a process is tuned on."""
    distances = np.square(x[inliers] - x[row]).sum(axis=1)
    return np.sort(inliers[distances.argsort(kind="stable")[:MAX_TUNING_ROW_COUNT]])


def _score_labels(
    x: Array, y: Array, known: Indices, label_std: float
) -> tuple[Array, Array]:
    """Return each label's absolute z-score and winsorized value, given the `known` others."""
    subset = known[sample_indices(len(known), MAX_TUNING_ROW_COUNT)]
    process = GaussianProcess.fit(x[subset], y[subset], MATERN.drop_warps())
    mean, variance = process.predict_marginal(x, with_noise=True)
    mean[subset], variance[subset] = process.predict_leave_one_out()
    std = np.sqrt(variance)
    z_scores = np.abs(y - mean) / np.maximum(std, _MIN_RELATIVE_STD * label_std)
    limit = _WINSORIZED_Z_SCORE * std
    return z_scores, y.clip(mean - limit, mean + limit)
