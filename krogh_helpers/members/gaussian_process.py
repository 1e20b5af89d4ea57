"""The posterior of a Gaussian process. Members, intervals and the search all use it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .._validation import Array
from ..networks.blocks import run_for_each
from .kernels import (
    Family,
    Hyperparameters,
    Kernel,
    compute_cholesky,
    compute_correlation,
    invert_target_warp,
    warp_inputs,
    warp_targets,
)
from .likelihood import optimize_hyperparameters

MAX_ROW_COUNT = 500  # tuned: beyond this the networks catch up, at far less cost
_CHUNK_CELL_COUNT = 30_000  # covariances computed at once, to stay in the CPU's cache


def split_into_chunks(row_count: int, known: Array, family: Family) -> list[slice]:
    """Return slices of the rows whose covariances with the `known` rows fit in the cache."""
    cell_count = known.size // 2 if family == "anova" else len(known)
    size = _CHUNK_CELL_COUNT // cell_count + 1
    return [slice(start, start + size) for start in range(0, row_count, size)]


@dataclass(frozen=True)
class GaussianProcess:
    """A process conditioned on features `x` (rows, features) and labels `y` (rows,).

    `y` is standardized, and `target_mean` and `target_std` undo that in predictions.
    A *novel* value is one that no feature expresses, such as an unseen category. It acts
    as one more feature, which is zero in all of `x`.
    """

    kernel: Kernel
    hyperparameters: Hyperparameters
    x: Array
    y: Array
    target_mean: float = 0.0
    target_std: float = 1.0

    @classmethod
    def fit(cls, x: Array, y: Array, kernel: Kernel) -> Self:
        """Standardize `y` and optimize the hyperparameters. The result is deterministic."""
        mean, std = y.mean(), y.std() or 1.0
        y = (y - mean) / std
        rng = np.random.default_rng(0)
        return cls(kernel, optimize_hyperparameters(x, y, kernel, rng), x, y, mean, std)

    def select_rows(self, mask: NDArray[np.bool_]) -> Self:
        """Condition on only these of the rows, with the same hyperparameters."""
        return replace(self, x=self.x[mask], y=self.y[mask])

    @cached_property
    def coefficients(self) -> Array:
        """K⁻¹y, where K is the covariance of the warped labels y."""
        return linalg.cho_solve((self._cholesky, True), self._warped_labels)

    def predict_marginal(
        self, x: Array, novel_counts: Array | float = 0.0, with_noise: bool = False
    ) -> tuple[Array, Array]:
        """Return the mean and the variance at each row of `x`."""
        novel_counts = np.broadcast_to(novel_counts, len(x))
        mean, explained = np.empty((2, len(x)))
        coefficients, whitening = self.coefficients, self._whitening.T

        def predict_chunk(chunk: slice) -> None:
            cross = self._compute_cross_covariance(x[chunk], novel_counts[chunk])
            whitened = cross @ whitening
            mean[chunk] = cross @ coefficients
            explained[chunk] = np.einsum("ij,ij->i", whitened, whitened)

        chunks = split_into_chunks(len(x), self.x, self.kernel.family)
        run_for_each(predict_chunk, chunks, threads=len(chunks) > 20)
        tuned, norms = self.hyperparameters, np.einsum("ij,ij->i", x, x) + novel_counts
        prior = tuned.signal_variance + self._compute_trend(norms)
        variance = np.abs(prior - explained) + tuned.jitter
        mean, slope = self._invert_warp(mean)
        return mean, slope**2 * (variance + with_noise * tuned.noise_variance)

    def predict_joint(
        self, x: Array, shared_counts: Array, with_noise: bool = False
    ) -> tuple[Array, Array]:
        """Return the means and the covariance matrix of the rows of `x`.

        `shared_counts`, of shape (rows, rows), counts the novel values that two rows share.
        """
        novel_counts = shared_counts.diagonal()
        differing_counts = novel_counts[:, None] + novel_counts - 2 * shared_counts
        cross = self._compute_cross_covariance(x, novel_counts)
        whitened, tuned = cross @ self._whitening.T, self.hyperparameters
        covariance = self._compute_signal(x, x, differing_counts)
        covariance += self._compute_trend(x @ x.T + shared_counts)
        covariance -= whitened @ whitened.T
        covariance.flat[:: len(x) + 1] += (
            tuned.jitter + with_noise * tuned.noise_variance
        )
        mean, slope = self._invert_warp(cross @ self.coefficients)
        return mean, np.outer(slope, slope) * covariance

    def predict_leave_one_out(self) -> tuple[Array, Array]:
        """Return the mean and the variance of each label given the others, with noise."""
        variance = 1 / np.square(self._whitening).sum(axis=0)
        mean, slope = self._invert_warp(
            self._warped_labels - self.coefficients * variance
        )
        return mean, slope**2 * variance

    @property
    def _warped_labels(self) -> Array:
        return warp_targets(self.y, self.hyperparameters.target_curvature)

    @cached_property
    def _cholesky(self) -> Array:
        covariance = self._compute_cross_covariance(self.x, np.zeros(len(self.x)))
        return compute_cholesky(covariance, self.hyperparameters)

    @cached_property
    def _whitening(self) -> Array:
        return linalg.solve_triangular(self._cholesky, np.eye(len(self.x)), lower=True)

    def _invert_warp(self, mean: Array) -> tuple[Array, Array]:
        """Return `mean` in the labels' units, and the slope of that map."""
        curvature = self.hyperparameters.target_curvature
        standardized = invert_target_warp(mean, curvature)
        slope = 1 + curvature * standardized.clip(self.y.min(), self.y.max())
        return (
            self.target_mean + self.target_std * standardized,
            self.target_std * slope,
        )

    def _compute_cross_covariance(self, x: Array, novel_counts: Array) -> Array:
        signal = self._compute_signal(x, self.x, novel_counts[:, None])
        return signal + self._compute_trend(x @ self.x.T)

    def _compute_trend(self, products: Array) -> Array:
        slope_variance = self.hyperparameters.linear_variance / self.x.shape[1]
        return slope_variance * products + self.kernel.constant

    def _compute_signal(self, a: Array, b: Array, novel_counts: Array) -> Array:
        """A novel value adds as much to the squared distance as a typical feature."""
        tuned = self.hyperparameters
        lengths, curvatures = tuned.inverse_lengths, tuned.input_curvatures
        a, b = (warp_inputs(x, lengths, curvatures) for x in (a, b))
        extra = np.exp(2 * np.log(lengths).mean()) * novel_counts
        correlation = compute_correlation(self.kernel.family, a, b, tuned.shares, extra)
        return tuned.signal_variance * correlation
