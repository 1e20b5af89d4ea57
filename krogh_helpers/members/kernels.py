"""The covariance function of the Gaussian process, and its hyperparameters.

With inverse length scales l and d features, the covariance of two rows is

    signal_variance × correlation(|l (x − x')|²) + linear_variance × x·x'/d + constant

and a label adds `noise_variance`. The process is written out here because
scikit-learn's is over twenty times slower at the same error.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, optimize

from .._validation import Array
from ..theory.queries import compute_squared_distances

MAX_TUNING_ROW_COUNT = 250  # the cost of the optimization grows as the cube of this
JITTER = 1e-7  # keeps the covariance positive definite in double precision
_LOG_LENGTH_BOUNDS = (-9, 3)
_LOG_VARIANCE_BOUNDS = [(-9, 8), (-12, 6), (-14, 2)]  # signal, linear and noise


class Kernel(NamedTuple):
    """A correlation function, and log-normal priors for the hyperparameters.

    Attributes
    ----------
    is_matern
        Matérn 5/2 if true, and else RBF.
    length_std
        The prior standard deviation of the log length scales about their mean.
    constant
        The variance of the constant term.
    log_inverse_length, length_variance
        The prior mean and variance of the mean log inverse length, for one feature.
    log_noise, amplitude_variance
        The prior mean of the log noise variance, and the prior variance of it and of the
        log signal and linear variances.
    """

    is_matern: bool
    length_std: float
    constant: float = 0.1
    log_inverse_length: float = -0.5
    length_variance: float = 4.0
    log_noise: float = -2.5
    amplitude_variance: float = 9.0

    def compute_prior_mean(self, feature_count: int) -> Array:
        """Return it in the order of `Hyperparameters.from_logs`."""
        log_inverse_length = self.log_inverse_length - 0.5 * np.log(feature_count)
        log_variances = [0, -1, self.log_noise]
        return np.append(np.full(feature_count, log_inverse_length), log_variances)


# Tuned. The two differ in how readily they ignore an input.
RBF = Kernel(is_matern=False, length_std=1.5)
MATERN = Kernel(is_matern=True, length_std=0.7)


class Hyperparameters(NamedTuple):
    """An inverse length scale for each feature, and three variances."""

    inverse_lengths: Array
    signal_variance: float
    linear_variance: float
    noise_variance: float

    @classmethod
    def from_logs(cls, logs: Array) -> Self:
        """Convert the optimizer's vector, which has the logarithms in the same order."""
        return cls(np.exp(logs[:-3]), *np.exp(logs[-3:]))


def compute_correlation(squared_distances: Array, is_matern: bool) -> Array:
    """Return exp(−d²/2), or (1 + r + r²/3) exp(−r) with r = √5 d for Matérn 5/2."""
    if not is_matern:
        return np.exp(-0.5 * squared_distances)
    radius = np.sqrt(5 * np.abs(squared_distances))
    return (1 + radius + (5 / 3) * squared_distances) * np.exp(-radius)


def _compute_correlation_slope(squared_distances: Array, is_matern: bool) -> Array:
    """Return −2 times the derivative of the correlation by the squared distance."""
    if not is_matern:
        return compute_correlation(squared_distances, is_matern)
    radius = np.sqrt(5 * np.abs(squared_distances))
    return (5 / 3) * (1 + radius) * np.exp(-radius)


def compute_covariance_terms(
    squared_distances: Array,
    products: Array,
    hyperparameters: Hyperparameters,
    kernel: Kernel,
) -> tuple[Array, Array]:
    """Return the signal and the linear term, from scaled distances and inner products."""
    correlation = compute_correlation(squared_distances, kernel.is_matern)
    feature_count = len(hyperparameters.inverse_lengths)
    slope_variance = hyperparameters.linear_variance / feature_count
    return hyperparameters.signal_variance * correlation, slope_variance * products


def compute_cholesky(covariance: Array, hyperparameters: Hyperparameters) -> Array:
    """Add the noise to `covariance` in place, and return its lower Cholesky factor."""
    covariance.flat[:: len(covariance) + 1] += hyperparameters.noise_variance + JITTER
    return linalg.cholesky(covariance, lower=True, check_finite=False)


def _compute_loss(
    logs: Array, x: Array, y: Array, kernel: Kernel
) -> tuple[float, Array]:
    """Return the negative log posterior of the hyperparameters, and its gradient."""
    hyperparameters = Hyperparameters.from_logs(logs)
    scaled = x * hyperparameters.inverse_lengths
    distances = compute_squared_distances(scaled, scaled)
    signal, linear = compute_covariance_terms(
        distances, x @ x.T, hyperparameters, kernel
    )
    cholesky = compute_cholesky(signal + linear + kernel.constant, hyperparameters)
    precision = linalg.lapack.dpotri(cholesky, lower=True)[0]
    precision += np.tril(precision, -1).T
    coefficients = precision @ y
    loss = 0.5 * y @ coefficients + np.log(cholesky.diagonal()).sum()

    # The derivative of the loss by the covariance matrix is half of `sensitivity`.
    sensitivity = precision - np.outer(coefficients, coefficients)
    slope = _compute_correlation_slope(distances, kernel.is_matern)
    weighted = sensitivity * slope * hyperparameters.signal_variance
    cross_term = ((weighted @ scaled) * scaled).sum(axis=0)
    length_gradient = cross_term - weighted.sum(axis=1) @ scaled**2
    variance_gradient = [
        0.5 * np.vdot(sensitivity, signal),
        0.5 * np.vdot(sensitivity, linear),
        0.5 * sensitivity.trace() * hyperparameters.noise_variance,
    ]
    penalty, penalty_gradient = _compute_prior_penalty(logs, kernel)
    gradient = np.append(length_gradient, variance_gradient) + penalty_gradient
    return loss + penalty, gradient


def _compute_prior_penalty(logs: Array, kernel: Kernel) -> tuple[float, Array]:
    """Return the negative log prior, and its gradient."""
    feature_count = len(logs) - 3
    offsets = logs - kernel.compute_prior_mean(feature_count)
    lengths, variances = offsets[:-3], offsets[-3:]
    shared = lengths.mean() / kernel.length_variance / feature_count
    by_length = (lengths - lengths.mean()) / kernel.length_std**2 + shared
    gradient = np.append(by_length, variances / kernel.amplitude_variance)
    return float(0.5 * offsets @ gradient), gradient


def optimize_hyperparameters(
    x: Array, y: Array, kernel: Kernel, rng: np.random.Generator
) -> Hyperparameters:
    """Return the maximum a posteriori estimate, for standardized `x` and `y`."""
    # Exact duplicates of a row would pass for proof that there is no noise.
    _, distinct = np.unique(np.column_stack([x, y]), axis=0, return_index=True)
    subset = rng.permutation(distinct)[:MAX_TUNING_ROW_COUNT]
    result = optimize.minimize(
        _compute_loss,
        kernel.compute_prior_mean(x.shape[1]),
        args=(x[subset], y[subset], kernel),
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_LENGTH_BOUNDS] * x.shape[1] + _LOG_VARIANCE_BOUNDS,
        options={"maxiter": 40, "ftol": 1e-4},
    )
    return Hyperparameters.from_logs(result.x)
