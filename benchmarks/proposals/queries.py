"""Query by ambiguity and its alternatives, on a pool of unlabeled rows.

As in the paper's Figure 3, every member trains on all labelled rows. Within a run, all
rules share the first labels, the pool, the test rows and the initial weights.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

import krogh_helpers as kh
from krogh_helpers._validation import Array, Indices
from krogh_helpers.paper.proposals import MEMBER_TYPES, fit_and_predict
from krogh_helpers.theory.queries import scale_to_unit_variance

from ..jobs import FIRST_SEED, Job
from .design import MEMBER_COUNT, QUERY_BUDGETS, QUERY_RUN_COUNT, sample_runs

INITIAL_LABEL_COUNT, MAX_POOL_SIZE, BATCH_SIZE = 10, 500, 5


class QueryState(NamedTuple):
    """One run's pool, whose first `label_count` rows are labelled.

    `outputs` is (members, rows). It is empty for a rule that uses no model.
    """

    x: Array
    outputs: Array
    label_count: int


class Rule(NamedTuple):
    """`select(state, n)` returns `n` indices into the unlabeled rows.

    `batch_size` is the number of picks between trainings; `None` if it uses no model.
    """

    select: Callable[[QueryState, int], Sequence[int] | Indices]
    batch_size: int | None = None


def select_most_ambiguous(state: QueryState, n: int) -> Indices:
    """Apply the paper's rule."""
    return kh.most_ambiguous(state.outputs[:, state.label_count :], n=n)


def select_informative_batch(state: QueryState, n: int) -> list[int]:
    """Apply the package's batch rule, in coordinates of the inputs and the prediction."""
    embeddings = state.x, state.outputs.mean(axis=0)[:, None]
    points = np.hstack(list(map(scale_to_unit_variance, embeddings)))
    labelled, unlabeled = np.split(points, [state.label_count])
    ambiguities = kh.ambiguity(state.outputs[:, state.label_count :])
    return kh.informative_batch(unlabeled, labelled, ambiguities, n)


def select_space_filling(state: QueryState, n: int) -> list[int]:
    """Apply the batch rule to the inputs alone, with equal ambiguities."""
    labelled, unlabeled = np.split(state.x, [state.label_count])
    return kh.informative_batch(unlabeled, labelled, np.ones(len(unlabeled)), n)


def select_farthest_points(state: QueryState, n: int) -> list[int]:
    """Repeatedly pick the row that is farthest from all labelled and picked rows."""
    labelled, unlabeled = np.split(state.x, [state.label_count])
    distances, picks = cdist(unlabeled, labelled).min(axis=1), []
    for _ in range(n):
        picks.append(pick := int(distances.argmax()))
        distances = np.minimum(distances, cdist(unlabeled, unlabeled[[pick]])[:, 0])
        distances[pick] = -1
    return picks


RULES = {
    "ambiguity": Rule(select_most_ambiguous, 1),
    "batch rule": Rule(select_informative_batch, BATCH_SIZE),
    "space-filling": Rule(select_space_filling),
    "farthest point": Rule(select_farthest_points),
    "random": Rule(lambda state, n: range(n)),  # the pool is shuffled
}


def evaluate_queries(
    data_directory: Path,
    problem: str,
    members: str,
    rule: str,
    budgets: Sequence[int] = QUERY_BUDGETS,
) -> Job:
    """Return the test error of each run at each budget."""
    x, y = sample_runs(problem, data_directory, QUERY_RUN_COUNT)
    return compute_learning_curves(x, y, members, RULES[rule], budgets)


def get_pool_size(row_count: int) -> int:
    """Return how many leading rows form the pool. The others are test rows."""
    return min(MAX_POOL_SIZE, 2 * row_count // 3)


def compute_learning_curves(
    x: Array, y: Array, members: str, rule: Rule, budgets: Sequence[int]
) -> Job:
    """Return, for each of `budgets` as a string, the test error of each run."""
    x, y = x.copy(), y.copy()
    pool_size, label_count = get_pool_size(y.shape[1]), INITIAL_LABEL_COUNT

    def predict_rows(row_count: int) -> Array:
        held_out = np.zeros((len(y), MEMBER_COUNT, label_count), bool)
        data = x[:, :row_count], y[:, :label_count], held_out
        return fit_and_predict(MEMBER_TYPES[members], *data, [FIRST_SEED, label_count])

    errors = {}
    for budget in budgets:
        while label_count < budget:
            n = min(rule.batch_size or budget, budget - label_count)
            outputs = (
                predict_rows(pool_size) if rule.batch_size else np.empty((len(y), 0))
            )
            for run in range(len(y)):
                state = QueryState(x[run, :pool_size], outputs[run], label_count)
                picks = label_count + np.asarray(rule.select(state, n))
                # Move the picks to the end of the labelled rows.
                others = np.setdiff1d(np.arange(label_count, pool_size), picks)
                for values in (x[run], y[run]):
                    values[label_count:pool_size] = values[np.append(picks, others)]
            label_count += n
        residuals = predict_rows(y.shape[1]).mean(axis=1) - y
        errors[str(budget)] = np.square(residuals[:, pool_size:]).mean(axis=1).tolist()
    return errors
