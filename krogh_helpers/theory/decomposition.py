"""Ensemble error = mean member error - ambiguity, and what follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._validation import (
    Array,
    as_finite_array,
    as_member_values,
    as_predictions,
    as_targets,
    as_weights,
    iter_sample_chunks,
)


@dataclass(frozen=True)
class Decomposition:
    """The terms of equation 10, ``error = mean_error - ambiguity``.

    Attributes
    ----------
    error
        Mean squared error of the ensemble, computed from its own predictions.
    mean_error, ambiguity
        Weighted means of `member_errors` and `member_ambiguities`.
    member_errors, member_ambiguities
        Each member's mean squared distance from the targets and from the ensemble.
    """

    error: float
    mean_error: float
    ambiguity: float
    member_errors: Array
    member_ambiguities: Array


@dataclass(frozen=True)
class BiasVarianceDiversity:
    """The terms of ``error = bias + variance - diversity``, as means over trials.

    Attributes
    ----------
    error
        Mean squared error of the plain mean of the members.
    bias
        The members' mean squared bias. It absorbs any noise in the targets.
    variance
        The members' mean variance over trials. It does not fall as members are added.
    diversity
        The expected ambiguity.
    ensemble_bias, ensemble_variance
        Squared bias and variance of the ensemble itself; they also sum to `error`.
    """

    error: float
    bias: float
    variance: float
    diversity: float
    ensemble_bias: float
    ensemble_variance: float


def _iter_deviations(
    outputs: Array, weights: Array
) -> Iterator[tuple[slice, Array, Array]]:
    """Yield each chunk's slice, the ensemble's output and the members' deviations."""
    for chunk in iter_sample_chunks(outputs):
        ensemble = np.einsum("m,mso->so", weights, outputs[:, chunk])
        yield chunk, ensemble, outputs[:, chunk] - ensemble


def ambiguity(predictions: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """The weighted variance of the members at each sample (equation 2).

    Parameters
    ----------
    predictions
        Shape (members, samples) or (members, samples, outputs).
    weights
        One for each member, not negative, summing to one. Uniform by default.

    Examples
    --------
    >>> ambiguity([[0.0, 1.0], [2.0, 1.0]])
    array([1., 0.])
    """
    outputs = as_predictions(predictions)
    w = as_weights(weights, predictions)
    result = np.empty(outputs.shape[1])
    for chunk, _, deviations in _iter_deviations(outputs, w):
        result[chunk] = w @ np.einsum("mso,mso->ms", deviations, deviations)
    return result / outputs.shape[2]


def decompose(
    predictions: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None
) -> Decomposition:
    """Split an ensemble's mean squared error as in equation 10.

    `targets` has shape (samples,) or (samples, outputs); the rest is as in `ambiguity`.

    Examples
    --------
    >>> parts = decompose([[0.0], [2.0]], [3.0])
    >>> parts.error, parts.mean_error, parts.ambiguity
    (4.0, 5.0, 1.0)
    """
    outputs = as_predictions(predictions)
    truth = as_targets(targets, predictions)
    w = as_weights(weights, predictions)
    error, errors, ambiguities = 0.0, np.zeros(len(w)), np.zeros(len(w))
    for chunk, ensemble, deviations in _iter_deviations(outputs, w):
        residuals = outputs[:, chunk] - truth[chunk]
        error += np.square(ensemble - truth[chunk]).sum() / truth.size
        errors += np.einsum("mso,mso->m", residuals, residuals) / truth.size
        ambiguities += np.einsum("mso,mso->m", deviations, deviations) / truth.size
    return Decomposition(
        float(error), float(w @ errors), float(w @ ambiguities), errors, ambiguities
    )


def estimate_error(
    member_errors: ArrayLike, predictions: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Equation 10 from members' hold-out errors and predictions on unlabeled inputs.

    This is the paper's raw estimate. It can be negative, and it is too low if the
    weights were fitted to the same errors or the inputs lie away from the labelled
    ones. `EnsembleRegressor.estimate_error` guards against all three.

    Examples
    --------
    >>> estimate_error([9.0, 1.0], [[0.0], [2.0]])
    4.0
    """
    outputs = as_predictions(predictions)
    errors = as_member_values("member_errors", member_errors, predictions)
    w = as_weights(weights, predictions)
    return float(w @ errors - ambiguity(outputs, w).mean())


def bias_variance_diversity(
    predictions: ArrayLike, targets: ArrayLike
) -> BiasVarianceDiversity:
    """Split the expected error of a plain mean over repeated trials.

    Parameters
    ----------
    predictions
        Shape (trials, members, samples), or with a last axis of outputs. A trial is
        a new training set and new initial weights.
    targets
        Shape (samples,) or (samples, outputs).

    Examples
    --------
    >>> parts = bias_variance_diversity([[[0.0], [2.0]], [[4.0], [2.0]]], [1.0])
    >>> parts.error, parts.bias, parts.variance, parts.diversity
    (2.0, 1.0, 2.0, 1.0)
    """
    trials = as_finite_array("predictions", predictions)
    if trials.ndim not in (3, 4) or not trials.size:
        raise ValueError(
            "predictions must have shape (trials, members, samples) or (trials, "
            f"members, samples, outputs), none of them zero; got {trials.shape}"
        )
    by_trial = [decompose(trial, targets) for trial in trials]
    # Over trials, variance is ambiguity and squared bias is the error of the mean.
    by_member = [decompose(member, targets) for member in trials.swapaxes(0, 1)]
    ensemble = decompose(trials.mean(axis=1), targets)
    return BiasVarianceDiversity(
        error=ensemble.mean_error,
        bias=float(np.mean([member.error for member in by_member])),
        variance=float(np.mean([member.ambiguity for member in by_member])),
        diversity=float(np.mean([trial.ambiguity for trial in by_trial])),
        ensemble_bias=ensemble.error,
        ensemble_variance=ensemble.ambiguity,
    )
