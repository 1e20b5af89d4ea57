"""The covariance functions of the Gaussian process, and their hyperparameters.

With d features, warped and scaled to u, the covariance of two rows is

    signal_variance × correlation(u, u') + linear_variance × x·x'/d + constant

and a label adds `noise_variance`. The process is written out here because
scikit-learn's is over twenty times slower, and has neither the ANOVA kernel nor warps.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg, special

from .._validation import Array
from ..theory.queries import compute_squared_distances

type Family = Literal["rbf", "matern", "anova"]

JITTER = 1e-12  # of the prior variance; it keeps the covariance positive definite
_MAX_WARP_EXPONENT = 4.0


class Kernel(NamedTuple):
    """A family of correlation functions, and normal priors for the hyperparameters.

    Attributes
    ----------
    length_std
        The prior standard deviation of the log length scales about their mean.
    constant
        The variance of the constant term.
    log_inverse_length, mean_length_std
        The prior of the mean log inverse length, for one feature.
    log_noise, amplitude_std
        The prior mean of the log noise variance, and the prior standard deviation of it
        and of the log signal and linear variances.
    input_warp_std, target_warp_std
        The prior standard deviations of the curvatures. Zero turns a warp off.
    """

    family: Family
    length_std: float
    constant: float = 0.1
    log_inverse_length: float = -0.5
    mean_length_std: float = 2.0
    log_noise: float = -2.5
    amplitude_std: float = 7.0
    input_warp_std: float = 0.3
    target_warp_std: float = 0.3

    def drop_warps(self) -> Kernel:
        """Return the stationary kernel of the same family."""
        return self._replace(input_warp_std=0.0, target_warp_std=0.0)


# Tuned. The wide priors of the amplitudes let a process interpolate exact labels.
# RBF has no target warp, in which it could settle before it finds an exact polynomial.
RBF = Kernel(
    "rbf", length_std=1.5, log_inverse_length=0.0, log_noise=-7.0, target_warp_std=0.0
)
MATERN = Kernel("matern", length_std=0.7, amplitude_std=3.0, input_warp_std=0.2)
ANOVA = Kernel(
    "anova", length_std=0.5, log_inverse_length=0.4, mean_length_std=1.0, log_noise=-6.0
)


class Hyperparameters(NamedTuple):
    """The first three have an entry for each feature; only ANOVA uses `shares`."""

    inverse_lengths: Array
    input_curvatures: Array
    shares: Array
    signal_variance: float
    linear_variance: float
    noise_variance: float
    target_curvature: float

    @property
    def jitter(self) -> float:
        """The least variance that a row has of its own."""
        return JITTER * (self.signal_variance + self.linear_variance + 1)


def warp_inputs(x: Array, inverse_lengths: Array, curvatures: Array) -> Array:
    """Return l (exp(c x) − 1) / c, which lets a length scale vary along its input."""
    if not curvatures.any():
        return inverse_lengths * x
    return inverse_lengths * x * special.exprel(curvatures * x)


def warp_targets(y: Array, curvature: float) -> Array:
    """Return log(1 + c y) / c. For c = std / mean, that is the target's logarithm."""
    return np.log1p(curvature * y) / curvature if curvature else y


def invert_target_warp(values: Array, curvature: Array | float) -> Array:
    """Undo `warp_targets`. The growth is capped, so that extrapolation cannot explode."""
    return values * special.exprel(np.minimum(curvature * values, _MAX_WARP_EXPONENT))


def compute_correlation(
    family: Family,
    a: Array,
    b: Array,
    shares: Array,
    extra_distances: Array | None = None,
) -> Array:
    """Return the correlations of warped rows, after adding to their squared distances.

    They are exp(−d²/2) for RBF, (1 + r + r²/3) exp(−r) with r = √5 d for Matérn 5/2, and
    for ANOVA the product over features of 1 − share + share × exp(−d²/2).
    """
    if family == "anova":
        factors = compute_feature_terms(a, b, shares)
        factors += 1 - shares[:, None, None]
        decay = 1.0 if extra_distances is None else np.exp(-0.5 * extra_distances)
        return factors.prod(axis=0) * decay
    distances = np.abs(compute_squared_distances(a, b))
    if extra_distances is not None:
        distances += extra_distances
    if family == "rbf":
        return np.exp(-0.5 * distances)
    radius = np.sqrt(5 * distances)
    return (1 + radius + (5 / 3) * distances) * np.exp(-radius)


def compute_feature_terms(a: Array, b: Array, shares: Array) -> Array:
    """Return share × exp(−d²/2) along each feature: (features, rows of a, rows of b)."""
    a, b = a.T, b.T
    left = np.stack([a, np.log(shares[:, None]) - 0.5 * a**2, np.ones_like(a)], axis=2)
    exponents = left @ np.stack([b, np.ones_like(b), -0.5 * b**2], axis=1)
    return np.exp(exponents, out=exponents)


def compute_cholesky(covariance: Array, hyperparameters: Hyperparameters) -> Array:
    """Add the noise to `covariance` in place, and return its lower Cholesky factor."""
    noise = hyperparameters.noise_variance + hyperparameters.jitter
    covariance.flat[:: len(covariance) + 1] += noise
    return linalg.cholesky(covariance, lower=True, check_finite=False)
