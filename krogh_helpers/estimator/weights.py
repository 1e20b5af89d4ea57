"""The weights of the base learners, and means and variances under them.

`outputs` has shape (learners, folds, rows, outputs), and `residuals` has shape
(learners, rows, outputs).
"""

import numpy as np

from .._validation import Array
from ..theory.weights import optimal_weights

TINY = 1e-300  # keeps a perfect fit from dividing by zero
_SHRINKAGE_GROUP_COUNT = 150  # tuned: with this many groups, the shrinkage is one half
_MAX_TILT = 2  # limits the cost where a close fit is a fit to noise


def compute_learner_weights(residuals: Array, group_count: int) -> Array:
    """Return equation 14's solution, shrunk toward weights from the errors alone.

    Every learner is scored on the same rows, so the sampling noise of the rows cancels,
    which it does not between folds. `group_count` is the number of independent rows.
    """
    errors = _compute_errors(residuals)
    exponent = group_count**0.5  # an error's relative uncertainty falls as this grows
    by_error = (errors.min() / errors) ** exponent
    shrinkage = _SHRINKAGE_GROUP_COUNT / (_SHRINKAGE_GROUP_COUNT + group_count)
    optimal = optimal_weights(errors, residuals)
    return (1 - shrinkage) * optimal + shrinkage * by_error / by_error.sum()


def tilt_weights(weights: Array, training_residuals: Array) -> Array:
    """Favor the learners that fit their training rows closely, by a limited factor.

    Held-out series reward smoothness, but a new row of a labelled series needs detail.
    """
    errors = _compute_errors(training_residuals)
    tilted = weights * np.maximum(errors.min() / errors, 1 / _MAX_TILT)
    return tilted / tilted.sum()


def compute_inverse_error_weights(residuals: Array) -> Array:
    """Return weights for measuring disagreement, which need all to be positive."""
    errors = _compute_errors(residuals)
    inverse = errors.min() / errors
    return inverse / inverse.sum()


def average_learners(weights: Array, values: Array) -> Array:
    """Return the weighted mean over the first axis."""
    return np.einsum("k,k...->...", weights, values)


def average_members(weights: Array, outputs: Array) -> Array:
    """Return the mean of all members, of shape (rows, outputs)."""
    return average_learners(weights, outputs).mean(axis=0)


def compute_member_variance(weights: Array, outputs: Array) -> Array:
    """Return the ambiguity of all members (equation 2), of shape (rows, outputs)."""
    deviations = outputs - average_members(weights, outputs)
    return average_members(weights, np.square(deviations))


def _compute_errors(residuals: Array) -> Array:
    return np.square(residuals).mean(axis=(1, 2)) + TINY
