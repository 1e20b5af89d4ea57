import tracemalloc
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator

import krogh_helpers as kh
from krogh_helpers.acquisition.expected_improvement import (
    Posterior,
    SearchProblem,
    evaluate_batch,
    select_improving_batch,
)
from krogh_helpers.acquisition.goals import find_pareto_front
from krogh_helpers.estimator.posterior import build_readings

NO_ROWS = np.empty(0, int)


@dataclass
class FixedModel:
    """A given posterior. Rows with one value of `groups` are almost fully correlated."""

    means: list
    stds: list
    groups: list | None = None
    noise_std: float = 0

    @property
    def label_range(self):
        return np.tile([[-np.inf], [np.inf]], len(np.atleast_2d(self.means)))

    def predict_values(self, rows, joint, noise_std=0):
        correlation = None
        if joint:
            groups = np.array(self.groups or range(len(self.stds)))[rows]
            correlation = 0.999 * (groups[:, None] == groups) + 0.001 * np.eye(
                len(rows)
            )
        std = np.hypot(np.asarray(self.stds)[rows], noise_std)
        return [
            Posterior(mean[rows], std, np.asarray, correlation)
            for mean in np.atleast_2d(self.means)
        ]

    def predict_measurements(self, rows, joint):
        return self.predict_values(rows, joint, self.noise_std)


def run_search(model, goals, measured, n, pending=NO_ROWS, limit=None):
    """`limit` is the highest allowed value of the second output."""
    rows, measured = np.arange(len(model.stds)), np.array(measured, float)
    limits = np.tile([-np.inf, np.inf], (len(goals), 1))
    if limit is not None:
        limits[1, 1] = limit
    is_incumbent = (measured <= limits[:, 1]).all(axis=1)
    problem = SearchProblem(
        [([model], rows)], goals, limits, measured, is_incumbent, pending
    )
    picks = select_improving_batch(problem, np.delete(rows, pending), n)
    return SimpleNamespace(picks=picks, **evaluate_batch(problem, picks)._asdict())


def test_variance_can_outweigh_mean_and_probability_is_normal_tail():
    search = run_search(
        FixedModel([0.9, 0.5, 0.0], [0.01, 1, 0.1]), ["max"], [[0], [1]], 1
    )
    assert search.picks.tolist() == [1]
    assert search.probabilities[0] == pytest.approx(norm.sf(0.5), abs=0.001)
    assert search.batch_probability == search.probabilities[0]
    assert search.feasibility == 1


def test_batch_skips_row_correlated_with_pick_or_pending_row():
    model = FixedModel([1.1, 1.0, 0.5], [1, 1, 1], groups=[0, 0, 1])
    assert run_search(model, ["max"], [[0], [1]], 2).picks.tolist() == [0, 2]
    assert run_search(model, ["max"], [[0], [1]], 1, np.array([0])).picks.tolist() == [
        2
    ]


def test_noise_affects_probability_but_not_selection():
    model = FixedModel([1, 1, 0.5], [0.01, 0.01, 0.4], groups=[0, 0, 1], noise_std=2)
    search = run_search(model, ["max"], [[0], [2]], 2)
    assert search.picks[1] == 2
    assert search.probabilities[0] == pytest.approx(norm.sf(0.5), abs=0.001)


def test_limit_excludes_infeasible_samples_and_incumbents():
    model = FixedModel([[9, 5, 2], [8, 2.5, 0]], [1, 1, 1])
    search = run_search(model, ["max", None], [[4, 2], [10, 7]], 1, limit=3)
    assert search.picks.tolist() == [1]
    assert search.feasibility[0] == pytest.approx(norm.cdf(0.5), abs=0.001)
    expected = norm.cdf(0.5) * norm.cdf(1)
    assert search.probabilities[0] == pytest.approx(expected, abs=0.03)


def test_without_feasible_result_any_feasible_row_improves():
    model = FixedModel([[9, -5, 8], [8, 1, 4]], [0.1] * 3)
    search = run_search(model, ["max", None], [[4, 5], [10, 7]], 1, limit=3)
    assert search.picks.tolist() == [1]
    assert search.probabilities == search.feasibility == 1


def test_unreachable_limit_ranks_rows_by_violation():
    model = FixedModel([[9, 5, 8], [8, 4, 6]], [0.01] * 3)
    search = run_search(model, ["max", None], [[4, 5], [10, 7]], 3, limit=3)
    assert search.picks.tolist() == [1, 2, 0]
    assert (search.feasibility.max(), search.expected_gain) == (0, 0)


def test_ties_in_added_gain_are_ranked_by_own_gain():
    model = FixedModel([1, 9, 3, 2], [0.01] * 4)
    assert run_search(model, ["max"], [[0], [1]], 4).picks.tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(("goal", "best"), [("max", 2), ("min", 0), (4.5, 1)])
def test_each_goal_selects_its_best_row(goal, best):
    assert run_search(
        FixedModel([0, 5, 9], [0.1] * 3), [goal], [[2], [7]], 1
    ).picks == [best]


