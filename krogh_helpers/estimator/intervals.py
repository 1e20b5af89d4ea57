"""Locally weighted conformal intervals, from the out-of-fold residuals.

Each residual is weighted by its row's variance. In a search most labels lie beside
others, and the few isolated ones are those that resemble the unmeasured rows. With group
totals w of those weights, the residuals count as (Σw)² / Σw² independent ones.

Held-out rows show how well the model interpolates. A search picks the rows with the most
extreme predictions, whose error they do not show, so an interval also widens with those.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from scipy import special

from .._validation import Array, Indices
from .weights import TINY

# Tuned: of the mean process variance. It is the misfit that the process cannot see.
_FLOOR_SHARE = 0.1
# Tuned on trial searches. They scale a prediction's distance from the median label, for
# the half-width and for the median, and its distance beyond all labels.
_SLOPE_FACTOR, _SHRINKAGE_FACTOR, _EXTRAPOLATION_FACTOR = 2.5, 0.15, 3.0
_MIN_DEGREES_OF_FREEDOM = 5  # toward 2, the variance of Student's t has no limit


@dataclass(frozen=True)
class Calibration:
    """Scales the variance of a process to the ensemble's residuals.

    The predictive variance, in the targets' units, is

        factor × (process variance + floor) / slope² + imputation variance

    where `slope` is that of the target transform.

    Attributes
    ----------
    factor, floor
        For each output. The factor makes the mean variance that of the residuals, times
        ν / (ν − 2) as for Student's t, since the scale rests on ν residuals.
    scores, weights
        Shape (rows, outputs): absolute residuals divided by their predictive standard
        deviations, and the weight of each.
    effective_count
        For each output, ν.
    variances
        Shape (rows, outputs): the predictive variance of each residual.
    label_quantiles, unexplained
        On the learned scale, for each output: the least, median and greatest label, and
        the residuals' root mean square as a share of the labels' standard deviation.
    """

    factor: Array
    floor: Array
    scores: Array
    weights: Array
    effective_count: Array
    variances: Array
    label_quantiles: Array
    unexplained: Array

    @classmethod
    def from_residuals(
        cls,
        residuals: Array,
        winsorized_residuals: Array,
        labels: Array,
        process_variance: Array,
        imputation: Array,
        slope: Array,
        groups: Indices,
    ) -> Self:
        """Calibrate on out-of-fold rows. All but `groups` have shape (rows, outputs).

        The first four are on the learned scale. Outliers count as typed in the scores.
        """
        floor = _FLOOR_SHARE * process_variance.mean(axis=0)
        weights = process_variance + floor
        mse = np.square(winsorized_residuals).mean(axis=0)
        factor = mse / weights.mean(axis=0)

        count = np.array([_count_effective_groups(w, groups) for w in weights.T])
        degrees_of_freedom = np.maximum(count, _MIN_DEGREES_OF_FREEDOM)
        factor *= degrees_of_freedom / (degrees_of_freedom - 2)
        variance = _combine_variances(factor * weights, imputation, slope)
        scores = np.abs(residuals) / slope / np.sqrt(variance)
        quantiles = np.quantile(labels, [0, 0.5, 1], axis=0)
        unexplained = np.sqrt(mse / np.maximum(labels.var(axis=0), mse + TINY))
        return cls(
            factor, floor, scores, weights, count, variance, quantiles, unexplained
        )

    def scale_variance(
        self, process_variance: Array, imputation: Array, slope: Array
    ) -> Array:
        """Return the predictive variance in the targets' units."""
        scaled = self.factor * (process_variance + self.floor)
        return _combine_variances(scaled, imputation, slope)

    def compute_selection_margin(self, predictions: Array, coverage: float) -> Array:
        """Return what extreme `predictions` add, in quadrature, to an interval's half-width.

        One part is the uncertain slope of the labels on the predictions. The other is
        extrapolation beyond all labels. Both vanish for a model that explains everything.
        """
        least, median, greatest = self.label_quantiles
        slope_std = self.unexplained / np.sqrt(self.effective_count)
        excess = predictions - predictions.clip(least, greatest)
        margin = np.hypot(
            _SLOPE_FACTOR * slope_std * (predictions - median),
            _EXTRAPOLATION_FACTOR * np.sqrt(self.unexplained) * excess,
        )
        return margin * special.ndtri((1 + coverage) / 2) / special.ndtri(0.95)

    def compute_optimism(self, predictions: Array) -> Array:
        """Return how far a selected row's measurement regresses toward the median label."""
        return (
            _SHRINKAGE_FACTOR
            * self.unexplained
            * (predictions - self.label_quantiles[1])
        )

    def compute_quantile(self, coverage: float) -> Array:
        """Return the score that a new row stays under with probability `coverage`."""
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(
                f"coverage must be one number between 0 and 1; got {coverage!r}"
            )
        count, tolerance = len(self.scores), 1e-9
        if coverage * (count + 1) - tolerance > count:
            required = math.ceil(coverage / (1 - coverage) - tolerance)
            raise ValueError(
                f"an interval with coverage {coverage} needs at least {required} "
                f"held-out rows; this model has {count}"
            )
        levels = np.minimum(coverage * (1 + 1 / self.effective_count) - tolerance, 1)
        outputs = zip(self.scores.T, levels, self.weights.T, strict=True)
        return np.array(
            [
                np.quantile(scores, level, weights=weights, method="inverted_cdf")
                for scores, level, weights in outputs
            ]
        )


def _count_effective_groups(weights: Array, groups: Indices) -> float:
    """Return Kish's effective sample size of the groups' total weights."""
    shares = np.bincount(groups, weights / weights.sum())
    return float(1 / (shares @ shares))


def _combine_variances(scaled: Array, imputation: Array, slope: Array) -> Array:
    return scaled / np.square(slope) + imputation + TINY
