"""The error estimate: equation 10, with the members' error carried over to the pool.

    out-of-fold MSE × mean variance on the pool ÷ mean out-of-fold variance − ambiguity

The ratio corrects for a pool that is easier or harder than the hold-outs. Neither it nor
the ambiguity needs the pool's labels. Both out-of-fold means weight a row by
1 ÷ (its variance + the pool's), so that rows far harder than the pool do not dominate.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._validation import Array, Indices
from ..tables.encoder import Rows, sample_indices
from ..theory.queries import compute_squared_distances
from .ensemble import FittedEnsemble
from .weights import TINY, average_learners

_SAMPLE_ROW_COUNT = 2000  # rows that stand for a pool or the labels; a limit on time
# The rest are tuned on trial draws.
_MAX_AMBIGUITY_SHARE = 0.3  # of the members' MSE; more is a sign of extrapolation
_MAX_DISTANT_SHARE = 0.25  # of a pool, that may lie beyond nearly all held-out rows
_MIN_RELATIVE_VARIANCE = 3.0  # of squared residuals; normal ones have 2, real ones more
# They widen the range downward and upward: folds share rows, and errors are skewed.
_RANGE_FACTORS = 2.0, 2.2


class PoolTooFar(ValueError):
    """The labelled rows say too little about a pool to estimate the error on it."""


@dataclass(frozen=True)
class ErrorEstimate:
    """A mean squared error, averaged over outputs.

    Attributes
    ----------
    mse, low, high
        The estimate and its 90% range.
    cross_validation
        The plain out-of-fold MSE, with no correction for the pool or the ambiguity.
    """

    mse: float
    low: float
    high: float
    cross_validation: float

    def __str__(self) -> str:
        rmse, low, high = map(format_number, np.sqrt([self.mse, self.low, self.high]))
        return f"RMSE {rmse} (90% range {low} to {high})"


def format_number(value: float) -> str:
    """Round to three significant digits, and write 118000 rather than 1.18e+05."""
    return f"{float(f'{value:.3g}'):.12g}"


def estimate_ensemble_error(
    ensemble: FittedEnsemble, pool: Rows | None, targets: Array | None = None
) -> ErrorEstimate:
    """Estimate the MSE on `pool`, or on rows like the labelled ones.

    The residuals are against `targets`, which are by default the labels as typed.
    """
    rows = ensemble.labelled if pool is None else pool
    rows = rows[sample_indices(len(rows), _SAMPLE_ROW_COUNT)]
    if pool is not None:
        _check_pool_distance(ensemble, rows)
    targets = ensemble.targets if targets is None else targets
    # Equation 10's members are the folds, since only those have out-of-fold errors.
    predict = ensemble.predict_uncorrected if pool is None else ensemble.predict_members
    by_fold = average_learners(ensemble.weights, predict(rows))

    indices, weights, variance_ratio = ensemble.held_out, None, np.ones(1)
    if pool is not None:
        indices, variances = ensemble.calibration_rows, ensemble.calibration.variances
        pool_variance = ensemble.predict_fold_variance(rows, by_fold.mean(axis=0)).mean(
            0
        )
        weights = pool_variance / (variances + pool_variance)
        variance_ratio = pool_variance / np.average(variances, 0, weights)
    oof_mse, inlier_mse = (
        np.average(np.square(ensemble.oof_predictions - y)[indices], 0, weights)
        for y in (targets, ensemble.winsorized_targets)
    )
    member_mse = inlier_mse * variance_ratio
    ambiguity = by_fold.var(axis=0).mean(axis=0)
    ambiguity = np.minimum(ambiguity, _MAX_AMBIGUITY_SHARE * member_mse)
    # Outliers do not grow with the pool's distance from the labels.
    outlier_mse = (oof_mse - inlier_mse).clip(0) * np.minimum(variance_ratio, 1)
    mse = float(np.mean(member_mse - ambiguity + outlier_mse))

    squared_residuals = np.square(ensemble.oof_predictions - targets)[ensemble.held_out]
    groups = ensemble.groups[ensemble.held_out]
    half_range = _compute_log_half_range(squared_residuals.mean(axis=1), groups)
    down, up = np.exp(np.multiply(_RANGE_FACTORS, half_range)).tolist()
    return ErrorEstimate(mse, mse / down, mse * up, float(squared_residuals.mean()))


def _compute_log_half_range(squared_residuals: Array, groups: Indices) -> float:
    """Return half of a 90% t interval over groups, for the logarithm of the MSE."""
    row_count, group_count = len(groups), max(len(np.unique(groups)), 2)
    deviations = squared_residuals / (squared_residuals.mean() + TINY) - 1
    group_sums = np.bincount(groups, deviations / row_count)
    variance = np.square(group_sums).sum() * group_count / (group_count - 1)
    # A sample that missed the few hard rows also understates its own variance.
    variance = max(variance, _MIN_RELATIVE_VARIANCE / row_count)
    return float(special.stdtrit(group_count - 1, 0.95) * np.sqrt(variance))


def _check_pool_distance(ensemble: FittedEnsemble, pool: Rows) -> None:
    """Raise `PoolTooFar` if many rows lie farther from the labels than hold-outs did."""
    sample = sample_indices(len(ensemble.labelled), _SAMPLE_ROW_COUNT)
    folds = ensemble.folds[sample]
    known = ensemble.labelled[sample].compute_coordinates().astype(float)
    among_labels = compute_squared_distances(known, known)
    oof_distances = np.where(folds[:, None] == folds, np.inf, among_labels).min(axis=1)
    limit = np.quantile(oof_distances[folds >= 0], 0.95, method="higher")
    points = pool.compute_coordinates().astype(float)
    distances = compute_squared_distances(points, known).min(axis=1)
    # A margin for rows on a grid.
    distant_share = np.mean(distances > 1.1 * limit + 1e-9)
    sampling_error = 0.5 / len(pool) ** 0.5
    if distant_share > _MAX_DISTANT_SHARE + sampling_error:
        raise PoolTooFar(
            f"cannot estimate the error on these rows: {distant_share:.0%} of them lie "
            "farther from the labelled rows than 95% of the held-out rows did. Label "
            "some of them first"
        )
