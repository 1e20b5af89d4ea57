"""Related rows share a hold-out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold

import krogh_helpers as kh
from krogh_helpers.datasets import load_concrete
from krogh_helpers.estimator.folds import assign_holdout_groups
from krogh_helpers.estimator.groups import infer_groups
from krogh_helpers.estimator.intercepts import estimate_intercepts
from krogh_helpers.tables.encoder import Encoder


def find_groups(x, y=None, pool=None):
    encoder = Encoder.fit(x)
    y = np.asarray(x, float) @ np.ones(x.shape[1]) if y is None else np.asarray(y)
    pool = None if pool is None else encoder.encode_table(pool)
    grouping = infer_groups(encoder.encode_table(x), y[:, None], pool)
    return grouping and grouping.groups


def assert_recovers(groups, expected):
    assert pd.Series(groups).groupby(expected).nunique().max() == 1
    assert groups.max() + 1 >= 0.75 * len(set(expected))


def fit_kernels(x, y, groups=None):
    return kh.EnsembleRegressor(estimators=["kernels"], random_state=0).fit(
        x, y, groups
    )


def make_related_rows(rng, relation, lengths=3):
    """Return each row's sample, of 18; the rows, in no order; and 200 unrelated rows."""
    samples = rng.permutation(np.repeat(np.arange(18), lengths))
    x, pool = rng.normal(size=(18, 5))[samples], rng.normal(size=(200, 5))
    if relation == "jitter":
        x += rng.normal(0, 0.02, x.shape)
    elif relation == "covariates":
        x[:, 3:] = rng.normal(size=(len(x), 2))
    else:
        x[:, 4] = pd.Series(samples).groupby(samples).cumcount()
        pool[:, 4] = rng.choice(3, 200)
    return samples, x, pool


@pytest.mark.parametrize("relation", ["jitter", "covariates", "time course"])
@given(st.integers(0, 10**6), st.booleans())
@settings(max_examples=12)
def test_groups_are_found_whatever_their_lengths(relation, seed, is_equal):
    rng = np.random.default_rng(seed)
    lengths = 3 if is_equal else rng.integers(1, 12, 18)
    samples, x, pool = make_related_rows(rng, relation, lengths)
    assert_recovers(find_groups(x), samples)
    assert_recovers(find_groups(x, pool=pool), samples)


