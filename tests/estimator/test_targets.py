"""Outliers, sentinel values, bounds and the logarithmic scale."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

import krogh_helpers as kh
from krogh_helpers.estimator.outliers import winsorize_outliers
from krogh_helpers.estimator.transform import TargetTransform

X, NEW = np.random.default_rng(1).uniform(0, 1, (2, 50, 3))


def compute_hardness(x):
    return 20 + 30 * x[:, 0] + 10 * np.sin(4 * x[:, 1])


Y = (compute_hardness(X) + np.random.default_rng(2).normal(size=50)).round(1)


def fit_model(x, y, trust=(), estimators=("kernels",), **options):
    model = kh.EnsembleRegressor(estimators=estimators, random_state=0, **options)
    return model.fit(x, y, trust=trust)


def compute_rmse(model):
    return np.mean((model.predict(NEW) - compute_hardness(NEW)) ** 2) ** 0.5


def replace_labels(replacements):
    y = Y.copy()
    y[list(replacements)] = list(replacements.values())
    return y


@pytest.mark.parametrize(
    "typos",
    [
        {3: 10 * Y[3]},
        {8: Y[8] / 10},
        {3: 1000 * Y[3], 9: 10 * Y[9]},
        {0: 9999},
        {5: -1},
    ],
    ids=str,
)
def test_only_the_outliers_are_winsorized_toward_their_side(typos):
    y, indices = replace_labels(typos), list(typos)
    result = winsorize_outliers((X - 0.5) / 0.29, y, np.zeros(50, bool))
    assert np.flatnonzero(result != y).tolist() == indices
    assert (np.sign(result - Y) == np.sign(y - Y)).all()
    assert np.abs(result - Y).max() < 0.5 * np.ptp(Y) * (1 + 5 * (len(typos) > 1))


def test_narrow_peak_in_a_large_table_is_no_outlier_but_a_typo_is():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 2))
    peak = 4 * np.exp(-np.square(x / 0.15).sum(axis=1))
    y = x[:, 0] + peak + rng.normal(0, 0.05, len(x))
    y[7] += 30
    winsorized = winsorize_outliers(x, y, np.zeros(len(y), bool))
    assert np.flatnonzero(winsorized != y).tolist() == [7]


def test_outlier_is_winsorized_for_training_and_typed_in_the_error():
    y = replace_labels({3: 10 * Y[3]})
    with pytest.warns(kh.DoubtedLabel, match=r"trust=\[3\]"):
        model = fit_model(X, y)
    assert model.doubted_.tolist() == [3]
    assert model.holdout_masks_[:, 3].sum() == 1
    assert compute_rmse(model) < 1
    oof_mse = np.mean((model.holdout_predictions_ - y) ** 2)
    assert model.estimate_error().cross_validation == pytest.approx(oof_mse)
    assert compute_rmse(fit_model(X, y, trust=[3])) > 3
    with pytest.raises(ValueError, match="trust must be"):
        fit_model(X, y, trust=[50])


@pytest.mark.filterwarnings("ignore::krogh_helpers.DoubtedLabel")
def test_search_follows_up_a_real_hit():
    def measure_yield(x):
        return 10 + 4 * x[:, 2] + 80 * np.exp(-60 * np.square(x - X[7]).sum(axis=1))

    pool = np.random.default_rng(0).uniform(0, 1, (800, 3))
    model = fit_model(X[:20], measure_yield(X[:20]))
    assert model.doubted_.tolist() == [7]
    picks = pool[model.suggest(pool, 5, goal="max")]
    assert measure_yield(picks).max() > 50


@pytest.mark.parametrize(
    "y",
    [np.where(np.arange(50) == 4, 37.0, 0), 99 - np.abs(Y - Y[6]), Y - np.sort(Y)[1]],
    ids=["single hit", "best is 99", "lone negative"],
)
def test_unusual_labels_are_learned_as_typed(y):
    with warnings.catch_warnings(action="error"):
        model = fit_model(X, y)
    assert np.array_equal(model.ensemble_.winsorized_targets[:, 0], y)
    assert model.estimate_error().mse > 0


@pytest.mark.parametrize("sentinel", [-999, -9999])
def test_sentinel_labels_are_missing(sentinel):
    indices = [1, 5, 20, 21, 40]
    with pytest.warns(kh.DoubtedLabel, match="1, 5, 20, 21, 40"):
        model = fit_model(X, replace_labels(dict.fromkeys(indices, sentinel)))
    clean = fit_model(np.delete(X, indices, axis=0), np.delete(Y, indices))
    assert model.holdout_masks_[:, indices].all()
    assert model.holdout_predictions_ == pytest.approx(Y, abs=5)
    assert model.predict(NEW) == pytest.approx(clean.predict(NEW), abs=0.3)
    with pytest.raises(ValueError, match="at least 5 rows"):
        fit_model(X[:6], replace_labels({0: sentinel, 1: sentinel})[:6])


@pytest.mark.parametrize(
    ("y", "options", "bounds"),
    [
        (20 + 40 * X[:, 0], {}, [-np.inf, np.inf]),
        (pd.Series(60 + 39 * X[:, 0], name="hardness (%)"), {}, [-np.inf, np.inf]),
        (np.append(0, 20 + 40 * X[1:, 0]), {}, [-np.inf, np.inf]),
        ((40 * X[:, 0] - 8).clip(0), {}, [0, np.inf]),
        ((150 * X[:, 0] - 20).clip(0, 100), {}, [0, 100]),
        ((150 * X[:, 0] - 40).clip(None, 100), {}, [-np.inf, 100]),
        (10 ** (3 * X[:, 0]), {}, [0, np.inf]),
        ((40 * X[:, 0] - 8).clip(0), {"bounds": (None, None)}, [-np.inf, np.inf]),
        (40 * X[:, 0], {"bounds": (-2, 45)}, [-2, 45]),
    ],
)
def test_bounds_are_declared_or_shown_by_the_labels(y, options, bounds):
    model = fit_model(X, y, True, [LinearRegression()], **options)
    far = [[-0.3, 0.5, 0.5], [1.3, 0.5, 0.5]]
    assert model.bounds_.tolist() == bounds
    expected = LinearRegression().fit(X, y).predict(far).clip(*bounds)
    assert model.predict(far) == pytest.approx(expected, rel=0.03, abs=1e-4)
    intervals = model.predict_interval(far)
    assert bounds[0] <= intervals.min() <= intervals.max() <= bounds[1]


def test_aim_beyond_a_bound_lifts_it_unless_it_was_declared():
    y, pool = (40 * X[:, 0] - 3).clip(0), NEW * [2, 1, 1] - [1, 0, 0]
    model = fit_model(X, y)
    assert model.bounds_[0] == 0
    assert pool[model.suggest(pool, 3, goal=-15), 0].max() < 0
    with pytest.raises(ValueError, match="-15, lies outside the declared bounds"):
        fit_model(X, y, bounds=(0, None)).suggest(pool, goal=-15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, 30)}, "outside the bounds"),
        ({"bounds": (5, 1)}, "bounds must be"),
        ({"bounds": 100}, "bounds must be"),
        ({"bounds": (None, None), "scale": "log"}, "needs a lower bound"),
        ({"scale": "root"}, "scale must be"),
    ],
)
def test_invalid_bounds_and_scales_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit_model(X, Y, **options)


@pytest.mark.filterwarnings("ignore::krogh_helpers.DoubtedLabel")
@pytest.mark.parametrize("factor", [1, 10])
def test_decades_are_learned_in_logarithms_despite_a_typo(factor):
    logarithmic = []
    for rng in map(np.random.default_rng, range(5)):
        y, truth = (
            10 ** (4 * x[:, 0] + x[:, 1] + rng.normal(0, 0.04, 50)) for x in (X, NEW)
        )
        y[y.argmax()] *= factor
        if (model := fit_model(X, y)).scale_ == "log":
            logarithmic.append((pickle.loads(pickle.dumps(model)), truth))
    # With its warps, the linear scale is a close second beside a typo.
    assert len(logarithmic) >= (5 if factor == 1 else 3)
    model, truth = logarithmic[0]
    prediction = model.predict(NEW)
    low, high = model.predict_interval(NEW).T
    assert np.median(np.abs(prediction / truth - 1)) < 0.12 + 0.01 * factor
    assert np.mean((low < truth) & (truth < high)) >= 0.8
    assert np.median(high / low) < 2 + 0.2 * factor
    assert prediction == pytest.approx(model.weights_ @ model.predict_members(NEW))
    std = model.predict(NEW, return_std=True)[1]
    assert 0.05 < np.median(std / prediction) < 0.2 + 0.05 * factor


def test_line_through_zero_stays_on_the_linear_scale():
    x = np.append(np.linspace(0.001, 0.02, 10), np.linspace(0.1, 1, 30))[:, None]
    y = np.abs(50 * x[:, 0] + np.random.default_rng(0).normal(0, 0.3, 40))
    assert fit_model(x, y).scale_ == "linear"


def test_frozen_model_keeps_its_units_on_a_logarithmic_scale():
    frozen = FrozenEstimator(LinearRegression().fit(X, Y))
    model = fit_model(X, Y, estimators=[frozen], scale="log")
    assert model.predict(NEW) == pytest.approx(frozen.predict(NEW))


@given(st.integers(0, 10**6), st.sampled_from([np.inf, 100]))
def test_transform_inverts_and_has_the_stated_slope(seed, high):
    y = np.append([0, 100], np.random.default_rng(seed).uniform(0, 10, 9) ** 2)[:, None]
    linear = TargetTransform.from_bounds(np.array([[0, high]]))
    log = linear.to_logarithmic(y, always=True)
    assert log.invert_transform(log.transform(y)) == pytest.approx(y, abs=1e-9)
    inner = y.clip(1, 99)
    expected = (log.transform(inner + 1e-6) - log.transform(inner - 1e-6)) / 2e-6
    assert log.compute_slope(inner) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_exact_label_in_a_steep_corner_is_not_winsorized(seed):
    x = np.random.default_rng(seed).uniform(-1.7, 1.2, (40, 2))
    x[0] = 1.7
    y = np.exp(x.sum(axis=1)) + 5
    assert np.array_equal(winsorize_outliers(x, y, np.zeros(40, bool)), y)
