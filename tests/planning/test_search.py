"""Batches from ranges, through the planner."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from krogh_helpers.planning.constraints import parse_constraints
from krogh_helpers.planning.experiments import Experiments, RowStatus
from krogh_helpers.planning.planner import make_default_model, plan_batch
from krogh_helpers.planning.space import build_search_space


def plan_from_ranges(x, y, goals, specs, texts=(), n=8):
    """Return the picks' inputs, and the plan."""
    constraints, limits = parse_constraints(texts, str, list(y))
    space = build_search_space(specs, x, constraints)
    first = y.iloc[:, 0] * (-1 if goals[0] == "min" else 1)
    candidates = space.draw_candidates(x.loc[first.nlargest(4).index])
    inputs = pd.concat([x, candidates], ignore_index=True)
    experiments = Experiments(
        inputs,
        [y[[name]].reindex(inputs.index) for name in y],
        np.repeat([RowStatus.MEASURED, RowStatus.CANDIDATE], [len(x), len(candidates)]),
        log_offsets=space.log_inputs,
    )
    templates = [make_default_model(experiments, is_search=True)] * len(goals)
    plan = plan_batch(
        experiments, n, templates, [[g] for g in goals], list(map(limits.get, y)), space
    )
    return inputs.iloc[plan.batch.picks], plan


def sample_inputs(seed, row_count=20):
    values = np.random.default_rng(seed).uniform(0, 100, (row_count, 2))
    return pd.DataFrame(values.round(1), columns=["a", "b"])


SQUARE = dict.fromkeys("ab", (0, 100))


@pytest.mark.parametrize("n", [8, 48])
def test_corner_optimum_gets_distinguishable_picks_and_exploration(n):
    x = sample_inputs(0)
    noise = np.random.default_rng(1).normal(0, 1, len(x))
    y = pd.DataFrame({"y": 2 * x.a - x.b + noise})
    picks, plan = plan_from_ranges(x, y, ["max"], SQUARE, n=n)
    assert len(picks) == n
    assert picks.iloc[0].tolist() == pytest.approx([100, 0], abs=1)
    assert pdist(picks, "chebyshev").min() >= 4.99
    assert cdist(picks, x, "chebyshev").min() >= 0.99
    assert n / 2 <= plan.batch.exploratory_count < n


def test_batch_is_filled_when_few_distinguishable_design_points_exist():
    x = sample_inputs(0)[["a"]]
    y = pd.DataFrame({"y": np.sin(x.a / 20)})
    picks, _ = plan_from_ranges(x, y, ["max"], {"a": (0, 100)}, n=40)
    assert picks.a.nunique() == 40


def test_first_design_over_decades_is_spread_in_logarithms():
    empty = pd.DataFrame({"dose": [], "a": [], "y": []})
    specs = {"dose": (1e-3, 1e3), "a": (0, 100)}
    picks, _ = plan_from_ranges(
        empty[["dose", "a"]], empty[["y"]], ["max"], specs, n=12
    )
    assert np.histogram(np.log10(picks.dose), 3, (-3, 3))[0].min() >= 3


def test_search_resolves_optimum_in_low_decade():
    x = sample_inputs(2, 14).assign(b=np.geomspace(2e-4, 200, 14).round(4))
    y = pd.DataFrame({"y": 50 * np.exp(-(np.log10(x.b / 0.003) ** 2)) + x.a / 50})
    picks, _ = plan_from_ranges(x, y, ["max"], {"a": None, "b": (2e-4, 200)}, n=3)
    assert 0.002 <= picks.b.iloc[0] <= 0.0045


@pytest.mark.parametrize("max_cost", [150, 15], ids=["some feasible", "none feasible"])
def test_picks_approach_limit_on_second_target(max_cost):
    x = sample_inputs(3)
    y = pd.DataFrame({"y": x.a + x.b, "cost": 3 * x.a + x.b})
    assert (y.cost <= max_cost).any() == (max_cost == 150)
    texts = [f"cost <= {max_cost}"]
    picks, plan = plan_from_ranges(x, y, ["max", None], SQUARE, texts, n=4)
    assert (3 * picks.a + picks.b).max() <= max_cost + 5
    optimum = min(max_cost, 100 + (max_cost - 100) / 3)
    assert (picks.a + picks.b).max() >= optimum - 3
    assert plan.prospects.batch_probability > 0.9
    assert (plan.prospects.probabilities <= plan.prospects.feasibility).all()


def test_limit_without_model_has_unknown_feasibility():
    x = sample_inputs(3)
    y = pd.DataFrame({"y": x.a + x.b, "cost": x.a[:4]})
    _, plan = plan_from_ranges(x, y, ["max", None], SQUARE, ["cost <= 50"], n=2)
    assert np.isnan(plan.prospects.feasibility).all()


def test_limit_without_goal_is_an_error():
    x = sample_inputs(3)
    with pytest.raises(ValueError, match="limit on an outcome needs a goal"):
        plan_from_ranges(x, pd.DataFrame({"y": x.a}), [None], SQUARE, ["y <= 50"])
