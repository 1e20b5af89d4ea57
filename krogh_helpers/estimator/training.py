"""From rows, base learners and hold-outs to a fitted ensemble."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from .._validation import Array, Indices
from ..members.base import (
    BaseLearner,
    FittedLearner,
    Masks,
    compute_fold_moments,
    replace_zero_std,
)
from ..members.selection import is_builtin
from ..tables.encoder import Rows, sample_indices
from .ensemble import FittedEnsemble, warn_about_members
from .outliers import winsorize_outliers
from .runtime import make_progress_bar
from .transform import TargetTransform, is_logarithm_better
from .weights import (
    average_learners,
    compute_inverse_error_weights,
    compute_learner_weights,
    tilt_weights,
)

_TRAINING_SAMPLE_COUNT = 512  # training rows on which members are checked
_DIVERGENCE_Z_SCORE = 1e4  # far beyond any poor fit
_USELESS_ERROR_RATIO = 0.98  # to the error of the mean; under 1 to allow for noise


@dataclass(frozen=True)
class TrainingSet:
    """Labelled rows, with `y` of shape (rows, outputs) and `held_out` (folds, rows).

    A `trusted` label is never winsorized.
    """

    rows: Rows
    y: Array
    trusted: Masks
    groups: Indices
    held_out: Masks


def train_ensemble(
    learners: dict[str, BaseLearner],
    data: TrainingSet,
    transforms: list[TargetTransform],
    is_uniform: bool,
    rng: np.random.Generator,
) -> FittedEnsemble:
    """Train with the one transform, or with the better of a linear and a logarithmic one."""
    ensembles = [_train_members(learners, data, t, rng) for t in transforms]
    first, *others = (_fit_weights(learners, e, data, is_uniform) for e in ensembles)
    for other in others:
        # A label that is an outlier on both scales would dominate their residuals.
        is_inlier = (first.winsorized_targets == data.y) | (
            other.winsorized_targets == data.y
        )
        compared = is_inlier.all(axis=1) & (first.folds >= 0)
        residuals = ((e.oof_predictions - data.y)[compared] for e in (first, other))
        if is_logarithm_better(other.transform, *residuals):
            return other
    return first


def allow_for_continued_series(ensemble: FittedEnsemble) -> FittedEnsemble:
    """Adjust weights that were fitted for new series, if new rows may continue old ones."""
    sample = sample_indices(len(ensemble.labelled), _TRAINING_SAMPLE_COUNT)
    outputs = ensemble.predict_members(ensemble.labelled[sample]).mean(axis=1)
    residuals = (outputs - ensemble.winsorized_targets[sample]) / ensemble.target_units
    return replace(ensemble, weights=tilt_weights(ensemble.weights, residuals))


def _train_members(
    learners: dict[str, BaseLearner],
    data: TrainingSet,
    transform: TargetTransform,
    rng: np.random.Generator,
) -> FittedEnsemble:
    """Return an ensemble with uniform weights and no out-of-fold predictions."""
    rows, held_out = data.rows, data.held_out
    x, typed = rows.compress_features().astype(float), transform.transform(data.y)
    y = np.column_stack(
        [winsorize_outliers(x, column, data.trusted) for column in typed.T]
    )
    winsorized = np.where(y == typed, data.y, transform.invert_transform(y))
    fitted = _fit_learners(learners, rows, y, held_out, rng)
    diverged = _find_diverged_members(fitted, rows, y, held_out)
    needs_table = any(learner.needs_table() for learner in fitted.values())
    uniform = np.full(len(learners), 1 / len(learners))
    return FittedEnsemble(
        fitted,
        transform,
        *compute_fold_moments(winsorized, held_out),
        diverged=diverged,
        weights=uniform,
        disagreement_weights=uniform,
        labelled=rows if needs_table else rows.drop_table(),
        folds=np.where(held_out.any(axis=0), held_out.argmax(axis=0), -1),
        groups=data.groups,
        targets=data.y,
        winsorized_targets=winsorized,
        oof_predictions=np.full_like(y, np.nan),
    )


def _fit_learners(
    learners: dict[str, BaseLearner],
    rows: Rows,
    y: Array,
    held_out: Masks,
    rng: np.random.Generator,
) -> dict[str, FittedLearner]:
    with make_progress_bar(len(rows)) as bar, ThreadPoolExecutor(1) as background:

        def fit_learner(name: str, rng: np.random.Generator) -> FittedLearner:
            return learners[name].fit(
                rows, y, held_out, rng, lambda share: bar.update(share / len(learners))
            )

        futures = {
            name: background.submit(fit_learner, name, rng.spawn(1)[0])
            for name, learner in learners.items()
            if learner.in_background
        }
        return {
            name: futures[name].result() if name in futures else fit_learner(name, rng)
            for name in learners
        }


def _find_diverged_members(
    learners: dict[str, FittedLearner], rows: Rows, y: Array, held_out: Masks
) -> Masks:
    """Return (learners, folds): absurd outputs on training rows. It warns about any."""
    mean, std = compute_fold_moments(y, held_out)
    limit = _DIVERGENCE_Z_SCORE * np.where(std > 0, std, replace_zero_std(np.abs(mean)))
    sample, is_skipped = (
        rows[:_TRAINING_SAMPLE_COUNT],
        held_out[:, :_TRAINING_SAMPLE_COUNT],
    )
    diverged = np.zeros((len(learners), len(held_out)), bool)
    for index, learner in enumerate(learners.values()):
        if not learner.is_frozen():
            is_plausible = np.abs(learner.predict(sample) - mean) <= limit
            diverged[index] = ~(is_plausible | is_skipped[..., None]).all(axis=(1, 2))
    if diverged.any():
        names = [
            name for name, row in zip(learners, diverged, strict=True) if row.any()
        ]
        warn_about_members(
            f"diverged ({diverged.sum()} of {diverged.size}, in {names})"
        )
    return diverged


def _fit_weights(
    learners: dict[str, BaseLearner],
    ensemble: FittedEnsemble,
    data: TrainingSet,
    is_uniform: bool,
) -> FittedEnsemble:
    """Weight the learners by their out-of-fold residuals, and record the predictions."""
    indices = ensemble.held_out
    folds, y = ensemble.folds[indices], ensemble.winsorized_targets[indices]
    by_learner = ensemble.predict_out_of_fold(ensemble.labelled[indices], folds)
    units = replace_zero_std(ensemble.winsorized_targets.std(axis=0))
    residuals = (by_learner - y) / units
    _warn_if_useless(learners, residuals, (ensemble.target_mean[folds, 0] - y) / units)

    def compute_weights(mask: Masks) -> Array:
        if is_uniform or not mask.any():
            return ensemble.weights
        group_count = len(np.unique(data.groups[indices[mask]]))
        return compute_learner_weights(residuals[:, mask], group_count)

    predictions = ensemble.oof_predictions.copy()
    for fold in np.unique(folds):
        weights = compute_weights(~data.held_out[fold, indices])
        in_fold = folds == fold
        predictions[indices[in_fold]] = average_learners(
            weights, by_learner[:, in_fold]
        )
    return replace(
        ensemble,
        weights=compute_weights(np.ones(len(indices), bool)),
        disagreement_weights=compute_inverse_error_weights(residuals),
        oof_predictions=predictions,
    )


def _warn_if_useless(
    learners: dict[str, BaseLearner], residuals: Array, mean_residuals: Array
) -> None:
    baseline = np.square(mean_residuals).mean() or np.inf
    ratios = np.square(residuals).mean(axis=(1, 2)) / baseline
    for (name, learner), ratio in zip(learners.items(), ratios, strict=True):
        if ratio >= _USELESS_ERROR_RATIO and not is_builtin(learner):
            warnings.warn(
                f"The base learner {name!r} is no better than predicting the mean: its "
                f"hold-out error is {ratio:.3g} times that.",
                RuntimeWarning,
                stacklevel=2,
            )
