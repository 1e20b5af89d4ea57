"""Winsorize target outliers for training.

An extreme label may be a typing error or a discovery, and its value cannot tell which.
Winsorizing costs little in both cases: the label still pulls its neighbours toward it,
and everything but the training sees it as it was typed.
"""

from functools import partial

import numpy as np

from .._validation import Array, Indices
from ..members.base import Masks
from ..members.gaussian_process import GaussianProcess
from ..members.kernels import MATERN, Kernel
from ..members.likelihood import MAX_TUNING_ROW_COUNT
from ..members.selection import select_kernels
from ..tables.encoder import sample_indices

_MIN_INLIER_COUNT = 8  # fewer labels predict another too poorly
_MAX_OUTLIER_COUNT = 3  # more than this are a property of the data
_KERNEL = MATERN.drop_warps()  # a warp could absorb an outlier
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
    A label that any of the members' kernels predicts is no outlier.
    """
    result, is_inlier = y.copy(), np.ones(len(y), bool)
    if trusted.all() or not np.ptp(y):
        return result
    for _ in range(min(_MAX_OUTLIER_COUNT, len(y) - _MIN_INLIER_COUNT)):
        z_scores = _screen_labels(x, y, np.flatnonzero(is_inlier))
        candidate = int(np.where(is_inlier & ~trusted, z_scores, -1).argmax())
        is_inlier[candidate] = False
        if trusted[candidate] or not np.ptp(y[is_inlier]):
            break
        neighbours = _find_neighbours(x, candidate, np.flatnonzero(is_inlier))
        score = partial(_score_labels, x, y, neighbours, y[is_inlier].std())
        z_scores, winsorized = score(_KERNEL)
        if z_scores[candidate] < _OUTLIER_Z_SCORE or any(
            score(kernel)[0][candidate] < _WINSORIZED_Z_SCORE
            for kernel in select_kernels(x.shape[1]).values()
        ):
            break
        result[candidate] = winsorized[candidate]
    return result


def _screen_labels(x: Array, y: Array, inliers: Indices) -> Array:
    """Return each label's absolute z-score, given a sample of the `inliers`."""
    sample = inliers[sample_indices(len(inliers), MAX_TUNING_ROW_COUNT)]
    z_scores = _score_labels(x, y, sample, y[inliers].std(), _KERNEL)[0]
    if len(sample) == len(inliers):
        return z_scores
    # An outlier in the sample would give its neighbours outside it even higher scores.
    sample = np.delete(sample, z_scores[sample].argmax())
    return _score_labels(x, y, sample, y[inliers].std(), _KERNEL)[0]


def _find_neighbours(x: Array, row: int, inliers: Indices) -> Indices:
    """Return the `inliers` nearest to `row`, as many as a process is tuned on."""
    distances = np.square(x[inliers] - x[row]).sum(axis=1)
    return np.sort(inliers[distances.argsort(kind="stable")[:MAX_TUNING_ROW_COUNT]])


def _score_labels(
    x: Array, y: Array, known: Indices, label_std: float, kernel: Kernel
) -> tuple[Array, Array]:
    """Return each label's absolute z-score and winsorized value, given the `known` others."""
    process = GaussianProcess.fit(x[known], y[known], kernel)
    mean, variance = process.predict_marginal(x, with_noise=True)
    mean[known], variance[known] = process.predict_leave_one_out()
    std = np.sqrt(variance)
    z_scores = np.abs(y - mean) / np.maximum(std, _MIN_RELATIVE_STD * label_std)
    limit = _WINSORIZED_Z_SCORE * std
    return z_scores, y.clip(mean - limit, mean + limit)