def test_numbered_replicates_are_found_among_few_inputs():
    x, pool = np.random.default_rng(0).uniform(size=(2, 60, 3))
    x[:, :2], x[:, 2] = np.repeat(x[::3, :2], 3, axis=0), np.arange(60) % 3
    assert_recovers(find_groups(x), np.arange(60) // 3)
    assert_recovers(find_groups(x, pool=pool), np.arange(60) // 3)


def test_replicates_within_a_series_join_the_series():
    x, pool = np.random.default_rng(0).uniform(size=(2, 72, 6))
    x[:, :4] = np.repeat(x[::6, :4], 6, axis=0)
    x[:, 4], x[:, 5] = np.arange(72) % 3, np.arange(72) % 2
    assert_recovers(find_groups(x, pool=pool), np.arange(72) // 6)


@pytest.mark.parametrize("has_covariate", [False, True])
def test_replicated_factorial_gets_the_error_without_its_index(has_covariate):
    rng = np.random.default_rng(0)
    levels = {"ph": [5, 7, 9], "salt": [0, 1, 2], "heat": [30, 60], "run": [1, 2, 3, 4]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(False)
    if has_covariate:
        table["humidity"] = rng.normal(40, 3, 72)
    y = np.repeat(rng.normal(0, 3, 18), 4) + rng.normal(0, 0.3, 72)
    model = fit_kernels(table, y)
    expected = fit_kernels(table[["ph", "salt", "heat"]], y).estimate_error().mse
    assert model.related_ == "the same ph, salt, heat"
    assert 0.5 < model.estimate_error().mse / expected < 2


def test_series_of_one_continuous_input_are_found_beside_a_pool():
    rng = np.random.default_rng(0)
    samples = np.column_stack([np.geomspace(4, 9, 14), np.arange(14) % 2])
    x = np.column_stack([np.repeat(samples, 3, axis=0), np.arange(42) % 3])
    pool = np.column_stack([rng.uniform(4, 9, 99), rng.integers(2, size=(99, 2))])
    assert_recovers(find_groups(x, pool=pool), np.arange(42) // 3)


def test_series_are_not_grouped_if_the_candidates_continue_them():
    _, x, _ = make_related_rows(np.random.default_rng(0), "time course")
    assert find_groups(x, pool=x + np.array([0, 0, 0, 0, 0.5])) is None


@given(st.integers(0, 10**6), st.sampled_from([15, 40, 120]))
@settings(max_examples=10)
def test_random_draws_and_screens_have_no_groups(seed, size):
    rng = np.random.default_rng(seed)
    levels = [range(6), [1, 2, 5], [20, 40, 60, 80], [0, 1], range(5)]
    screen = pd.MultiIndex.from_product(levels).to_frame(index=False)
    uniform = pd.DataFrame(rng.uniform(size=(300, 4)).round(2))
    for table in (screen, uniform):
        shuffled = table.iloc[rng.permutation(len(table))]
        y = (shuffled / shuffled.std()).sum(axis=1)
        assert find_groups(shuffled[:size], y[:size]) is None
        assert find_groups(shuffled[:size], y[:size], shuffled[size:]) is None
    assert find_groups(screen, (screen / screen.std()).sum(axis=1)) is None


def test_a_random_draw_of_concrete_is_not_grouped_beside_its_pool():
    x, y = load_concrete()
    order = np.random.default_rng(0).permutation(len(y))
    known, pool = order[:60], order[60:]
    assert find_groups(x.iloc[known], y.iloc[known], x.iloc[pool]) is None


def test_near_duplicates_do_not_lower_the_estimate():
    rng = np.random.default_rng(0)
    samples, x, pool = make_related_rows(rng, "jitter")
    y = x[:, 0] + rng.normal(size=18)[samples]
    model, ungrouped = fit_kernels(x, y), fit_kernels(x, y, np.arange(54))
    mse = np.mean((model.predict(pool) - pool[:, 0]) ** 2) + 1
    assert (model.related_, ungrouped.related_) == ("nearly the same inputs", None)
    assert 0.36 < model.estimate_error().mse / mse < 2.25
    assert ungrouped.estimate_error().mse < 0.2 * model.estimate_error().mse


def test_grouping_costs_no_accuracy_on_new_rows_of_labelled_series():
    rng = np.random.default_rng(0)
    samples, x, _ = make_related_rows(rng, "time course", 5)
    y = rng.normal(0, 3, 18)[samples] + 0.1 * x[:, 4]
    model = fit_kernels(x, y)
    between = x + np.array([0, 0, 0, 0, 0.5])
    assert model.predict(between) == pytest.approx(y + 0.05, abs=0.05)
    members = model.predict_members(x).reshape(-1, 10, len(x))
    held_out_errors = np.square(members - y)[:, model.holdout_masks_]
    assert held_out_errors.mean() > 4  # the labelled rows stay held out


@given(st.integers(0, 10**6), st.integers(0, 4))
@settings(max_examples=6)
def test_predictions_are_continuous_around_a_labelled_series(seed, column):
    rng = np.random.default_rng(seed)
    samples, x, _ = make_related_rows(rng, "time course", 4)
    y = rng.normal(0, 3, 18)[samples] + 0.3 * x[:, 4]
    model = kh.EnsembleRegressor(estimators=[Ridge()], random_state=0).fit(x, y)
    assert model.related_
    assert model.predict(x.astype("f4")) == pytest.approx(model.predict(x), abs=1e-4)
    for step in (1e-6 * np.eye(5)[column], 1e-6 * np.eye(5)[4]):
        assert model.predict(x + step) == pytest.approx(model.predict(x), abs=1e-4)
    path = x[0] + np.linspace(-0.1, 0.1, 4001)[:, None] * np.eye(5)[column]
    assert np.abs(np.diff(model.predict(path))).max() < 0.1


@pytest.mark.parametrize("is_frozen", [False, True])
def test_new_row_of_a_labelled_series_gets_its_intercept(is_frozen):
    rng = np.random.default_rng(0)
    samples, x, unrelated = make_related_rows(rng, "time course", 5)
    y = rng.normal(0, 3, 18)[samples]
    learner = DummyRegressor(strategy="constant", constant=0)
    learner = FrozenEstimator(learner.fit(x, y)) if is_frozen else learner
    with pytest.warns(RuntimeWarning, match="no better than predicting the mean"):
        model = kh.EnsembleRegressor(estimators=[learner], random_state=0).fit(x, y)
    between = x + np.array([0, 0, 0, 0, 0.5])
    assert model.predict(between) == pytest.approx(0 * y if is_frozen else y)
    assert np.ptp(model.predict(unrelated)) == 0


@pytest.mark.parametrize(("group_std", "expected"), [(0, 0), (1, 0.8), (100, 1)])
def test_intercepts_shrink_by_the_share_of_noise(group_std, expected):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(5000), 4)
    residuals = rng.normal(0, group_std, 5000)[groups] + rng.normal(size=len(groups))
    means = residuals.reshape(-1, 4).mean(axis=1)
    shares = estimate_intercepts(residuals[:, None], groups)[:, 0] / means
    assert shares == pytest.approx(expected, abs=0.05)


def test_grid_search_without_routing_still_groups_series():
    rng = np.random.default_rng(0)
    samples, x, _ = make_related_rows(rng, "time course", rng.integers(2, 8, 18))
    search = GridSearchCV(
        kh.EnsembleRegressor(estimators=[Ridge()]), {"n_members": [6]}, cv=GroupKFold(2)
    )
    masks = search.fit(x, x[:, 0], groups=samples).best_estimator_.holdout_masks_
    assert pd.Series(masks.argmax(axis=0)).groupby(samples).nunique().max() == 1


def test_exact_replicates_and_declared_groups_share_a_holdout():
    x = np.random.default_rng(0).normal(size=(60, 3))
    model = kh.EnsembleRegressor(estimators=[Ridge()], random_state=0)
    masks = model.fit(np.repeat(x[:20], 3, axis=0), x[:, 0]).holdout_masks_
    assert np.ptp(masks.reshape(10, 20, 3).astype(int), axis=2).max() == 0
    x[59] = x[0]  # this replicate joins the first group to the last
    masks = model.fit(x, x[:, 0], np.repeat(list("abcdef"), 10)).holdout_masks_
    assert sorted(masks.sum(axis=1)) == [10, 10, 10, 10, 20]


def test_few_design_points_keep_their_duplicates_together():
    x = np.repeat(np.arange(8.0), 2)[:, None]
    groups = assign_holdout_groups(Encoder.fit(x).encode_table(x), None)
    assert groups[::2].tolist() == groups[1::2].tolist()


def test_few_design_points_with_many_replicates_are_all_learned():
    codes, noise = np.arange(60) % 3, np.random.default_rng(0).normal(0, 0.05, 60)
    table = pd.DataFrame({"dose": np.array(list("abc"))[codes]})
    predictions = fit_kernels(table, codes**2 + noise).predict(table[:3])
    assert predictions == pytest.approx([0, 1, 4], abs=0.05)
