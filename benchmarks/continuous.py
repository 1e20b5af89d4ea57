"""Searches for the minimum of a test function over continuous ranges."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize

from krogh_helpers._validation import Array

from .functions import PROBLEMS, REPORTED, Problem
from .jobs import FIRST_SEED, Job
from .search import BATCH_SIZE, START_COUNT, describe_picks, recommend_batch

ROUND_COUNT, SEED_COUNT = 5, 8
NOISE_LEVELS = (0.0, 0.1)  # standard deviations, in units of regret
JOBS = [
    {"name": name, "noise": noise, "rule": rule, "seed": FIRST_SEED + draw}
    for draw in range(SEED_COUNT)
    for name in REPORTED
    for noise in NOISE_LEVELS
    for rule in ("random", "ours", "BayBE")
]


def sample_feasible(problem: Problem, count: int, rng: np.random.Generator) -> Array:
    """Return `count` uniform feasible points with three decimals, by rejection."""
    points = rng.random((20 * count + 200, problem.input_count)).round(3)
    if problem.operator == "=":
        points[:, -1] = (problem.total - points[:, :-1].sum(axis=1)).round(3)
    is_feasible = (points[:, -1] >= 0) & (points[:, -1] <= 1)
    return points[is_feasible & (points.sum(axis=1) <= problem.total + 1e-9)][:count]


@cache
def compute_quantiles(name: str) -> tuple[float, float, float]:
    """Return the minimum, 5% quantile and median of a function on its feasible region."""
    problem = PROBLEMS[name]
    points = sample_feasible(problem, 20_000, np.random.default_rng(0))
    values = problem.evaluate(points)
    low = problem.total if problem.operator == "=" else -np.inf
    total = optimize.LinearConstraint(np.ones(problem.input_count), low, problem.total)
    solutions = [
        optimize.minimize(
            lambda x: problem.evaluate(x[None])[0] / values.std(),
            start,
            method="SLSQP",
            bounds=optimize.Bounds(0, 1),
            constraints=[total] if problem.operator else [],
            tol=1e-10,
        )
        for start in points[values.argsort()[:40]]
    ]
    minimum = min(solution.fun for solution in solutions if solution.success)
    return minimum * values.std(), np.quantile(values, 0.05), np.median(values)


def select_with_baybe(problem: Problem, x: pd.DataFrame, y: Array, seed: int) -> Array:
    """Return the batch of BayBE's default recommender, with the constraint declared."""
    from baybe.constraints import ContinuousLinearConstraint
    from baybe.parameters import NumericalContinuousParameter
    from baybe.searchspace import SearchSpace

    parameters = [NumericalContinuousParameter(name, (0, 1)) for name in x]
    constraints = []
    if problem.operator:
        constraints = [
            ContinuousLinearConstraint(list(x), problem.operator, rhs=problem.total)
        ]
    space = SearchSpace.from_product(parameters, constraints)
    return recommend_batch(x, pd.DataFrame({"y": -y}), space, seed)[list(x)].to_numpy()


def select_with_advise(problem: Problem, x: pd.DataFrame, y: Array) -> pd.DataFrame:
    """Return the batch of `advise`, with its defaults."""
    from krogh_helpers import advise

    total = f"{' + '.join(x)} {problem.operator} {problem.total}"
    advice = advise(
        x.assign(y=y),
        "y",
        BATCH_SIZE,
        goal="min",
        vary=dict.fromkeys(x, (0, 1)),
        constraints=[total] if problem.operator else [],
    )
    return advice.picks


def run_search(
    data_directory: Path, name: str, noise: float, rule: str, seed: int
) -> Job:
    """Run one search, from random points outside the best 5%.

    Returns the regret after each round, and the outcomes of our picks. Regret is
    (lowest noise-free value so far - minimum) / (median - minimum).
    """
    problem = PROBLEMS[name]
    minimum, threshold, median = compute_quantiles(name)
    rng = np.random.default_rng([seed, *name.encode(), noise > 0])
    points = sample_feasible(problem, 10 * START_COUNT, rng)
    points = points[problem.evaluate(points) > threshold][:START_COUNT]
    errors = rng.normal(
        0, noise * (median - minimum), START_COUNT + BATCH_SIZE * ROUND_COUNT
    )
    regrets, outcomes = [], []
    for _ in range(ROUND_COUNT):
        x = pd.DataFrame(points).add_prefix("x")
        y = problem.evaluate(points) + errors[: len(points)]
        if rule == "random":
            picks = sample_feasible(problem, BATCH_SIZE, rng)
        elif rule == "BayBE":
            picks = select_with_baybe(problem, x, y, int(rng.integers(2**31)))
        else:
            table = select_with_advise(problem, x, y)
            picks = table[list(x)].to_numpy(float)
            new_y = problem.evaluate(picks) + errors[len(points) :][:BATCH_SIZE]
            outcomes.append(describe_picks(table, new_y, new_y < y.min()))
        points = np.vstack([points, picks])
        regrets.append((problem.evaluate(points).min() - minimum) / (median - minimum))
    return {"regrets": regrets, "picks": outcomes}
