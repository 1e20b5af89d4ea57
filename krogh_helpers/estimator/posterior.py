"""The posterior that a search for the best row samples from.

Each member lacks some labels, and their disagreement does not show where a search has
looked. So the posterior is that of one Gaussian process on all labels, and the ensemble
takes over as far as its out-of-fold predictions are better.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from .._validation import Array
from ..acquisition.expected_improvement import Posterior
from ..acquisition.goals import Goal, compute_objective, lift_bounds
from ..members.gaussian_process import MAX_ROW_COUNT
from ..tables.encoder import Rows, sample_indices
from .ensemble import FittedEnsemble
from .runtime import limit_blas_threads
from .transform import TargetTransform
from .variance import OutputProcesses
from .weights import TINY

_NUGGET = 1e-4  # share of each row's variance that is its own; keeps a matrix definite
_MIN_SCREENING_WEIGHT = 0.5  # under this, screening skips the slower ensemble
_INTERVAL_COVERAGE = 0.9
_SQUARE_SCALE = 0.7  # about 1/√2, so that the square of a normal feature has variance 1


@dataclass(frozen=True)
class SearchPosterior:
    """A process for each output, on the scale of `transform`.

    `error_ratios` has the ensemble's out-of-fold MSE divided by each process's, up to 1.
    `map_features` gives rows the features on which the processes work.
    """

    ensemble: FittedEnsemble
    transform: TargetTransform
    processes: OutputProcesses
    error_ratios: Array
    map_features: Callable[[Rows], Rows]

    @classmethod
    def from_ensemble(
        cls, ensemble: FittedEnsemble, goals: Sequence[Goal], drawn: Rows | None = None
    ) -> Self:
        """Condition on the labels. An outlier that serves its goal counts as typed.

        `drawn` has the candidates, if they were drawn from ranges.
        """
        transform = _lift_transform(ensemble.transform, goals)
        labels = ensemble.winsorized_targets.copy()
        for typed, learned, goal in zip(
            ensemble.targets.T, labels.T, goals, strict=True
        ):
            is_hit = compute_objective(typed, goal) > compute_objective(learned, goal)
            is_hit &= goal is not None
            learned[is_hit] = typed[is_hit]
        y = transform.transform(labels)
        map_features: Callable[[Rows], Rows] = Rows.drop_table
        if drawn:
            map_features = _make_quadratic_map(drawn, ensemble.labelled)
        labelled = map_features(ensemble.labelled)
        processes = OutputProcesses.from_labels(labelled, y, ensemble.folds)

        scored = ensemble.held_out[
            sample_indices(len(ensemble.held_out), MAX_ROW_COUNT)
        ]
        rows, folds = labelled[scored], ensemble.folds[scored]
        ensemble_error, process_error = (
            np.square(predictions - y[scored]).sum(axis=0) + TINY
            for predictions in (
                transform.transform(ensemble.oof_predictions[scored]),
                processes.predict_out_of_fold(rows, folds)[0],
            )
        )
        ratios = (ensemble_error / process_error).clip(_NUGGET, 1)
        return cls(ensemble, transform, processes, ratios, map_features)

    def predict_values(self, rows: Rows, joint: bool) -> list[Posterior]:
        """Return each output's posterior of the true values: marginal, or joint."""
        weights = 1 - self.error_ratios**2
        predictions = disagreement = np.zeros((len(rows), len(weights)))
        if weights.max() > (0 if joint else _MIN_SCREENING_WEIGHT):
            predictions, disagreement = self.ensemble.predict_moments(
                rows, self.ensemble.disagreement_weights
            )
            disagreement *= np.square(self.transform.compute_slope(predictions))
            predictions = self.transform.transform(predictions)
        else:
            weights = np.zeros_like(weights)

        posteriors = []
        for output, weight in enumerate(weights):
            mean, variance, correlation = self._predict_output(rows, output, joint)
            mean = (1 - weight) * mean + weight * predictions[:, output]
            variance *= self.error_ratios[output]
            variance += weight * disagreement[:, output]
            to_units = self.transform.select_output(output).invert_transform
            posteriors.append(Posterior(mean, np.sqrt(variance), to_units, correlation))
        return posteriors

    def predict_measurements(self, rows: Rows, joint: bool) -> list[Posterior]:
        """Return distributions of new measurements whose central 90% are the intervals.

        Each is the sinh of a normal variable, since residuals have heavy tails.
        """
        transform = self.ensemble.transform
        prediction = self.ensemble.predict(rows)
        half_width = self.ensemble.compute_half_width(
            rows, prediction, _INTERVAL_COVERAGE
        )
        centres = transform.transform(prediction)
        scales = half_width / np.sinh(special.ndtri((1 + _INTERVAL_COVERAGE) / 2))

        def to_units(output: int, draws: Array) -> Array:
            values = centres[:, [output]] + scales[:, [output]] * np.sinh(draws)
            return transform.select_output(output).invert_transform(values)

        standard_normal, posteriors = (np.zeros(len(rows)), np.ones(len(rows))), []
        for output in range(centres.shape[1]):
            correlation = self._predict_output(rows, output, joint, with_noise=True)[2]
            posteriors.append(
                Posterior(*standard_normal, partial(to_units, output), correlation)
            )
        return posteriors

    def _predict_output(
        self, rows: Rows, output: int, joint: bool, with_noise: bool = False
    ) -> tuple[Array, Array, Array | None]:
        """Return the process's means, variances and, if `joint`, correlations."""
        process = self.processes.processes[output]
        x = self.map_features(rows).compress_features().astype(float)
        if not joint:
            with limit_blas_threads():
                return *process.predict_marginal(x, rows.count_novel_values()), None
        shared_counts = _count_shared_novel_values(rows)
        mean, covariance = process.predict_joint(x, shared_counts, with_noise)
        variance = covariance.diagonal().copy()
        correlation = (1 - _NUGGET) * covariance / np.sqrt(np.outer(variance, variance))
        np.fill_diagonal(correlation, 1)
        return mean, variance, correlation


