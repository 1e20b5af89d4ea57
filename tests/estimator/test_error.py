"""The error estimate and the intervals."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from krogh_helpers import EnsembleRegressor, PoolTooFar
from krogh_helpers.estimator.intervals import Calibration


def make_problem(row_count, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, 3))
    return x, np.sin(x[:, 0]) + 0.5 * x[:, 1] + noise * rng.normal(size=row_count)


X, Y = make_problem(60)
NEW, NEW_Y = make_problem(1500, seed=1)


def fit_model(x=X, y=Y, groups=None, estimators=("kernels",), **options):
    model = EnsembleRegressor(estimators=estimators, random_state=0, **options)
    return model.fit(x, y, groups)


def compute_mse(model, x=NEW, y=NEW_Y):
    return np.mean((model.predict(x) - y) ** 2)


@pytest.fixture(scope="module")
def model():
    return fit_model()


def test_estimate_is_equation_10_with_the_variance_ratio(model):
    squares, ensemble = (model.holdout_predictions_ - Y) ** 2, model.ensemble_
    weighted = model.weights_[:, None] * model.predict_members(NEW)
    ambiguity = (10 * weighted.reshape(-1, 10, 1500).sum(axis=0)).var(axis=0).mean()
    prediction = model.predict(NEW)[:, None]
    pool = ensemble.predict_fold_variance(model._encode_table(NEW), prediction).mean()
    held_out = ensemble.calibration.variances[ensemble.calibration_rows.argsort(), 0]
    weights = 1 / (held_out + pool)
    member_mse = weights @ squares * pool / (weights @ held_out)
    error = model.estimate_error(NEW)
    assert ambiguity < 0.3 * member_mse
    assert error.cross_validation == pytest.approx(squares.mean())
    assert error.mse == pytest.approx(member_mse - ambiguity, rel=0.05)


@pytest.mark.parametrize("holdout", [None, 0.05, 0.3])
@pytest.mark.slow
def test_estimates_and_intervals_are_calibrated(holdout):
    members, records = [Ridge(), DecisionTreeRegressor(min_samples_leaf=3)], []
    x, y = make_problem(500, seed=100, noise=0.3)
    for seed in range(20):
        model = fit_model(*make_problem(100, seed, 0.3), None, members, holdout=holdout)
        error, truth = model.estimate_error(x), compute_mse(model, x, y)
        low, high = model.predict_interval(x).T
        variance = np.mean(model.predict(x, return_std=True)[1] ** 2)
        covered = [error.low < truth < error.high, np.mean((low < y) & (y < high))]
        records.append(
            [error.mse, model.estimate_error().mse, variance, truth, *covered]
        )
    with_pool, without_pool, variance, truth, in_range, coverage = np.mean(records, 0)
    assert [with_pool, without_pool] == pytest.approx([truth] * 2, rel=0.17)
    assert 0.95 * truth < variance < 1.5 * truth
    assert in_range >= 0.8
    assert 0.88 < coverage < 0.96


@pytest.mark.parametrize(
    "estimators", [["kernels"], [Ridge()], [DecisionTreeRegressor()]]
)
def test_farther_pool_never_gets_a_lower_estimate(estimators):
    model = fit_model(estimators=estimators)
    near = model.estimate_error(NEW).mse
    for shift in (0.5, 1, 2):
        try:
            assert model.estimate_error(NEW + shift).mse >= near
        except PoolTooFar:
            assert shift >= 1
    with pytest.raises(PoolTooFar, match="farther from the labelled rows"):
        model.estimate_error(NEW + 4)


def test_estimate_rises_with_distance_even_if_the_members_agree():
    clustered = np.repeat(X[:12], 5, axis=0) + 0.1 * NEW[:60]
    y = np.sin(2 * clustered).sum(axis=1)
    model = fit_model(clustered, y, range(60), [DummyRegressor(strategy="median")])
    pool = np.vstack([clustered + 0.01, NEW[100:115]])
    assert model.estimate_error(pool).mse > 1.2 * model.estimate_error().mse


def test_estimate_falls_if_the_labels_are_the_isolated_rows():
    rng = np.random.default_rng(0)
    pool = rng.normal(0, 0.5, (400, 2))
    x = np.vstack([rng.normal(0, 0.5, (20, 2)), rng.normal(0, 3, (40, 2))])
    y, truth = (np.sin(v).sum(axis=1) + rng.normal(0, 0.05, len(v)) for v in (x, pool))
    model = fit_model(x, y)
    mse, error = compute_mse(model, pool, truth), model.estimate_error(pool)
    assert 0.5 * mse < error.mse < 2 * mse
    assert error.mse < 0.35 * model.estimate_error().mse


@pytest.mark.filterwarnings("ignore::krogh_helpers.DoubtedLabel")
def test_variance_ratio_does_not_multiply_an_outlier():
    y = X[:, 0] + 30 * (np.arange(60) == 4)
    pool = NEW[:50].copy()
    pool[0, 0] = np.nan  # it has far more variance than the exact labels have
    error = fit_model(X, y).estimate_error(pool)
    assert error.mse == pytest.approx(30**2 / 60, rel=0.05)


def calibrate_residuals(scores, variance, groups):
    """Return the calibration of one output whose residuals are proportional to `scores`."""
    variance = np.asarray(variance, float)[:, None]
    residuals = scores[:, None] * np.sqrt(variance + 0.1 * variance.mean())
    zeros = np.zeros_like(variance)
    return Calibration.from_residuals(
        residuals, residuals, residuals, variance, zeros, zeros + 1, groups
    )


@pytest.mark.parametrize(("group_count", "rank"), [(60, 55), (20, 57), (5, 60)])
def test_calibration_counts_groups(group_count, rank):
    scores, groups = np.arange(1.0, 61), np.arange(60) % group_count
    calibration = calibrate_residuals(scores, np.ones(60), groups)
    assert calibration.compute_quantile(0.9) == calibration.scores[rank - 1]
    variance = calibration.scale_variance(np.ones(1), np.zeros(1), np.ones(1))
    inflation = group_count / (group_count - 2)
    assert variance == pytest.approx(inflation * np.mean(1.1 * scores**2))


def test_easy_clustered_rows_do_not_outvote_isolated_rows():
    is_isolated = np.arange(200) < 15
    scores = np.where(is_isolated, 3.0, 1.0)
    calibration = calibrate_residuals(scores, is_isolated + 0.001, np.arange(200))
    assert calibration.compute_quantile(0.9) == pytest.approx(calibration.scores[0])
    assert calibration.effective_count < 30


def test_intervals_are_centred_and_wider_far_from_the_labels(model):
    intervals = model.predict_interval(NEW)
    assert intervals.mean(axis=1) == pytest.approx(model.predict(NEW))
    widths = np.diff(intervals)[np.argsort(np.abs(NEW[:, 0])), 0]
    assert widths[-50:].mean() > 1.3 * widths[:150].mean()


def test_intervals_agree_with_the_estimate_on_a_design_with_a_centre_point():
    corners = np.indices((2,) * 4).reshape(4, -1).T * 2.0 - 1
    x = np.vstack([corners, np.zeros(4)])
    noise = np.random.default_rng(0).normal(0, 0.5, 17)
    y = x @ [4, 3, 2, 0] + noise + 40 * (np.arange(17) == 16)
    model = EnsembleRegressor(estimators=["kernels"], random_state=0)
    pool = np.random.default_rng(0).uniform(-1, 1, (500, 4))
    half_widths = np.diff(model.fit(x, y, trust=True).predict_interval(pool)) / 2
    assert 0.5 < half_widths.mean() / model.estimate_error(pool).mse ** 0.5 < 4


@pytest.mark.parametrize("noise", [0, 0.5])
def test_prediction_beyond_all_labels_widens_only_an_inexact_interval(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (16, 3))
    y = x.sum(axis=1) + rng.normal(0, noise, 16)
    model, corner = fit_model(x, y), np.full((1, 3), 1.5)
    excess = model.predict(corner)[0] - y.max()
    half_width = np.diff(model.predict_interval(corner))[0, 0] / 2
    assert excess > 0.5
    assert half_width > excess if noise else half_width < 0.2 * excess


@pytest.mark.slow
def test_estimate_follows_an_exact_function_along_our_batches():
    log_ratios = []
    for seed in range(4):
        x = np.random.default_rng(seed).uniform(1, 3, (400, 4))
        y = x[:, 0] ** 2 * np.sqrt(x[:, 1]) / (x[:, 2] + x[:, 3])
        labelled = np.arange(16)
        for _ in range(3):
            picks = fit_model(x[labelled], y[labelled]).suggest(x, 16)
            labelled = np.append(labelled, picks)
        model = fit_model(x[labelled], y[labelled])
        pool = np.delete(np.arange(400), labelled)
        mse = compute_mse(model, x[pool], y[pool])
        assert not len(model.doubted_)
        assert mse < 1e-4 * y.var()
        log_ratios.append(np.log(model.estimate_error(x[pool]).mse / mse) / 2)
    assert 0.67 < np.exp(np.mean(log_ratios)) < 1.5
