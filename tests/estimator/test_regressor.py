"""`EnsembleRegressor` as a scikit-learn regressor."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from krogh_helpers import EnsembleRegressor, PoolTooFar, ambiguity
from krogh_helpers.estimator.runtime import limit_blas_threads
from krogh_helpers.estimator.weights import compute_learner_weights
from krogh_helpers.networks import compiled
from tests.estimator.test_error import NEW, NEW_Y, X, Y, compute_mse


class Constant(RegressorMixin, BaseEstimator):
    def __init__(self, value):
        self.value = value

    def fit(self, x, y):
        return self

    def predict(self, x):
        return np.full(len(x), self.value)


def fit_model(x=X, y=Y, **options):
    return EnsembleRegressor(random_state=0, **options).fit(x, y)


@pytest.fixture(scope="module")
def model():
    return fit_model()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::krogh_helpers.DoubtedLabel")
def test_scikit_learn_checks_pass_with_none_excused():
    results = check_estimator(EnsembleRegressor(n_members=2, steps=60), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_prediction_is_the_weighted_mean_of_the_members(model):
    members = model.predict_members(NEW)
    assert model.predict(NEW) == pytest.approx(model.weights_ @ members)
    returned = model.predict_interval(NEW, return_ambiguity=True)[1]
    assert returned == pytest.approx(ambiguity(members, model.weights_))
    assert model.holdout_masks_.sum(axis=0).tolist() == [1] * 60
    assert compute_mse(model) < 0.03


def test_column_of_targets_equals_flat_targets():
    flat, column = fit_model(X[:10], Y[:10]), fit_model(X[:10], Y[:10, None])
    assert np.array_equal(flat.predict(NEW), column.predict(NEW))


@pytest.mark.slow
def test_several_outputs_keep_their_units():
    model = fit_model(y=np.column_stack([Y, 1e4 * X[:, 2]]))
    truth = np.column_stack([NEW_Y, 1e4 * NEW[:, 2]])
    assert model.score(NEW, truth) > 0.95
    assert model.predict_members(NEW).shape == (50, 1500, 2)
    low, high = np.moveaxis(model.predict_interval(NEW), -1, 0)
    assert (np.mean((low < truth) & (truth < high), axis=0) > 0.8).all()
    assert len(set(model.suggest(NEW, 3))) == 3


def test_held_out_targets_do_not_reach_their_members(model):
    changed = fit_model(y=Y + 50 * model.holdout_masks_[3])
    before, after = (
        m.predict_members(NEW).reshape(5, 10, -1) for m in (model, changed)
    )
    assert np.array_equal(before[:, 3], after[:, 3])
    assert np.abs(before[:, 4] - after[:, 4]).mean() > 1


def test_out_of_fold_weights_do_not_see_the_fold(model):
    members, in_fold = [Constant(0), Constant(1)], model.holdout_masks_[3]
    before, after = (fit_model(y=y, estimators=members) for y in (Y, Y + 50 * in_fold))
    assert after.weights_ != pytest.approx(before.weights_)
    expected = before.holdout_predictions_[in_fold]
    assert after.holdout_predictions_[in_fold] == pytest.approx(expected)


def test_weights_shrink_away_from_cancelling_errors_with_few_rows():
    def compute_weights(row_count):  # the second learner errs three times as much
        signs = np.resize([1, -1], row_count)
        return compute_learner_weights(np.outer([1.0, -3], signs)[..., None], row_count)

    assert compute_weights(10)[1] == pytest.approx(
        0.25 / 16 + 15 / 16 / (1 + 9**10**0.5)
    )
    assert compute_weights(100_000)[1] == pytest.approx(0.25, abs=1e-3)


def test_predictions_are_invariant_to_units(model):
    scales, offsets = [1, 1e-9, 3600], [0, 0, 1.7e9]
    moved = fit_model(X * scales + offsets, 1e6 * Y + 1e9)
    predictions = (moved.predict(NEW * scales + offsets) - 1e9) / 1e6
    assert predictions == pytest.approx(model.predict(NEW), abs=1e-3)


def test_one_input_outlier_barely_matters(model):
    x = X.copy()
    x[np.abs(X[:, 1]).argmax(), 1] *= 1000
    assert compute_mse(fit_model(x)) < 1.5 * compute_mse(model)


@pytest.mark.slow
def test_noise_gives_about_the_mean_and_a_constant_gives_itself():
    noise = np.random.default_rng(3).normal(size=60)
    assert np.std(fit_model(y=noise).predict(NEW)) < 0.3
    constant = fit_model(y=np.full(60, 0.1))
    assert constant.predict_interval(NEW) == pytest.approx(np.full((1500, 2), 0.1))
    assert constant.estimate_error(NEW).high == pytest.approx(0, abs=1e-20)
    assert len(set(constant.suggest(NEW, 4))) == 4


def test_constant_column_is_ignored_but_new_values_in_it_are_novel(model):
    extended = fit_model(np.column_stack([X, np.full(60, 20)]))
    hotter = np.column_stack([X, np.full(60, 30)])
    assert np.array_equal(extended.predict(hotter), model.predict(X))
    assert len(extended.suggest(hotter, 2)) == 2  # not mistaken for the labelled rows
    with pytest.raises(PoolTooFar):
        extended.estimate_error(hotter)


@pytest.mark.slow
def test_five_rows_fit_and_fewer_raise():
    small = fit_model(X[:5], Y[:5])
    assert np.isfinite(small.predict(NEW)).all()
    assert 0 < small.estimate_error().low < small.estimate_error().high
    assert len(small.suggest(NEW, 2, goal="max")) == 2
    with pytest.raises(ValueError, match="needs at least 9 held-out rows"):
        small.predict_interval(NEW)
    with pytest.raises(ValueError, match="at least 5 rows"):
        fit_model(X[:4], Y[:4])


def test_refit_resets_the_state_and_a_failed_one_keeps_it(model):
    before = model.predict(NEW)
    named = pd.DataFrame(NEW[:50], columns=list("abc"))
    reused = fit_model(named, NEW_Y[:50]).fit(X, Y)
    assert np.array_equal(reused.predict(NEW), before)
    assert not hasattr(reused, "feature_names_in_")
    with pytest.raises(ValueError, match="missing"):
        reused.fit(X[:, :2], np.append(Y[1:], np.nan))
    assert np.array_equal(reused.predict(NEW), before)
    assert np.array_equal(model.predict(NEW), before)


@pytest.mark.slow
def test_refits_on_a_growing_table_compile_at_most_twice(caplog):
    get_cache_info = compiled.compile_training_loop.__wrapped__.cache_info
    before = get_cache_info().misses
    for row_count in range(20, 520, 80):
        fit_model(NEW[:row_count], NEW_Y[:row_count], steps=5, n_members=2)
    assert get_cache_info().misses - before <= 2
    assert "retracing" not in caplog.text


@pytest.mark.slow
def test_large_table_gets_detailed_networks_and_a_calibrated_error():
    rng = np.random.default_rng(0)
    x, new = rng.uniform(-2, 2, (2, 3100, 2))
    y, truth = (np.sin(6 * v[:, 0]) + rng.normal(0, 0.1, 3100) for v in (x, new))
    model = fit_model(x, y, n_members=2, steps=400)
    assert model.kinds_ == ["network", "smooth network", "detailed network"]
    mse = compute_mse(model, new, truth)
    assert mse < 0.015
    assert model.estimate_error(new).mse == pytest.approx(mse, rel=0.15)


@pytest.mark.slow
def test_grid_search_over_a_pipeline_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), EnsembleRegressor(n_members=2))
    grid = {"ensembleregressor__estimators": [[DummyRegressor()], ["kernels"]]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, Y)
    assert search.best_index_ == 1
    assert search.best_estimator_[-1].holdout_masks_.shape == (2, 60)


def test_poor_learners_get_no_weight():
    members = [LinearRegression(), DummyRegressor(), Constant(30)]
    mse = compute_mse(fit_model(estimators=members))
    assert mse < 1.1 * compute_mse(fit_model(estimators=members[:1]))
    assert mse < 0.01 * compute_mse(fit_model(estimators=members, weighting="uniform"))


@pytest.mark.parametrize(
    "unstable", [Constant(np.nan), SGDRegressor(learning_rate="constant", eta0=5)]
)
def test_diverged_member_is_reported_and_replaced(unstable):
    with pytest.warns(RuntimeWarning, match="diverged"):
        model = fit_model(estimators=[Ridge(), unstable])
    assert np.isfinite(model.predict_members(NEW)).all()
    assert compute_mse(model) < 1.1 * compute_mse(fit_model(estimators=[Ridge()]))


def test_embedding_stretches_the_relevant_input():
    x = np.random.default_rng(0).uniform(-2, 2, (50, 3))
    model = fit_model(x, np.cos(2 * x[:, 0]), estimators=["kernels"])
    # These four have about one prediction. Only the second differs in the first input.
    rows = model._encode_table([[1, 0, 0], [-1, 0, 0], [1, 2, 0], [1, 0, 2]])
    inputs, _ = model.ensemble_.compute_embeddings(rows)
    relevant, *others = np.linalg.norm(inputs[1:] - inputs[0], axis=1)
    assert relevant > 2 * max(others)


def test_overlapping_fits_restore_the_blas_thread_count():
    def get_thread_counts():
        return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}

    second_started, first_ended = Event(), Event()

    def run_second():
        with limit_blas_threads():
            second_started.set()
            first_ended.wait()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        with limit_blas_threads():
            future = pool.submit(run_second)
            second_started.wait()
            during = get_thread_counts()
        first_ended.set()
        future.result()
        assert (during, get_thread_counts()) == ({1}, {2})


@pytest.mark.parametrize(
    "options",
    [
        {"n_members": 1},
        {"steps": 0},
        {"hidden_layers": 64},
        {"hidden_layers": (8, 0)},
        {"holdout": 40},
        {"weighting": "best"},
        {"estimators": Ridge()},
    ],
)
def test_invalid_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit_model(**options)
