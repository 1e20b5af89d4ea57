"""What the model of success costs a search in which runs fail at random."""

from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np

from .jobs import FIRST_SEED, Job
from .search import BATCH_SIZE, POOLS, ROUND_COUNT, START_COUNT, load_pool, score_search

FAILURE_RATE = 0.1
NAMES = ["direct-arylation", "crossed-barrel", "concrete", "airfoil", "P3HT"]
JOBS = [
    {"name": name, "seed": FIRST_SEED + draw} for draw in range(5) for name in NAMES
]


def compare_searches(data_directory: Path, name: str, seed: int) -> Job:
    """Search a pool with and without that model, from one start and with the same failures."""
    from krogh_helpers import advise
    from krogh_helpers.planning import search

    (goal,), rng = POOLS[name], np.random.default_rng(seed)
    x, y = load_pool(data_directory, name, [goal])
    objectives = y * (1 if goal == "max" else -1)
    eligible = np.flatnonzero((objectives < objectives.quantile(0.95)).all(axis=1))
    start = rng.choice(eligible, START_COUNT, replace=False)
    has_failed = rng.random(len(x)) < FAILURE_RATE
    has_failed[start] = False  # so that the first round has a model
    cells = y.astype(object)
    cells[has_failed] = "failed"
    objectives[has_failed] = objectives.min().item()

    def compute_regret(has_model: bool) -> float:
        rows = start
        without_model = mock.patch.object(
            search, "fit_success_model", return_value=None
        )
        with nullcontext() if has_model else without_model:
            for _ in range(ROUND_COUNT):
                table = x.join(cells.iloc[rows])
                advice = advise(table, list(y), BATCH_SIZE, use=list(x), goal=goal)
                rows = np.append(rows, advice.picks.index)
        return score_search(objectives, rows)["regret"]

    return {"regret": compute_regret(True), "regret without": compute_regret(False)}
