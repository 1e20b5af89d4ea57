"""The maximum a posteriori hyperparameters of a Gaussian process.

Damped Newton steps use the average information, ½ (∂K α)ᵀ K⁻¹ (∂K α) with α = K⁻¹y, as
the Hessian. It costs no more than the gradient, and about ten steps converge.
"""

from contextlib import suppress
from functools import lru_cache

import numpy as np
from scipy import linalg, sparse, special

from .._validation import Array
from ..theory.queries import compute_squared_distances
from .kernels import (
    JITTER,
    Hyperparameters,
    Kernel,
    compute_cholesky,
    compute_correlation,
    compute_feature_terms,
    warp_inputs,
    warp_targets,
)

MAX_TUNING_ROW_COUNT = 200  # the cost of the optimization grows as the cube of this
_MAX_EVALUATION_COUNT = 40
_MAX_DENSE_FEATURE_COUNT = 40  # up to here, a sparse product is mostly overhead
_TOLERANCE, _MAX_STEP = 0.05, 2.0  # of the loss, and of any one parameter
_LOGIT_SHARE_PRIOR = -1.5, 2.5, 2.0  # tuned: the mean, and a share's own and common std
_MIN_WARP_ARGUMENT = 0.02  # the likelihood has a pole where a label's 1 + c y is zero


def optimize_hyperparameters(
    x: Array, y: Array, kernel: Kernel, rng: np.random.Generator
) -> Hyperparameters:
    """Return the maximum a posteriori estimate, for standardized `x` and `y`."""
    # Exact duplicates of a row would pass for proof that there is no noise.
    _, distinct = np.unique(np.column_stack([x, y]), axis=0, return_index=True)
    subset = rng.permutation(distinct)[:MAX_TUNING_ROW_COUNT]
    extremes = np.array([max(y.max(), 1), min(y.min(), -1)])
    data = x[subset], y[subset], kernel, (_MIN_WARP_ARGUMENT - 1) / extremes
    basis = _make_prior(kernel, x.shape[1])[1]
    best, damping = _Objective(np.zeros(basis.shape[1]), *data), 1.0
    gradient, factor = best.compute_derivatives()
    for _ in range(_MAX_EVALUATION_COUNT):
        step = -_solve_damped(factor, 1 + damping, gradient)
        step /= max(1, np.abs(basis @ step).max() / _MAX_STEP)
        gain = -np.inf
        with suppress(linalg.LinAlgError):
            trial = _Objective(best.z + step, *data)
            gain = best.loss - trial.loss
        if not gain >= 0:
            damping = 4 * damping + 3
            continue
        best = trial
        if gain < _TOLERANCE:
            break
        curvature = np.square(factor @ step).sum() + step @ step
        agreement = gain / -(gradient @ step + 0.5 * curvature)
        if agreement > 0.5:
            damping /= 3
        elif agreement < 0.25:
            damping = 2 * damping + 1
        gradient, factor = best.compute_derivatives()
    return best.hyperparameters


def _solve_damped(factor: Array, diagonal: float, gradient: Array) -> Array:
    """Solve (FᵀF + diagonal × I) s = gradient, in the smaller dimension of F."""
    if factor.shape[1] <= len(factor):
        hessian = factor.T @ factor + diagonal * np.eye(len(gradient))
        return np.linalg.solve(hessian, gradient)
    correction = factor.T @ _solve_damped(factor.T, diagonal, factor @ gradient)
    return (gradient - correction) / diagonal


@lru_cache(maxsize=16)
def _make_prior(
    kernel: Kernel, feature_count: int
) -> tuple[Array, Array | sparse.csr_array]:
    """Return `mean` and `basis`, for parameters mean + basis @ z with standard normal z.

    The parameters are in the order of `Hyperparameters`, as logarithms or logits.
    """
    log_inverse_length = kernel.log_inverse_length - 0.5 * np.log(feature_count)
    by_feature = [
        (log_inverse_length, kernel.length_std, kernel.mean_length_std),
        (0, kernel.input_warp_std, 0),
        _LOGIT_SHARE_PRIOR if kernel.family == "anova" else (0, 0, 0),
    ]
    identity, ones = sparse.eye_array(feature_count), np.ones((feature_count, 1))
    blocks = [sparse.hstack([s * identity, t * ones]) for _, s, t in by_feature]
    blocks.append(np.diag([*[kernel.amplitude_std] * 3, kernel.target_warp_std]))
    basis = sparse.csr_array(sparse.block_diag(blocks))
    means = np.repeat([mean for mean, *_ in by_feature], feature_count)
    basis = basis[:, basis.sum(axis=0) > 0]
    if feature_count <= _MAX_DENSE_FEATURE_COUNT:
        basis = basis.toarray()
    return np.append(means, [0, -1, kernel.log_noise, 0]), basis


