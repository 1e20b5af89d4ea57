"""Fit one table of targets of a campaign, and estimate its error on the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._validation import Array, Indices
from ..acquisition.batches import SHORTLIST_SIZE
from ..acquisition.expected_improvement import (
    PosteriorModel,
    SearchProblem,
    compute_mixture_interval,
)
from ..acquisition.goals import Goal, compute_objective
from ..estimator.error import ErrorEstimate, PoolTooFar, estimate_ensemble_error
from ..estimator.regressor import EnsembleRegressor
from ..tables.encoder import Rows, sample_indices
from .drift import Drift, add_time_input, find_drift
from .experiments import Experiments

# Tuned: with fewer, a space-filling batch serves better than a model.
MIN_LABEL_COUNT = 10
_COVERAGE = 0.9
# Limits on time and memory: the rows that stand for a pool, and those predicted at once.
_SAMPLE_ROW_COUNT, _CHUNK_ROW_COUNT = 2000, 50_000


@dataclass(frozen=True)
class TargetFit:
    """The model of one table of targets.

    Attributes
    ----------
    rows, labelled
        All rows as its encoder gives them, and the indices of those that it learned from.
    error, distance_error
        The error on the pool. If that is empty, or `distance_error` says that it lies too
        far away, it is the error on rows like the labelled ones.
    inlier_error
        The same against the winsorized labels; None if there is no outlier.
    drift
        The trend for which the date became an input, if there was one.
    readings
        In a search, a posterior for each reading of the outliers.
    """

    model: EnsembleRegressor
    rows: Rows
    labelled: Indices
    error: ErrorEstimate
    inlier_error: ErrorEstimate | None
    distance_error: PoolTooFar | None
    drift: Drift | None
    readings: Sequence[PosteriorModel] = ()

    @property
    def group_columns(self) -> list[Any]:
        """The inputs that the rows of each inferred group share."""
        ensemble = self.model.ensemble_
        return [
            ensemble.labelled.encoder.columns[i].name for i in ensemble.group_columns
        ]

    @property
    def beats_mean(self) -> bool:
        """Whether the out-of-fold predictions are better than the labels' mean."""
        ensemble = self.model.ensemble_
        y = ensemble.winsorized_targets[ensemble.held_out]
        mse = np.square(ensemble.oof_predictions[ensemble.held_out] - y).mean(axis=0)
        return bool((mse < y.var(axis=0)).any())

    def attach_readings(self, problem: SearchProblem) -> Self:
        """Return this fit with its posteriors in `problem`, if it takes part."""
        matches = (readings for readings, rows in problem.models if rows is self.rows)
        return replace(self, readings=next(matches, ()))

    def predict_table(self, indices: Indices) -> pd.DataFrame:
        """Return `prediction`, its 90% interval `low` to `high`, and `ambiguity`."""
        rows = self.rows[indices]
        forecast = self.model.ensemble_.predict_forecast(rows, _COVERAGE)
        if len(self.readings) > 1:
            for start in range(0, len(rows), _CHUNK_ROW_COUNT):
                chunk = slice(start, start + _CHUNK_ROW_COUNT)
                forecast.low[chunk], forecast.high[chunk] = compute_mixture_interval(
                    self.readings, rows[chunk], _COVERAGE
                )
        return forecast.to_frame()

    def find_top_rows(self, indices: Indices, goal: Goal, count: int) -> Indices:
        """Return the `count` of `indices` with the best predictions of the first output."""
        if len(indices) > SHORTLIST_SIZE:
            objective = compute_objective(self._process_predictions[indices], goal)
            best = np.argpartition(-objective, SHORTLIST_SIZE)[:SHORTLIST_SIZE]
            indices = indices[np.sort(best)]
        predictions = self.model.ensemble_.predict(self.rows[indices])[:, 0]
        order = np.argsort(-compute_objective(predictions, goal), kind="stable")
        return indices[order[:count]]

    @cached_property
    def _process_predictions(self) -> Array:
        """All rows' first output by one process, which is far quicker than all members."""
        ensemble = self.model.ensemble_
        starts = range(0, len(self.rows), _CHUNK_ROW_COUNT)
        chunks = (self.rows[start : start + _CHUNK_ROW_COUNT] for start in starts)
        means = [ensemble.processes.predict_measurements(chunk)[0] for chunk in chunks]
        return ensemble.transform.invert_transform(np.concatenate(means))[:, 0]


def encode_for_targets(experiments: Experiments, targets: pd.DataFrame) -> Rows | None:
    """Encode all rows; None with too few labels, or equal ones, whose error would be 0."""
    labelled = experiments.find_labelled_rows(targets)
    if len(labelled) < MIN_LABEL_COUNT or targets.iloc[labelled].nunique().max() == 1:
        return None
    return experiments.encode_rows(labelled)


def fit_target(
    experiments: Experiments,
    targets: pd.DataFrame,
    template: EnsembleRegressor,
    pool: Indices,
    rows: Rows | None = None,
) -> TargetFit | None:
    """Fit a clone of `template`. `rows` is `encode_for_targets`, if the caller has it."""
    rows = rows or encode_for_targets(experiments, targets)
    if rows is None:
        return None
    labelled = experiments.find_labelled_rows(targets)
    y = targets.iloc[labelled].to_numpy(float)
    pool = pool[sample_indices(len(pool), _SAMPLE_ROW_COUNT)]
    groups = None if experiments.groups is None else experiments.groups[labelled]
    trusted = np.zeros(len(labelled), bool)
    if experiments.trusted is not None:
        trusted = experiments.trusted[labelled]

    def fit_model(rows: Rows) -> EnsembleRegressor:
        candidates = rows[pool] or None
        return clone(template).fit_encoded(
            rows[labelled], y, groups, trusted, candidates
        )

    model, drift = fit_model(rows), None

    if experiments.times is not None:
        times = experiments.times.to_numpy(float)[labelled]
        residuals = y[:, 0] - model.holdout_predictions_
        residuals[model.doubted_] = np.nan
        if drift := find_drift(times, residuals, model.ensemble_.groups):
            rows = add_time_input(rows, labelled, times, drift.last)
            model = fit_model(rows)

    ensemble = model.ensemble_
    rows = rows.drop_table() if ensemble.labelled.table is None else rows
    sample, distance_error, inlier_error = rows[pool] or None, None, None
    try:
        error = estimate_ensemble_error(ensemble, sample)
    except PoolTooFar as too_far:
        sample, distance_error = None, too_far
        error = estimate_ensemble_error(ensemble, None)
    if len(model.doubted_):
        winsorized = ensemble.winsorized_targets
        inlier_error = estimate_ensemble_error(ensemble, sample, winsorized)
    return TargetFit(model, rows, labelled, error, inlier_error, distance_error, drift)
