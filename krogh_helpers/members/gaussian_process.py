"""The posterior of a Gaussian process. Members, intervals and the search all use it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .._validation import Array
from ..networks.blocks import run_for_each
from ..theory.queries import compute_squared_distances
from .kernels import (
    JITTER,
    Hyperparameters,
    Kernel,
    compute_cholesky,
    compute_covariance_terms,
    optimize_hyperparameters,
)

MAX_ROW_COUNT = 500  # tuned: beyond this the networks catch up, at far less cost
_CHUNK_CELL_COUNT = 30_000  # covariances computed at once, to stay in the CPU's cache


def split_into_chunks(row_count: int, label_count: int) -> list[slice]:
    """Return slices of the rows whose covariances with the labels fit in the cache."""
    size = _CHUNK_CELL_COUNT // label_count + 1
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

    @property
    def noise_variance(self) -> float:
        """The variance of a measurement about the true value."""
        return self.target_std**2 * self.hyperparameters.noise_variance

    @cached_property
    def coefficients(self) -> Array:
        """K⁻¹y, where K is the covariance of the labels."""
        return linalg.cho_solve((self._cholesky, True), self.y)

    def predict_marginal(
        self, x: Array, novel_counts: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """Return the mean and the variance of the true value at each row of `x`."""
        novel_counts = np.broadcast_to(novel_counts, len(x))
        mean, explained = np.empty((2, len(x)))
        coefficients, whitening = self.coefficients, self._whitening.T

        def predict_chunk(chunk: slice) -> None:
            cross = self._compute_cross_covariance(x[chunk], novel_counts[chunk])
            whitened = cross @ whitening
            mean[chunk] = cross @ coefficients
            explained[chunk] = np.einsum("ij,ij->i", whitened, whitened)

        chunks = split_into_chunks(len(x), len(self.x))
        run_for_each(predict_chunk, chunks, threads=len(chunks) > 20)
        norms = np.einsum("ij,ij->i", x, x) + novel_counts
        variance = np.abs(self._compute_prior(np.zeros(1), norms) - explained) + JITTER
        return self.target_mean + self.target_std * mean, self.target_std**2 * variance

    def predict_joint(self, x: Array, shared_counts: Array) -> tuple[Array, Array]:
        """Return the means and the covariance matrix of the true values.

        `shared_counts`, of shape (rows, rows), counts the novel values that two rows share.
        """
        novel_counts = shared_counts.diagonal()
        differing_counts = novel_counts[:, None] + novel_counts - 2 * shared_counts
        distances = self._compute_distances(x, x, differing_counts)
        cross = self._compute_cross_covariance(x, novel_counts)
        whitened = cross @ self._whitening.T
        covariance = self._compute_prior(distances, x @ x.T + shared_counts)
        covariance += JITTER * np.eye(len(x)) - whitened @ whitened.T
        mean = self.target_mean + self.target_std * cross @ self.coefficients
        return mean, self.target_std**2 * covariance

    def predict_leave_one_out(self) -> tuple[Array, Array]:
        """Return the mean and the variance of each label given the others, with noise."""
        variance = 1 / np.square(self._whitening).sum(axis=0)
        mean = self.y - self.coefficients * variance
        return self.target_mean + self.target_std * mean, self.target_std**2 * variance

    @cached_property
    def _cholesky(self) -> Array:
        covariance = self._compute_cross_covariance(self.x, np.zeros(len(self.x)))
        return compute_cholesky(covariance, self.hyperparameters)

    @cached_property
    def _whitening(self) -> Array:
        return linalg.solve_triangular(self._cholesky, np.eye(len(self.x)), lower=True)

    def _compute_prior(self, distances: Array, products: Array) -> Array:
        signal, linear = compute_covariance_terms(
            distances, products, self.hyperparameters, self.kernel
        )
        return signal + linear + self.kernel.constant

    def _compute_cross_covariance(self, x: Array, novel_counts: Array) -> Array:
        distances = self._compute_distances(x, self.x, novel_counts[:, None])
        return self._compute_prior(distances, x @ self.x.T)

    def _compute_distances(self, a: Array, b: Array, novel_counts: Array) -> Array:
        """Return squared distances. A novel value adds as much as a typical feature."""
        inverse_lengths = self.hyperparameters.inverse_lengths
        distances = compute_squared_distances(a * inverse_lengths, b * inverse_lengths)
        distances += np.exp(2 * np.log(inverse_lengths).mean()) * novel_counts
        return distances
