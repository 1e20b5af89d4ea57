"""Searches for the best row of a pool, beside random picks and BayBE."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from . import problems
from .jobs import FIRST_SEED, Job

if TYPE_CHECKING:  # a timed process imports only the tool that it times
    from baybe.searchspace import SearchSpace

    from krogh_helpers.sheets.advice import Advice

START_COUNT, BATCH_SIZE, ROUND_COUNT = 10, 5, 8
#: The goal of each outcome; the outcomes are a table's last columns.
POOLS = {
    "direct-arylation": ["max"],
    "suzuki": ["max"],
    "buchwald": ["max"],
    "silver-particles": ["max"],
    "oxide-catalysts": ["min"],
    "polymer-blends": ["min"],
    "crossed-barrel": ["max"],
    "concrete": ["max"],
    "lipid-particles": ["max", "max", "min"],
}
#: No hyperparameter of the rule was tuned on these.
UNSEEN = {
    "airfoil": ["min"],
    "energy": ["min"],
    "fish-toxicity": ["max"],
    "P3HT": ["max"],
    "perovskite": ["min"],
}
POOLS |= UNSEEN
JOBS = [
    {"name": name, "rule": rule, "seed": FIRST_SEED + draw}
    for draw in range(8)
    for name in POOLS
    for rule in ("random", "ours", "BayBE")
]


def load_pool(
    data_directory: Path, name: str, goals: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the distinct design points, and their mean outcomes."""
    table = problems.read_table(name, data_directory)
    inputs = list(table.columns[: -len(goals)])
    table = table.groupby(inputs, sort=False, as_index=False).mean()
    return table[inputs], table.drop(columns=inputs)


def _compute_objectives(y: pd.DataFrame, goals: list[str]) -> pd.DataFrame:
    return y * [1 if goal == "max" else -1 for goal in goals]


def recommend_batch(
    measured: pd.DataFrame, objectives: pd.DataFrame, space: SearchSpace, seed: int
) -> pd.DataFrame:
    """Return a batch from BayBE's default recommender."""
    import torch
    from baybe.objectives import ParetoObjective
    from baybe.recommenders import BotorchRecommender
    from baybe.targets import NumericalTarget

    torch.manual_seed(seed)
    targets = list(map(NumericalTarget, objectives))
    objective = (
        ParetoObjective(targets) if len(targets) > 1 else targets[0].to_objective()
    )
    return BotorchRecommender().recommend(
        BATCH_SIZE, space, objective, measured.join(objectives)
    )


def select_with_baybe(
    x: pd.DataFrame, objectives: pd.DataFrame, seed: int
) -> np.ndarray:
    """Return BayBE's batch among the rows of `x` that `objectives` does not cover."""
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace, SubspaceDiscrete

    parameters = [
        NumericalDiscreteParameter(name, column.unique().tolist())
        if column.dtype.kind in "if"
        else CategoricalParameter(name, column.unique().tolist())
        for name, column in x.items()
    ]
    rest = SubspaceDiscrete.from_dataframe(x.drop(objectives.index), parameters)
    measured = x.loc[x.index.isin(objectives.index)]
    picks = recommend_batch(measured, objectives, SearchSpace(discrete=rest), seed)
    return x.reset_index().merge(picks)["index"].to_numpy()


def compute_hypervolume(points: np.ndarray) -> float:
    """Estimate the share of the unit cube that `points` dominate, by Monte Carlo."""
    probes = np.random.default_rng(0).random((50_000, points.shape[1]))
    return float((points[:, None] >= probes).all(axis=2).any(axis=0).mean())


def score_search(objectives: pd.DataFrame, rows: np.ndarray) -> Job:
    """Return regret and picks to the top 1%; for several outcomes, the hypervolume."""
    ends = START_COUNT + BATCH_SIZE * np.arange(1, ROUND_COUNT + 1)
    if objectives.shape[1] > 1:
        unit = (
            (objectives - objectives.min()) / (objectives.max() - objectives.min())
        ).to_numpy()
        volumes = [compute_hypervolume(unit[rows[:end]]) for end in ends]
        return {"hypervolume": float(np.mean(volumes)) / compute_hypervolume(unit)}
    y = objectives.to_numpy()[:, 0]
    best = np.maximum.accumulate(y[rows])[ends - 1]
    is_top = y[rows[START_COUNT:]] >= np.quantile(y, 0.99)
    return {
        "regret": float(np.mean(y.max() - best) / (y.max() - np.median(y))),
        "to_top": int(is_top.argmax()) + 1 if is_top.any() else 50,
    }


def _check_error_estimate(advice: Advice, y: pd.Series) -> list[float]:
    """Return the ratio of estimated to true RMSE, whether its range holds, and coverage."""
    rows, error = advice.predictions, advice.error
    assert error is not None
    truth = y[rows.index]
    mse = np.square(rows.prediction - truth).mean()
    covered = truth.between(rows.low, rows.high).mean()
    return [(error.mse / mse) ** 0.5, int(error.low <= mse <= error.high), covered]


def describe_picks(
    picks: pd.DataFrame, y: np.ndarray, improved: np.ndarray
) -> list[list[float]]:
    """Return each pick's stated chance, whether it improved, and whether it was covered."""
    is_covered = (picks.low <= y) & (y <= picks.high)
    return np.column_stack([picks.chance, improved, is_covered]).tolist()


def run_search(data_directory: Path, name: str, rule: str, seed: int) -> Job:
    """Search a pool once, from random rows outside the top 5% of every outcome."""
    goals, rng = POOLS[name], np.random.default_rng(seed)
    x, y = load_pool(data_directory, name, goals)
    objectives, outcomes, errors = _compute_objectives(y, goals), [], []
    eligible = np.flatnonzero((objectives < objectives.quantile(0.95)).all(axis=1))
    rows = rng.choice(eligible, START_COUNT, replace=False)
    for _ in range(ROUND_COUNT):
        if rule == "random":
            picks = rng.choice(x.index.drop(rows), BATCH_SIZE, replace=False)
        elif rule == "BayBE":
            picks = select_with_baybe(x, objectives.iloc[rows], seed)
        else:
            from krogh_helpers import advise

            advice = advise(
                x.join(y.iloc[rows]), list(y), BATCH_SIZE, use=list(x), goal=goals
            )
            picks, known = advice.picks.index.to_numpy(), objectives.to_numpy()[rows]
            improved = (
                (objectives.to_numpy()[picks, None] > known).any(axis=2).all(axis=1)
            )
            if len(goals) == 1 and "chance" in advice.picks:
                outcomes.append(
                    describe_picks(advice.picks, y.to_numpy()[picks, 0], improved)
                )
            if len(goals) == 1 and "error on the candidates" in str(advice):
                errors.append(_check_error_estimate(advice, y.iloc[:, 0]))
        rows = np.append(rows, picks)
    return score_search(objectives, rows) | {"picks": outcomes, "errors": errors}
