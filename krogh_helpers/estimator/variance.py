"""The predictive variance, from one Gaussian process on the labels of each output.

The members' disagreement is nearly as large beside a labelled row as far from one. The
variance of a process tells the two apart, so it scales the error estimate and the
intervals.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._validation import Array, Indices
from ..members.gaussian_process import MAX_ROW_COUNT, GaussianProcess
from ..members.kernels import Kernel
from ..tables.encoder import Rows, sample_indices
from .runtime import limit_blas_threads


@dataclass(frozen=True)
class OutputProcesses:
    """A process for each output, and the fold of each row that they are conditioned on."""

    processes: list[GaussianProcess]
    folds: Indices

    @classmethod
    def from_labels(cls, rows: Rows, y: Array, folds: Indices, kernel: Kernel) -> Self:
        """Fit to at most 500 of the rows. `y` is (rows, outputs), and NaN if unknown."""
        known = np.flatnonzero(np.isfinite(y).all(axis=1))
        subset = known[sample_indices(len(known), MAX_ROW_COUNT)]
        x = rows[subset].compress_features().astype(float)
        with limit_blas_threads():
            processes = [
                GaussianProcess.fit(x, labels, kernel) for labels in y[subset].T
            ]
        return cls(processes, folds[subset])

    def predict_measurements(self, rows: Rows) -> tuple[Array, Array]:
        """Return the mean and the variance of a new label, each (rows, outputs)."""
        return _predict_measurements(self.processes, rows)

    def predict_out_of_fold(self, rows: Rows, folds: Indices) -> tuple[Array, Array]:
        """Return the same with each row predicted without the labels of its fold."""
        moments = np.empty((2, len(rows), len(self.processes)))
        for fold in np.unique(folds):
            others = [
                process.select_rows(self.folds != fold) for process in self.processes
            ]
            moments[:, folds == fold] = _predict_measurements(
                others, rows[folds == fold]
            )
        return moments[0], moments[1]


def _predict_measurements(
    processes: list[GaussianProcess], rows: Rows
) -> tuple[Array, Array]:
    x, novel_counts = rows.compress_features().astype(float), rows.count_novel_values()
    with limit_blas_threads():
        moments = np.array(
            [
                process.predict_marginal(x, novel_counts, with_noise=True)
                for process in processes
            ]
        )
    return moments[:, 0].T, moments[:, 1].T
