"""Sollich and Krogh's (1996) exact errors for an ensemble of ridge regressions.

The result holds in the limit of many inputs, d. Inputs are independent normal with
variance 1/d, and the target is linear with squared weight norm d, so its variance is
one. Errors are measured against the noise-free target.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array, as_finite_array


class RidgeErrors(NamedTuple):
    """The terms of equation 10, each with the shape of `holdout_share`."""

    error: Array
    mean_error: Array
    ambiguity: Array


def _compute_response(alpha: Array | float, weight_decay: float) -> Array:
    """Return G(α, λ), the mean eigenvalue of (XᵀX + λI)⁻¹ with α examples per input."""
    offset = 1 - alpha - weight_decay
    return (offset + np.sqrt(offset**2 + 4 * weight_decay)) / (2 * weight_decay)


def _check_model(weight_decay: float, noise_variance: float, alpha: float) -> None:
    for name, value in (("weight_decay", weight_decay), ("alpha", alpha)):
        if not 0 < value < np.inf:
            raise ValueError(f"{name} must be positive and finite; got {value!r}")
    if not 0 <= noise_variance < np.inf:
        raise ValueError(
            f"noise_variance must be finite and >= 0; got {noise_variance}"
        )


def compute_ridge_errors(
    holdout_share: ArrayLike,
    weight_decay: float,
    noise_variance: float,
    alpha: float = 1.0,
    n_members: float = np.inf,
) -> RidgeErrors:
    """Return the errors of `n_members` ridge regressions with uniform weights.

    There are `alpha` examples per input, and each member independently holds out a
    random share c of them. With ρ = λ G((1 − c)α, λ), the mean product of two members'
    residuals is (ρ² + σ²q) / (1 − q). Here q = (1 − ρ)² / α for different members, and
    (1 − ρ)² / ((1 − c)α) for a member with itself.

    Examples
    --------
    >>> compute_ridge_errors([0, 0.27, 0.6], 0.05, 0.2, n_members=10).error.round(3)
    array([0.467, 0.378, 0.513])
    """
    _check_model(weight_decay, noise_variance, alpha)
    share = as_finite_array("holdout_share", holdout_share)
    if ((share < 0) | (share >= 1)).any():
        raise ValueError(f"holdout_share must be in [0, 1); got {holdout_share!r}")
    if not n_members >= 1:
        raise ValueError(f"n_members must be at least 1; got {n_members!r}")
    member_alpha = (1 - share) * alpha
    rho = weight_decay * _compute_response(member_alpha, weight_decay)
    mean_error, cross_term = (
        (rho**2 + noise_variance * q) / (1 - q)
        for q in ((1 - rho) ** 2 / member_alpha, (1 - rho) ** 2 / alpha)
    )
    ambiguity = (1 - 1 / n_members) * (mean_error - cross_term)
    return RidgeErrors(mean_error - ambiguity, mean_error, ambiguity)


def compute_best_ridge_share(
    weight_decay: float, noise_variance: float, alpha: float = 1.0
) -> float:
    """Return the hold-out share that minimizes an infinite ensemble's error.

    It is c = (1 − λ/σ²) / (1 + G(α, σ²)) if λ < σ², and zero otherwise.

    Examples
    --------
    >>> round(compute_best_ridge_share(0.05, 0.2), 2)
    0.27
    """
    _check_model(weight_decay, noise_variance, alpha)
    if weight_decay >= noise_variance:
        return 0.0
    response = _compute_response(alpha, noise_variance)
    return float((1 - weight_decay / noise_variance) / (1 + response))
