"""Random intercepts: how far the labels of each group lie from a member's outputs."""

import numpy as np
from scipy import spatial

from .._validation import Array, Indices
from ..tables.encoder import Rows
from .weights import TINY

_MAX_RADIUS = (
    0.02  # in standard deviations; an intercept fades out within this distance
)


class GroupIndex:
    """The labelled rows' groups by some columns, and the group that any other row is near.

    Membership fades with the distance, so that predictions are continuous in every input.
    """

    def __init__(self, labelled: Rows, columns: tuple[int, ...]) -> None:
        self._columns = columns
        keys = self._compute_keys(labelled)
        centres, self.groups = np.unique(keys, axis=0, return_inverse=True)
        self._tree = spatial.KDTree(centres)
        gaps = self._tree.query(centres, k=2)[0][:, 1]
        self._radii = np.minimum(gaps / 2, _MAX_RADIUS)  # so that no two overlap

    def find_related_rows(self, rows: Rows) -> tuple[Indices, Indices, Array]:
        """Return the indices of the rows near a group, that group, and their membership."""
        keys = self._compute_keys(rows)
        distances, groups = self._tree.query(keys, distance_upper_bound=_MAX_RADIUS)
        related = np.flatnonzero(np.isfinite(distances))
        relative = distances[related] / self._radii[groups[related]]
        return related, groups[related], np.clip(2 - 2 * relative, 0, 1)

    def _compute_keys(self, rows: Rows) -> Array:
        is_shared = np.isin(rows.encoder.get_feature_columns(), self._columns)
        parts = rows.features[:, is_shared], rows.novelty[:, self._columns]
        return np.hstack(parts, dtype=float)


def estimate_intercepts(residuals: Array, groups: Indices) -> Array:
    """Return each group's mean residual, shrunk toward zero: (..., groups, outputs).

    `residuals` has shape (..., rows, outputs). With intraclass correlation r, the mean of n
    residuals counts by nr / (1 + (n − 1) r), so independent noise gives no intercept.
    """
    counts = np.bincount(groups)[:, None]
    sums = np.zeros((*residuals.shape[:-2], len(counts), residuals.shape[-1]))
    np.add.at(sums.swapaxes(0, -2), groups, residuals.swapaxes(0, -2))
    sum_of_squares = np.square(residuals).sum(axis=-2, keepdims=True)
    pair_count = max(np.sum(counts * (counts - 1)), 1)
    covariance = (
        np.square(sums).sum(axis=-2, keepdims=True) - sum_of_squares
    ) / pair_count
    correlation = np.clip(covariance / (sum_of_squares / len(groups) + TINY), 0, 1)
    return sums * correlation / (1 + (counts - 1) * correlation)
