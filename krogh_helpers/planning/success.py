"""Whether a run succeeds, as one more output of a search. It does if the output is positive."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from .._validation import Array
from ..acquisition.expected_improvement import Posterior
from ..estimator.runtime import limit_blas_threads
from ..members.gaussian_process import MAX_ROW_COUNT, GaussianProcess
from ..members.kernels import MATERN
from ..tables.encoder import Rows, sample_indices

SUCCESS_LIMIT = (0.0, np.inf)
_PRIOR_LOG_ODDS = -2.5  # that failures depend on the inputs, and are not random
_PRIOR_STD = 10.0  # of the logistic coefficients; it keeps them finite
# A failed run teaches nothing about the target, so its neighbors stay uncertain and would
# keep attracting picks. This power of the probability outweighs that.
_RISK_AVERSION = 3
_MIN_PROBABILITY = 1e-9


@dataclass(frozen=True)
class SuccessModel:
    """The probability of success: a mixture of a constant `rate` and a classifier.

    The classifier is a logistic function of a Gaussian process on the labels 0 and 1. Its
    `coefficients` and its `weight` come from leave-one-out predictions, so failures at
    random design points give a constant probability, which steers no pick.
    """

    process: GaussianProcess
    rate: float
    coefficients: Array
    weight: float

    @classmethod
    def fit(cls, rows: Rows, has_succeeded: NDArray[np.bool_]) -> Self:
        """Learn from finished runs, of which some failed and some did not."""
        subset = sample_indices(len(rows), MAX_ROW_COUNT)
        x, y = rows[subset].compress_features().astype(float), has_succeeded[subset]
        with limit_blas_threads():
            process = GaussianProcess.fit(x, y.astype(float), MATERN.drop_warps())
            scores = process.predict_leave_one_out()[0].clip(0, 1)
        rate, signs = float(has_succeeded.mean()), np.where(y, 1, -1)

        def compute_loss(coefficients: Array) -> float:
            logits = special.logit(rate) + np.polyval(coefficients, scores - rate)
            penalty = np.square(coefficients / _PRIOR_STD).sum() / 2
            return float(penalty - special.log_expit(signs * logits).sum())

        constant = np.zeros(2)
        best = optimize.minimize(
            compute_loss, constant, bounds=[(0, None), (None, None)]
        )
        weight = special.expit(_PRIOR_LOG_ODDS + compute_loss(constant) - best.fun)
        return cls(process, rate, best.x, weight)

    @property
    def label_range(self) -> Array:
        """No outlier limits this output."""
        return np.array([[-np.inf], [np.inf]])

    def predict_probability(self, rows: Rows) -> Array:
        """Return each row's probability of success."""
        x = rows.compress_features().astype(float)
        with limit_blas_threads():
            scores = self.process.predict_marginal(x, rows.count_novel_values())[0]
        return self._to_probability(scores)

    def predict_values(self, rows: Rows, joint: bool) -> list[Posterior]:
        """Return the risk that a pick can avoid: that relative to the safest tried row."""
        safest = self._to_probability(self.process.predict_leave_one_out()[0]).max()
        relative = self.predict_probability(rows) / safest
        return [_make_posterior(relative**_RISK_AVERSION, None)]

    def predict_measurements(self, rows: Rows, joint: bool) -> list[Posterior]:
        """Return the whole risk. Runs fail together as far as the inputs explain failure."""
        correlation = None
        if joint:
            shared = self.weight / 2
            correlation = shared + (1 - shared) * np.eye(len(rows))
        return [_make_posterior(self.predict_probability(rows), correlation)]

    def _to_probability(self, scores: Array) -> Array:
        offsets = np.polyval(self.coefficients, scores.clip(0, 1) - self.rate)
        classified = special.expit(special.logit(self.rate) + offsets)
        return self.weight * classified + (1 - self.weight) * self.rate


def _make_posterior(probabilities: Array, correlation: Array | None) -> Posterior:
    """Return normal variables that are positive with these `probabilities`."""
    means = special.ndtri(probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    return Posterior(means, np.ones(len(means)), np.asarray, correlation)
