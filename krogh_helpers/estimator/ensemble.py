"""The fitted ensemble: its members, their weights, and what the hold-outs showed."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array, Indices
from ..members.base import FittedLearner, Masks, replace_zero_std
from ..members.selection import select_variance_kernel
from ..tables.encoder import Rows, sample_indices
from .intercepts import GroupIndex, estimate_intercepts
from .intervals import Calibration
from .transform import TargetTransform
from .variance import OutputProcesses
from .weights import average_members, compute_member_variance

_CHUNK_ROW_COUNT = 16_384  # rows predicted at once; a limit on memory
_MAX_CALIBRATION_ROW_COUNT = 10_000  # a limit on time
_DONOR_COUNT = (
    12  # labelled rows whose values fill a missing one; each costs a prediction
)


class Forecast(NamedTuple):
    """Predictions with their interval and ambiguity, each (rows, outputs)."""

    prediction: Array
    low: Array
    high: Array
    ambiguity: Array

    def to_frame(self) -> pd.DataFrame:
        """Return the four as columns, with a second level if there are several outputs."""
        parts = {name: pd.DataFrame(values) for name, values in self._asdict().items()}
        table = pd.concat(parts, axis=1)
        return table.droplevel(1, axis=1) if table.shape[1] == len(parts) else table


@dataclass(frozen=True)
class FittedEnsemble:
    """A few base learners, each trained once for every fold.

    Attributes
    ----------
    transform
        Members learn transformed targets. All other arrays are in the targets' units.
    target_mean, target_std
        Shape (folds, 1, outputs): the moments of each fold's training targets.
    diverged
        Shape (learners, folds): members that are replaced by `target_mean`.
    weights, disagreement_weights
        For each learner: its weight in predictions, and in choosing rows to label.
    labelled, folds, groups
        The training rows, the first fold that holds each out (-1 if none does), and
        each one's group.
    targets, winsorized_targets, oof_predictions
        Shape (rows, outputs): the labels as typed, as learned, and as predicted out of
        fold, with weights from the other folds. NaN if unknown.
    group_columns
        The indices of the columns that identify a group, if `fit` inferred such groups.
    """

    learners: dict[str, FittedLearner]
    transform: TargetTransform
    target_mean: Array
    target_std: Array
    diverged: Masks
    weights: Array
    disagreement_weights: Array
    labelled: Rows
    folds: Indices
    groups: Indices
    targets: Array
    winsorized_targets: Array
    oof_predictions: Array
    group_columns: tuple[int, ...] = ()

    @property
    def held_out(self) -> Indices:
        """The indices of the labelled rows that some fold holds out."""
        return np.flatnonzero(self.folds >= 0)

    @property
    def has_series(self) -> bool:
        """Whether the rows of an inferred group agree in some inputs and vary in others."""
        return 0 < len(self.group_columns) < len(self.labelled.encoder.columns)

    @property
    def target_units(self) -> Array:
        """A typical standard deviation of each output, to put them on one scale."""
        return replace_zero_std(self.target_std.mean(axis=0))

    @cached_property
    def processes(self) -> OutputProcesses:
        """The source of the predictive variance. It is fitted on first use."""
        y = self.transform.transform(self.winsorized_targets)
        weights = dict(zip(self.learners, self.weights, strict=True))
        kernel = select_variance_kernel(weights, self.labelled.features.shape[1])
        return OutputProcesses.from_labels(self.labelled, y, self.folds, kernel)

    @property
    def calibration_rows(self) -> Indices:
        """The indices of the held-out rows behind `calibration`."""
        sample = sample_indices(len(self.held_out), _MAX_CALIBRATION_ROW_COUNT)
        return self.held_out[sample]

    @cached_property
    def calibration(self) -> Calibration:
        """The out-of-fold residuals, relative to their predictive variance."""
        indices = self.calibration_rows
        rows, predictions = self.labelled[indices], self.oof_predictions[indices]
        transformed = self.transform.transform(predictions)
        labels = self.transform.transform(self.winsorized_targets[indices])
        return Calibration.from_residuals(
            transformed - self.transform.transform(self.targets[indices]),
            transformed - labels,
            labels,
            self.processes.predict_out_of_fold(rows, self.folds[indices])[1],
            self._compute_imputation_variance(rows),
            self.transform.compute_slope(predictions),
            self.groups[indices],
        )

    def predict_members(self, rows: Rows) -> Array:
        """Return finite outputs within the bounds: (learners, folds, rows, outputs).

        The members were held out and weighted for new groups. For a row of a labelled
        group, each therefore adds its intercept for that group.
        """
        outputs = self._compute_outputs(rows)
        if not self.has_series:
            return outputs
        related, groups, memberships = self._group_index.find_related_rows(rows)
        if len(related):
            learned = self.transform.transform(outputs[:, :, related])
            learned += memberships[:, None] * self._group_intercepts[:, :, groups]
            outputs[:, :, related] = self.transform.invert_transform(learned)
        return outputs

    def predict_uncorrected(self, rows: Rows) -> Array:
        """Return the same without intercepts, which would leak a held-out row's label."""
        return _map_chunks(self._compute_outputs, rows)

    def reduce_members(self, rows: Rows, reduce: Callable[[Array], Array]) -> Array:
        """Apply `reduce` to `predict_members` by chunks. It returns (..., rows, outputs)."""
        return _map_chunks(lambda chunk: reduce(self.predict_members(chunk)), rows)

    def predict_out_of_fold(self, rows: Rows, folds: Indices) -> Array:
        """Return each row as predicted by its own fold: (learners, rows, outputs)."""
        parts = []
        for chunk in _iter_chunks(rows):
            part, part_folds = rows[chunk], folds[chunk]
            raw = [
                m.predict_out_of_fold(part, part_folds) for m in self.learners.values()
            ]
            is_diverged = self.diverged[:, part_folds, None]
            means = self.target_mean[part_folds, 0]
            parts.append(self._convert_outputs(np.array(raw), is_diverged, means))
        return np.concatenate(parts, axis=1)

    def predict(self, rows: Rows) -> Array:
        """Return the weighted mean of the members: (rows, outputs)."""
        mean = self.reduce_members(rows, partial(average_members, self.weights))
        return self.transform.clip_to_bounds(mean)  # rounding can pass a bound

    def predict_moments(self, rows: Rows, weights: Array) -> tuple[Array, Array]:
        """Return `predict`, and the members' variance under the learners' `weights`."""

        def compute_moments(outputs: Array) -> Array:
            mean = average_members(self.weights, outputs)
            return np.array([mean, compute_member_variance(weights, outputs)])

        mean, variance = self.reduce_members(rows, compute_moments)
        return self.transform.clip_to_bounds(mean), variance

    def predict_variance(self, rows: Rows, prediction: Array) -> Array:
        """Return the variance of a new measurement about the rows' `prediction`."""
        return self.calibration.scale_variance(
            _map_chunks(
                lambda chunk: self.processes.predict_measurements(chunk)[1], rows
            ),
            self._compute_imputation_variance(rows),
            self.transform.compute_slope(prediction),
        )

    def predict_fold_variance(self, rows: Rows, prediction: Array) -> Array:
        """Return the same for a single fold, which lacks a share of the labels."""
        folds = np.resize(np.unique(self.folds[self.held_out]), len(rows))
        return self.calibration.scale_variance(
            self.processes.predict_out_of_fold(rows, folds)[1],
            self._compute_imputation_variance(rows),
            self.transform.compute_slope(prediction),
        )

    def compute_half_width(
        self, rows: Rows, prediction: Array, coverage: float
    ) -> Array:
        """Return half of the width of each row's interval, on the learned scale."""
        quantile = self.calibration.compute_quantile(coverage)
        std = np.sqrt(self.predict_variance(rows, prediction))
        centre = self.transform.transform(prediction)
        return np.hypot(
            quantile * std * self.transform.compute_slope(prediction),
            self.calibration.compute_selection_margin(centre, coverage),
        )

    def predict_forecast(self, rows: Rows, coverage: float) -> Forecast:
        """Return predictions and intervals, which are symmetric on the learned scale."""
        prediction, ambiguity = self.predict_moments(rows, self.weights)
        half_width = self.compute_half_width(rows, prediction, coverage)
        centre = self.transform.transform(prediction)
        low = self.transform.invert_transform(centre - half_width)
        high = self.transform.invert_transform(centre + half_width)
        return Forecast(prediction, low, high, ambiguity)

    def compute_ambiguity(self, rows: Rows) -> Array:
        """Return the paper's ambiguity at each row, averaged over standardized outputs."""
        return self._compute_relative_variance(rows, self.weights)

    def compute_disagreement(self, rows: Rows) -> Array:
        """Return the same, but learners with no weight in the prediction count too."""
        return self._compute_relative_variance(rows, self.disagreement_weights)

    def compute_embeddings(self, rows: Rows) -> list[Array]:
        """Return coordinates in the relevant inputs, and in the prediction."""
        outputs = self.predict_members(rows)
        predictions = average_members(self.disagreement_weights, outputs)
        inputs = rows.compute_coordinates() * self._compute_relevance()
        return [inputs, predictions / self.target_units]

    @cached_property
    def _group_index(self) -> GroupIndex:
        return GroupIndex(self.labelled, self.group_columns)

    @cached_property
    def _group_intercepts(self) -> Array:
        """Shape (learners, folds, groups, outputs), on the learned scale."""
        outputs = self.transform.transform(self.predict_uncorrected(self.labelled))
        residuals = self.transform.transform(self.winsorized_targets) - outputs
        residuals[self._is_frozen] = 0
        return estimate_intercepts(residuals, self._group_index.groups)

    @cached_property
    def _is_frozen(self) -> Masks:
        return np.array([learner.is_frozen() for learner in self.learners.values()])

    def _compute_outputs(self, rows: Rows) -> Array:
        raw = np.array([learner.predict(rows) for learner in self.learners.values()])
        return self._convert_outputs(
            raw, self.diverged[..., None, None], self.target_mean
        )

    def _convert_outputs(self, raw: Array, is_diverged: Masks, means: Array) -> Array:
        """Map to the targets' units, and replace unusable outputs by `means`."""
        outputs = self.transform.invert_transform(raw)
        outputs[self._is_frozen] = self.transform.clip_to_bounds(raw[self._is_frozen])
        is_unusable = is_diverged | ~np.isfinite(raw)
        if (is_unusable & ~is_diverged).any():
            warn_about_members("gave values that are not finite for some of these rows")
        if is_unusable.any():
            outputs = np.where(is_unusable, means, outputs)
        return outputs

    def _compute_relative_variance(self, rows: Rows, weights: Array) -> Array:
        variance = self.predict_moments(rows, weights)[1]
        return (variance / np.square(self.target_units)).mean(axis=1)

    def _compute_relevance(self) -> Array:
        """Return a factor for each of `Rows.compute_coordinates`."""
        relevances = [learner.get_relevance() for learner in self.learners.values()]
        known = [values for values in relevances if values is not None]
        if not known:
            return np.ones(1)
        factors = np.sqrt(np.mean(known, axis=(0, 1, 2)))
        return np.append(factors, factors.max())  # novelty counts in full

    def _compute_imputation_variance(self, rows: Rows) -> Array:
        """Return the variance of each prediction as missing inputs take labelled rows' values.

        All members see the same imputed value, however much that input matters.
        """
        variance = np.zeros((len(rows), self.targets.shape[1]))
        is_incomplete = rows.imputed_mask.any(axis=1)
        if is_incomplete.any():
            incomplete, predictions = rows[is_incomplete], []
            # Donors at even ranks of the target span the inputs that matter.
            ranks = np.linspace(0, len(self.labelled) - 1, _DONOR_COUNT).astype(int)
            donors = np.argsort(self.targets[:, 0], kind="stable")[ranks]
            for donor in self.labelled.features[donors]:
                features = np.where(incomplete.imputed_mask, donor, incomplete.features)
                predictions.append(self.predict(replace(incomplete, features=features)))
            variance[is_incomplete] = np.var(predictions, axis=0, ddof=1)
        return variance


def warn_about_members(problem: str) -> None:
    """Warn that some members are replaced by the mean of their training targets."""
    message = (
        f"Some members {problem}; the mean of their training targets replaces them."
    )
    warnings.warn(message, RuntimeWarning, stacklevel=3)


def _map_chunks(function: Callable[[Rows], Array], rows: Rows) -> Array:
    """Apply a function that returns (..., rows, outputs) to each chunk of `rows`."""
    parts = [function(rows[chunk]) for chunk in _iter_chunks(rows)]
    return np.concatenate(parts, axis=-2)


def _iter_chunks(rows: Rows) -> Iterator[slice]:
    for start in range(0, len(rows), _CHUNK_ROW_COUNT):
        yield slice(start, start + _CHUNK_ROW_COUNT)
