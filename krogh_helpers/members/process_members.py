"""Gaussian processes as a base learner, for small tables.

With a few hundred rows they beat trained networks on smooth or noisy targets, because
the marginal likelihood measures the noise directly.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._validation import Array, Indices
from ..networks.blocks import run_for_each
from ..tables.encoder import Rows
from .base import (
    BaseLearner,
    Masks,
    Progress,
    StandardizedLearner,
    ignore_progress,
    standardize_targets,
)
from .gaussian_process import GaussianProcess, split_into_chunks
from .kernels import (
    Family,
    Kernel,
    compute_correlation,
    invert_target_warp,
    warp_inputs,
)
from .likelihood import optimize_hyperparameters


@dataclass(frozen=True)
class FittedProcesses(StandardizedLearner):
    """Posterior means: correlation(new, x) @ weights + new @ slopes + offset, then unwarped.

    `x` has the labelled rows. The other arrays' first axes are (folds, outputs).
    """

    family: Family
    x: Array
    inverse_lengths: Array
    input_curvatures: Array
    shares: Array
    target_curvatures: Array
    weights: Array
    slopes: Array
    offsets: Array

    def predict_standardized(self, rows: Rows) -> Array:
        new = rows.compress_features().astype(float)
        result = (self.slopes @ new.T + self.offsets[..., None]).swapaxes(1, 2)
        chunks = split_into_chunks(len(new), self.x, self.family)

        def add_signal(member: tuple[int, int]) -> None:
            fold, output = member
            warp = self.inverse_lengths[member], self.input_curvatures[member]
            known, shares = warp_inputs(self.x, *warp), self.shares[member]
            warped = warp_inputs(new, *warp)
            for chunk in chunks:
                correlation = compute_correlation(
                    self.family, warped[chunk], known, shares
                )
                result[fold, chunk, output] += correlation @ self.weights[member]

        members = np.ndindex(self.offsets.shape)
        run_for_each(add_signal, members, threads=len(chunks) > 4)
        return invert_target_warp(result, self.target_curvatures[:, None])

    def predict_out_of_fold(self, rows: Rows, folds: Indices) -> Array:
        """Evaluate only the one member that each row needs."""
        by_fold = self.to_state()
        del by_fold["family"], by_fold["x"]
        rows, result = rows.drop_table(), np.empty((len(rows), self.offsets.shape[1]))
        for fold in np.unique(folds):
            member = replace(self, **{name: v[[fold]] for name, v in by_fold.items()})
            result[folds == fold] = member.predict(rows[folds == fold])[0]
        return result

    def get_relevance(self) -> Array | None:
        return None if self.family == "anova" else self.inverse_lengths


@dataclass(frozen=True)
class ProcessLearner(BaseLearner):
    """A process for each fold and output, with hyperparameters of its own."""

    kernel: Kernel
    in_background = True

    def fit(
        self,
        rows: Rows,
        y: Array,
        held_out: Masks,
        rng: np.random.Generator,
        progress: Progress = ignore_progress,
    ) -> FittedProcesses:
        mean, std, targets = standardize_targets(y, held_out)
        x, kernel = rows.compress_features().astype(float), self.kernel
        shape, feature_count = (len(held_out), y.shape[1]), x.shape[1]
        inverse_lengths, curvatures, shares, slopes = np.empty(
            (4, *shape, feature_count)
        )
        offsets, target_curvatures = np.empty((2, *shape))
        weights = np.zeros((*shape, len(x)))
        for fold, output in np.ndindex(shape):
            is_training = ~held_out[fold]
            data = x[is_training], targets[fold, is_training, output]
            tuned = optimize_hyperparameters(*data, kernel, rng)
            coefficients = GaussianProcess(kernel, tuned, *data).coefficients
            slope_variance = tuned.linear_variance / feature_count
            inverse_lengths[fold, output] = tuned.inverse_lengths
            curvatures[fold, output] = tuned.input_curvatures
            shares[fold, output] = tuned.shares
            target_curvatures[fold, output] = tuned.target_curvature
            weights[fold, output, is_training] = tuned.signal_variance * coefficients
            slopes[fold, output] = slope_variance * (coefficients @ x[is_training])
            offsets[fold, output] = kernel.constant * coefficients.sum()
            progress(1 / offsets.size)
        warps = inverse_lengths, curvatures, shares, target_curvatures
        return FittedProcesses(
            mean, std, kernel.family, x, *warps, weights, slopes, offsets
        )
