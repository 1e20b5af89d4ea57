"""Test two explanations of the query results. Both were designed after seeing those.

1. Label noise lowers the gain over random queries, and noise that is confined to one
   region attracts the queries and lowers it further.
2. With few labels the rule trails the batch rule because it picks extreme rows. So it
   improves if those are excluded.
"""

from pathlib import Path

import numpy as np

from krogh_helpers._validation import Indices

from ..jobs import FIRST_SEED, Job
from .design import QUERY_BUDGETS, QUERY_RUN_COUNT, sample_runs
from .queries import (
    RULES,
    QueryState,
    Rule,
    compute_learning_curves,
    get_pool_size,
    select_most_ambiguous,
)

NOISE_VARIANCE = 0.25  # averaged over inputs, as a fraction of the target's variance
NOISY_SHARE = 0.2  # of the rows, if the noise is local
CENTRAL_SHARE = 0.75


def evaluate_noise(data_directory: Path, problem: str, noise: str, rule: str) -> Job:
    """Return stable members' errors on noise-free test rows, with noise in the pool.

    "local" `noise` is confined to the rows with the largest first input.
    """
    x, y = sample_runs(problem, data_directory, QUERY_RUN_COUNT)
    variance = np.full(y.shape, NOISE_VARIANCE)
    if noise == "local":
        threshold = np.quantile(x[..., 0], 1 - NOISY_SHARE, axis=1, keepdims=True)
        variance *= (x[..., 0] > threshold) / NOISY_SHARE
    variance[:, get_pool_size(y.shape[1]) :] = 0
    noisy = np.random.default_rng(FIRST_SEED).normal(y, np.sqrt(variance))
    return compute_learning_curves(x, noisy, "stable", RULES[rule], QUERY_BUDGETS)


def select_most_ambiguous_central(state: QueryState, n: int) -> Indices:
    """Apply the paper's rule to the `CENTRAL_SHARE` of the pool nearest to its mean."""
    distances = np.linalg.norm(state.x - state.x.mean(axis=0), axis=1)
    is_central = distances <= np.quantile(distances, CENTRAL_SHARE)
    return select_most_ambiguous(state._replace(outputs=state.outputs * is_central), n)


def evaluate_central(data_directory: Path, problem: str, members: str) -> Job:
    """Return the errors at the smallest budget, if no extreme row may be picked."""
    x, y = sample_runs(problem, data_directory, QUERY_RUN_COUNT)
    rule = Rule(select_most_ambiguous_central, 1)
    return compute_learning_curves(x, y, members, rule, QUERY_BUDGETS[:1])