class _Objective:
    """The negative log posterior at `z`. `limits` bound the target's curvature."""

    def __init__(
        self, z: Array, x: Array, y: Array, kernel: Kernel, limits: Array
    ) -> None:
        self.z, self.x, self.y, self.family = z, x, y, kernel.family
        mean, self.basis = _make_prior(kernel, x.shape[1])
        parameters = mean + self.basis @ z
        log_lengths, curvatures, logits = parameters[:-4].reshape(3, -1)
        limit = limits[int(parameters[-1] > 0)]
        saturation = np.tanh(parameters[-1] / limit)
        self.curvature_slope = 1 - saturation**2
        signal, linear, noise = np.exp(parameters[-4:-1])
        shares = special.expit(logits)
        self.hyperparameters = tuned = Hyperparameters(
            np.exp(log_lengths),
            curvatures,
            shares,
            signal,
            linear,
            noise,
            limit * saturation,
        )

        self.u = warp_inputs(x, tuned.inverse_lengths, curvatures)
        if self.family == "anova":
            self.terms = compute_feature_terms(self.u, self.u, shares)
            self.factors = self.terms + (1 - shares[:, None, None])
            self.signal = signal * self.factors.prod(axis=0)
        else:
            correlation = compute_correlation(self.family, self.u, self.u, shares)
            self.signal = signal * correlation
        self.linear = (linear / x.shape[1] * x) @ x.T
        covariance = self.signal + self.linear + kernel.constant
        self.cholesky = compute_cholesky(covariance, tuned)
        self.warped = warp_targets(y, tuned.target_curvature)
        self.alpha = linalg.lapack.dpotrs(self.cholesky, self.warped, lower=True)[0]
        self.loss = (
            0.5 * (self.warped @ self.alpha + z @ z)
            + np.log(self.cholesky.diagonal()).sum()
            + np.log1p(tuned.target_curvature * y).sum()  # the warp's Jacobian
        )

    def compute_derivatives(self) -> tuple[Array, Array]:
        """Return the gradient by `z`, and F such that the information is FᵀF."""
        tuned, alpha = self.hyperparameters, self.alpha
        whitening = linalg.lapack.dtrtri(self.cholesky, lower=True)[0]
        # The derivative of the loss by the covariance matrix is half of `sensitivity`.
        sensitivity = whitening.T @ whitening - np.outer(alpha, alpha)
        gradients, directions = self._differentiate_features(sensitivity)
        for matrix, diagonal in [
            (self.signal, JITTER * tuned.signal_variance),
            (self.linear, JITTER * tuned.linear_variance),
        ]:
            trace = np.vdot(sensitivity, matrix) + diagonal * sensitivity.trace()
            gradients.append(0.5 * trace)
            directions.append(matrix @ alpha + diagonal * alpha)
        gradients.append(0.5 * tuned.noise_variance * sensitivity.trace())
        directions.append(tuned.noise_variance * alpha)

        curvature = tuned.target_curvature
        jacobian_slopes = self.y / (1 + curvature * self.y)
        slopes = -0.5 * self.y**2
        if abs(curvature) > 1e-6:
            slopes = (jacobian_slopes - self.warped) / curvature
        gradients.append(
            self.curvature_slope * (alpha @ slopes + jacobian_slopes.sum())
        )
        directions.append(-np.sqrt(2) * self.curvature_slope * slopes)

        stacked = np.vstack([np.hstack(gradients), np.column_stack(directions)])
        by_z = stacked @ self.basis
        return by_z[0] + self.z, whitening @ by_z[1:] / np.sqrt(2)

    def _differentiate_features(
        self, sensitivity: Array
    ) -> tuple[list[Array], list[Array]]:
        """Return the gradients and ∂K α for the lengths, the curvatures and the shares.

        If a parameter moves a feature's u by v, it moves K by −W (u − u')(v − v'), where
        W is that feature's matrix from `_compute_slopes`.
        """
        tuned, u, alpha = self.hyperparameters, self.u, self.alpha[:, None]
        exponents = tuned.input_curvatures * self.x
        exponents = np.where(np.abs(exponents) < 1e-6, 1e-6, exponents)
        v = (np.exp(exponents) - special.exprel(exponents)) / exponents
        v *= tuned.inverse_lengths * self.x**2
        slopes, ones = self._compute_slopes(), np.ones_like(u)
        w, w_u, w_v, w_uu, w_uv = _multiply_by_feature(
            slopes, alpha * np.array([ones, u, v, u * u, u * v])
        )
        totals, moments = _multiply_by_feature(
            slopes * sensitivity, np.array([ones, u])
        )
        by_coordinate = moments - totals * u
        by_share = totals.sum(0) - tuned.shares * np.vdot(sensitivity, self.signal)
        gradients = [
            (by_coordinate * u).sum(0),
            (by_coordinate * v).sum(0),
            by_share / 2,
        ]
        directions = [
            2 * u * w_u - u * u * w - w_uu,
            u * w_v + v * w_u - u * v * w - w_uv,
            w - tuned.shares * (self.signal @ alpha),
        ]
        return gradients, directions

    def _compute_slopes(self) -> Array:
        """Return −2 ∂K/∂d²: for each feature under ANOVA, and else one matrix for all."""
        if self.family == "anova":
            return self.terms / self.factors * self.signal
        if self.family == "rbf":
            return self.signal
        radius = np.sqrt(5 * np.abs(compute_squared_distances(self.u, self.u)))
        return self.signal * (5 + 5 * radius) / (3 + radius * (3 + radius))


def _multiply_by_feature(matrices: Array, columns: Array) -> Array:
    """Multiply `columns`, (count, rows, features), by one matrix or by one per feature."""
    return matrices @ columns if matrices.ndim == 2 else (matrices @ columns.T).T
