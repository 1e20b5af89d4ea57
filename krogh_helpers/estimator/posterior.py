"""The posterior that a search for the best row samples from.

Each member lacks some labels, and their disagreement does not show where a search has
looked. So the posterior is that of one Gaussian process on all labels, and the ensemble
takes over as far as its out-of-fold predictions are better.

An outlier that serves the goal may be a discovery or a typing error. A *reading* takes
each such label as typed or as winsorized, and the search mixes all readings equally.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Self

import numpy as np
from scipy import special

from .._validation import Array
from ..acquisition.expected_improvement import Posterior
from ..acquisition.goals import Goal, compute_objective, lift_bounds
from ..members.gaussian_process import MAX_ROW_COUNT
from ..members.kernels import MATERN
from ..tables.encoder import Rows, sample_indices
from .ensemble import FittedEnsemble
from .runtime import limit_blas_threads
from .transform import TargetTransform
from .variance import OutputProcesses
from .weights import TINY

# Tuned on trial searches. Picks cluster where results are good, so their mean overrates
# the untried rows; a free constant counts a cluster once.
_KERNEL = MATERN.drop_warps()._replace(
    constant=3.0,
    log_inverse_length=-0.1,
    mean_length_std=0.55,
    log_noise=-4.5,
    amplitude_std=1.4,
)
_MAX_UNCERTAIN_COUNT = 3  # outliers that are read both ways; each doubles the work
_NUGGET = 1e-4  # share of each row's variance that is its own; keeps a matrix definite
_MIN_SCREENING_WEIGHT = 0.5  # under this, screening skips the slower ensemble
_INTERVAL_COVERAGE = 0.9
_Z_SCORE = special.ndtri((1 + _INTERVAL_COVERAGE) / 2)
_MAX_OPTIMISM = 0.6  # of the half-width, so that the median stays inside the interval
_SQUARE_SCALE = 0.7  # about 1/√2, so that the square of a normal feature has variance 1


def build_readings(
    ensemble: FittedEnsemble, goals: Sequence[Goal], drawn: Rows | None = None
) -> list[SearchPosterior]:
    """Return a posterior for each reading. `drawn` has candidates drawn from ranges."""
    typed, learned = ensemble.targets, ensemble.winsorized_targets
    is_hit = np.zeros(typed.shape, bool)
    for output, goal in enumerate(goals):
        if goal is not None:
            objectives = (
                compute_objective(y[:, output], goal) for y in (typed, learned)
            )
            is_hit[:, output] = np.greater(*objectives)
    hits, readings = np.flatnonzero(is_hit.any(axis=1))[:_MAX_UNCERTAIN_COUNT], []
    for is_winsorized in product([True, False], repeat=len(hits)):
        labels, doubted = np.where(is_hit, typed, learned), hits[list(is_winsorized)]
        labels[doubted] = learned[doubted]
        readings.append(SearchPosterior.from_labels(ensemble, labels, goals, drawn))
    return readings


@dataclass(frozen=True)
class SearchPosterior:
    """A process for each output, conditioned on `labels` on the scale of `transform`.

    `error_ratios` has the ensemble's out-of-fold MSE divided by each process's, up to 1.
    `map_features` gives rows the features on which the processes work.
    """

    ensemble: FittedEnsemble
    labels: Array
    transform: TargetTransform
    processes: OutputProcesses
    error_ratios: Array
    map_features: Callable[[Rows], Rows]

    @classmethod
    def from_labels(
        cls,
        ensemble: FittedEnsemble,
        labels: Array,
        goals: Sequence[Goal],
        drawn: Rows | None,
    ) -> Self:
        """Condition on one reading of the ensemble's labels."""
        transform = _lift_transform(ensemble.transform, goals)
        y = transform.transform(labels)
        map_features: Callable[[Rows], Rows] = Rows.drop_table
        if drawn:
            map_features = _make_quadratic_map(drawn, ensemble.labelled)
        labelled = map_features(ensemble.labelled)
        processes = OutputProcesses.from_labels(labelled, y, ensemble.folds, _KERNEL)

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
        return cls(ensemble, labels, transform, processes, ratios, map_features)

    @property
    def label_range(self) -> Array:
        """The least and the greatest label of this reading, of shape (2, outputs)."""
        return np.array([np.nanmin(self.labels, 0), np.nanmax(self.labels, 0)])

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

        Each is based on the sinh of a normal variable, since residuals have heavy tails.
        """
        ensemble, transform = self.ensemble, self.ensemble.transform
        prediction = ensemble.predict(rows)
        half_width = ensemble.compute_half_width(rows, prediction, _INTERVAL_COVERAGE)
        centre = transform.transform(prediction)
        optimism = ensemble.calibration.compute_optimism(centre)
        optimism = optimism.clip(
            -_MAX_OPTIMISM * half_width, _MAX_OPTIMISM * half_width
        )
        # The ensemble has not learned a hit as typed, so the process stands in for it.
        has_hit = (np.abs(self.labels - ensemble.winsorized_targets) > 0).any(axis=0)
        if has_hit.any():
            mean, variance = self.processes.predict_measurements(
                self.map_features(rows)
            )
            mean = transform.transform(self.transform.invert_transform(mean))
            centre, optimism = np.where(has_hit, mean, centre), optimism * ~has_hit
            half_width = np.maximum(half_width, has_hit * _Z_SCORE * np.sqrt(variance))

        # All rows share the error behind this margin.
        margin = ensemble.calibration.compute_selection_margin(
            centre, _INTERVAL_COVERAGE
        )
        loadings = (margin / (half_width + TINY)).clip(max=1 - _NUGGET)

        def to_units(output: int, draws: Array) -> Array:
            heights = np.sinh(draws) / np.sinh(_Z_SCORE)
            values = centre[:, [output]] + half_width[:, [output]] * heights
            values -= optimism[:, [output]] * (1 - np.abs(heights)).clip(0)
            return transform.select_output(output).invert_transform(values)

        standard_normal, posteriors = (np.zeros(len(rows)), np.ones(len(rows))), []
        for output in range(centre.shape[1]):
            correlation = (
                self._predict_output(rows, output, joint, with_noise=True)[2]
                if joint
                else None
            )
            if correlation is not None:
                correlation = _add_common_factor(correlation, loadings[:, output])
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


def _add_common_factor(correlation: Array, loadings: Array) -> Array:
    """Return the correlations if each row also has this loading on one shared variable."""
    remainders = np.sqrt(1 - loadings**2)
    return np.outer(remainders, remainders) * correlation + np.outer(loadings, loadings)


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