def _make_quadratic_map(drawn: Rows, labelled: Rows) -> Callable[[Rows], Rows]:
    """Return a map that scales each varied number by its range, and appends its square.

    The labels cluster as a search goes on, so their own scale shrinks. With the squares,
    the process's linear term is a second-order response surface: once the ends of a range
    have proved poor, it no longer takes every unexplored corner for promising.
    """
    is_varied = np.array([len(np.unique(column)) > 2 for column in drawn.features.T])
    extent = np.vstack([drawn.features, labelled.compress_features()])[:, is_varied]
    centre = (extent.min(axis=0) + extent.max(axis=0)) / 2
    uniform_std = np.ptp(extent, axis=0) / np.sqrt(12)

    def map_features(rows: Rows) -> Rows:
        scaled = (rows.features[:, is_varied] - centre) / uniform_std
        squares = _SQUARE_SCALE * (scaled**2 - 1)
        features = np.hstack([rows.features[:, ~is_varied], scaled, squares])
        return replace(rows, features=features, table=None)

    return map_features


def _lift_transform(
    transform: TargetTransform, goals: Sequence[Goal]
) -> TargetTransform:
    """Return `transform`, or a linear one without the bounds that an aim exceeds."""
    bounds = np.column_stack([transform.low, transform.high])
    lifted = lift_bounds(bounds, goals)
    return (
        transform if (lifted == bounds).all() else TargetTransform.from_bounds(lifted)
    )


def _count_shared_novel_values(rows: Rows) -> Array:
    """Return, for each pair of rows, the columns in which both have one novel value."""
    counts = np.zeros((len(rows), len(rows)))
    for codes in rows.novelty.T[rows.novelty.any(axis=0)]:
        counts += (codes[:, None] == codes) & (codes != 0)
    return counts
