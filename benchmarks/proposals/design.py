"""The design of the study, and its rules for a verdict. Both preceded its first run.

Members
    Five networks with 20 tanh units, of each type in `paper.proposals.MEMBER_TYPES`.
    A pilot on seeds 0 to 3 fixed the recipes by their error and their ambiguity, and
    compared no methods. Reported runs have seeds from 100, and none is dropped.
Loss
    For an estimate, the mean over runs of ``|estimate / true error - 1|``. For weights
    and queries, the mean over runs of the mean squared error on test rows.
Comparison
    The proposal's loss divided by an alternative's, for each problem and label budget.
    `compare_over_problems` pools all budgets and gives an interval over problems,
    and `classify_ratio` names the result. `COMPARISONS` lists those that count.
    These three and `decide_verdict` are in `krogh_helpers.paper.proposals`.
Verdict
    `decide_verdict`, over all alternatives and member types. Nested cross-validation
    takes six times the fits, so equation 10 gets one verdict with it and one without.
    Results for one budget, or for tables or functions alone, are descriptive.
Hypotheses, which `scoring` tests
    1. Equation 10 removes the bias of the members' hold-out error and keeps its noise.
       So its advantage grows with the number of scoring labels, and with the ambiguity.
    2. The weights fit the differences between the members' hold-outs. So they improve
       if all members are scored on the same rows.
    3. Noise in the members' errors cancels against noise in their ambiguities only if
       both come from the same rows. So the weights improve if that term is restored.
"""

from functools import cache
from pathlib import Path

import numpy as np

from krogh_helpers._validation import Array

from .. import functions, problems
from ..jobs import FIRST_SEED

TABLES = [*problems.TABLES, "protein"]
#: Sampled uniformly on the unit cube, without noise.
FUNCTIONS = ["Branin", "Hartmann 3", "Friedman", "Hartmann 6", "piston", "borehole"]
PROBLEMS = TABLES + FUNCTIONS

MEMBER_COUNT = 5
MAX_ROW_COUNT = 1200  # labelled, unlabeled and test rows together
HOLDOUT_BUDGETS, HOLDOUT_RUN_COUNT = (25, 50, 100, 200), 24
QUERY_BUDGETS, QUERY_RUN_COUNT = (25, 50, 100), 10

# Zero columns pad all inputs to this width, so that problems share their compilations.
_INPUT_COUNT = 11
_load_table = cache(problems.load_arrays)


def sample_runs(
    problem: str, data_directory: Path, run_count: int, first_seed: int = FIRST_SEED
) -> tuple[Array, Array]:
    """Return inputs (runs, rows, inputs) and targets (runs, rows), in random order.

    Tables lose their duplicate rows. Each column of a run has unit variance, so errors
    are fractions of the target's variance.
    """
    inputs, targets = [], []
    for seed in range(first_seed, first_seed + run_count):
        rng = np.random.default_rng(seed)
        if problem in FUNCTIONS:
            function = functions.PROBLEMS[problem]
            x = rng.random((MAX_ROW_COUNT, function.input_count))
            y = function.evaluate(x)
        else:
            x, y = _load_table(f"{problem}-distinct", data_directory)
            order = rng.permutation(len(y))[:MAX_ROW_COUNT]
            x, y = x[order], y[order]
        x, y = (
            (values - values.mean(axis=0)) / values.std(axis=0) for values in (x, y)
        )
        inputs.append(np.pad(x, ((0, 0), (0, _INPUT_COUNT - x.shape[1]))))
        targets.append(y)
    return np.array(inputs), np.array(targets)