def test_two_goals_get_picks_along_pareto_front():
    gain, cost = [9, 9.1, 5, 2, 4], [-2, -2, -6, -9, -3]
    search = run_search(
        FixedModel([gain, cost], [0.01] * 5), ["max", "min"], [[0, 0], [4.5, -4]], 3
    )
    assert set(search.picks) == {1, 2, 3}
    assert search.probabilities == pytest.approx([1, 1, 1])


def test_a_large_pool_is_screened_in_little_memory():
    means = np.random.default_rng(0).normal(size=300_000)
    tracemalloc.start()
    search = run_search(
        FixedModel(means, np.full(300_000, 0.01)), ["max"], [[0], [1]], 1
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (search.picks, peak < 200e6) == ([means.argmax()], True)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12)
)
def test_pareto_front_has_exactly_the_non_dominated_rows(points):
    def is_dominated(p):
        return any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)

    front = [points[i] for i in find_pareto_front(np.array(points, float).T)]
    assert sorted(front) == sorted({p for p in points if not is_dominated(p)})


POOL = np.random.default_rng(0).uniform(-1, 1, (1500, 2))


def evaluate_paraboloid(x):
    return 2 - np.square(x - [0.4, -0.3]).sum(axis=-1)


def test_suggest_and_active_learning_follow_goal():
    model = kh.EnsembleRegressor(estimators=["kernels"], random_state=0)
    model.fit(POOL[:25], evaluate_paraboloid(POOL[:25]))
    high, low, aimed = (
        evaluate_paraboloid(POOL[model.suggest(POOL, 3, goal=g)])
        for g in ("max", "min", 1)
    )
    assert high.min() > 1.9
    assert low.min() < -1
    assert np.abs(aimed - 1).min() < 0.02
    history = kh.active_learning(evaluate_paraboloid, POOL, 20, batch=5, goal="max")
    assert history.label.max() >= np.sort(evaluate_paraboloid(POOL))[-2]
    for options in (
        {"goal": "best"},
        {"goal": ["max", "min"]},
        {"goal": "max", "rule": "ambiguity"},
    ):
        with pytest.raises(ValueError, match="goal"):
            model.suggest(POOL, **options)


def test_unseen_categories_are_picked_first():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"base": rng.choice(list("abc"), 230), "heat": rng.normal(size=230)}
    )
    table.loc[100:105, ["base", "heat"]] = pd.DataFrame(
        {"base": list("xxxyyz"), "heat": 0.0}, range(100, 106)
    )
    model = kh.EnsembleRegressor(estimators=["kernels"], random_state=0)
    model.fit(table[:30], table.heat[:30] ** 3)
    pool = table[30:]
    assert set(pool.base.iloc[model.suggest(pool, 5)[:3]]) == set("xyz")
    assert set(pool.base.iloc[model.suggest(pool, 2, pending=pool.loc[[105]])]) == set(
        "xy"
    )


def test_picks_are_invariant_to_units_of_each_goal():
    def select_picks(unit):
        share = np.linspace(0.05, 0.95, 19)
        model = FixedModel([share, unit * (1 - share)], [0] * 19)
        return run_search(model, ["max", "max"], [[0, 0], [0.1, 0.1 * unit]], 3).picks

    assert select_picks(1e4).tolist() == select_picks(1).tolist()
    assert select_picks(1)[0] in (8, 9, 10)


class OscillatingRegressor(RegressorMixin, BaseEstimator):
    """Knows the form of a target that is too rough for a kernel to learn."""

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.sin(40 * X[:, 0]) + np.sin(55 * X[:, 1])


def test_search_follows_ensemble_that_beats_gaussian_process():
    truth = OscillatingRegressor().predict(POOL)
    model = kh.EnsembleRegressor(
        estimators=[FrozenEstimator(OscillatingRegressor().fit(POOL, truth))]
    )
    picks = model.fit(POOL[:30], truth[:30]).suggest(POOL, 1, goal="max")
    assert truth[picks] == pytest.approx(truth.max(), abs=0.01)


def test_search_uses_logarithmic_target_scale():
    cost = 10 ** (3 * (2 - evaluate_paraboloid(POOL)))
    model = kh.EnsembleRegressor(estimators=["kernels"], random_state=0)
    picks = model.fit(POOL[:25], cost[:25]).suggest(POOL, 3, goal="min")
    assert model.scale_ == "log"
    assert cost[picks].min() < np.quantile(cost, 0.005)


def test_rows_sharing_unseen_category_are_correlated():
    table = pd.DataFrame({"base": list("abc") * 8, "heat": np.linspace(0, 1, 24)})
    y = table.heat + table.base.map({"a": 0, "b": 2, "c": 5})
    model = kh.EnsembleRegressor(estimators=["kernels"], random_state=0).fit(table, y)
    new = pd.DataFrame({"base": list("axxy"), "heat": [0.5, 0.5, 0.6, 0.5]})
    (search_posterior,) = build_readings(model.ensemble_, ["max"])
    (posterior,) = search_posterior.predict_values(model._encode_table(new), joint=True)
    assert posterior.std[1] > 10 * posterior.std[0]
    assert posterior.correlation[1, 2] > 0.95 > 0.7 > posterior.correlation[1, 3]
