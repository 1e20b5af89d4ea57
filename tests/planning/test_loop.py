import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import krogh_helpers as kh
from krogh_helpers.theory.queries import scale_to_unit_variance

# Labels everywhere but in two gaps, around -2 and 2.
X = np.concatenate([np.linspace(a, a + 2, 12) for a in (-5, -1, 3)])[:, None]
POOL = np.random.default_rng(0).uniform(-5, 5, (300, 1))


def compute_wave(x):
    return np.sin(2 * x[..., 0])


def make_quick_model():
    return kh.EnsembleRegressor(
        estimators=[Ridge(), KNeighborsRegressor(2)], random_state=0
    )


@pytest.fixture(scope="module")
def model():
    return kh.EnsembleRegressor(random_state=0).fit(X, compute_wave(X))


def test_duplicates_are_suggested_only_after_all_distinct_rows(model):
    pool = np.repeat([[2.0], [0.05]], 5, axis=0)
    picks = model.suggest(pool, 6)
    assert len(set(picks)) == 6
    assert set(pool[picks[:2], 0]) == {2.0, 0.05}


def test_batch_covers_both_peaks_where_the_ambiguity_rule_clusters(model):
    pool = np.vstack([2 + POOL[:50] / 1000, -2 + POOL[:50] / 1000, X + 0.01])
    assert set(pool[model.suggest(pool, 2), 0].round()) == {-2, 2}
    top = model.suggest(pool, 4, rule="ambiguity")
    assert np.array_equal(
        top, kh.most_ambiguous(model.predict_members(pool), model.weights_, 4)
    )
    assert np.ptp(pool[top]) < 0.1


def test_noisy_region_takes_less_of_a_batch_than_under_the_papers_rule():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, (80, 1))
    y = np.where(x[:, 0] > 3, rng.normal(size=80), compute_wave(x))
    model = kh.EnsembleRegressor(random_state=0).fit(x, y)
    batch, top = (POOL[model.suggest(POOL, 20, rule=r)] for r in ("batch", "ambiguity"))
    assert np.mean(batch > 3) <= 0.7 < 0.9 < np.mean(top > 3)


def test_picks_keep_away_from_pending_rows(model):
    first = POOL[model.suggest(POOL)]
    assert abs(POOL[model.suggest(POOL, pending=first)] - first) > 0.3


@pytest.mark.parametrize("rule", ["batch", "ambiguity"])
def test_labelled_rows_are_never_suggested_and_positions_ignore_the_index(model, rule):
    pool = pd.DataFrame(np.vstack([X, X[:1] + 1e-4]), index=[7] * 37)
    assert model.suggest(pool, rule=rule).tolist() == [36]
    with pytest.raises(ValueError, match="n=2 exceeds the 1 rows of X_pool"):
        model.suggest(pool, 2, rule=rule)
    with pytest.raises(ValueError, match="X_pool is empty"):
        model.suggest(pool[:0], rule=rule)


def test_batch_may_be_as_large_as_the_pool(model):
    pool = np.linspace(-5.01, 5.01, 700)[:, None]
    assert sorted(model.suggest(pool, 700)) == list(range(700))


@pytest.mark.slow
def test_large_pool_needs_little_memory():
    rng = np.random.default_rng(0)
    x, pool = rng.normal(size=(2000, 4)), rng.normal(size=(300_000, 4))
    model = kh.EnsembleRegressor(steps=5, n_members=2).fit(x, compute_wave(x))
    tracemalloc.start()
    model.suggest(pool, 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6  # labels x candidates would be 4,800 MB


def test_loop_stops_on_its_budget_and_its_history_is_traceable():
    history = kh.active_learning(compute_wave, POOL, 27, model=make_quick_model())
    assert history.attrs["stopped"] == "budget spent"
    assert history["round"].value_counts(sort=False).tolist() == [8, 8, 8, 3]
    assert history.position.is_unique
    assert np.array_equal(history.label, compute_wave(POOL[history.position]))
    assert np.array_equal(history[[0]], POOL[history.position])
    assert history.estimated_mse.notna().tolist() == [False] * 16 + [True] * 11


def test_loop_stops_on_an_empty_pool_or_a_target_error():
    pool = pd.DataFrame({"x": POOL[:13, 0], "kind": list("ab") * 6 + ["a"]})
    history = kh.active_learning(
        lambda row: row.x, pool, 50, batch=5, model=make_quick_model()
    )
    assert (len(history), history.attrs["stopped"]) == (13, "pool empty")
    rng = np.random.default_rng(0)
    history = kh.active_learning(
        compute_wave,
        lambda: rng.uniform(-5, 5, (99, 1)),
        200,
        target_error=0.1,
        model=make_quick_model(),
    )
    mse = history.attrs["estimated_mse"]
    assert history.attrs["stopped"] == (
        f"target error reached: the estimated MSE is {mse:.3g}, "
        f"which is an RMSE of {mse**0.5:.3g}"
    )
    assert (
        np.mean(
            (
                make_quick_model().fit(history[[0]], history.label).predict(POOL)
                - compute_wave(POOL)
            )
            ** 2
        )
        < 0.1
    )


@pytest.mark.parametrize(
    "error_type", [KeyboardInterrupt, OSError, StopIteration, SystemExit]
)
def test_history_keeps_every_label_after_an_exception(error_type):
    returned = []

    def measure_row(row):
        if len(returned) == 11:
            raise error_type
        returned.append(np.nan if len(returned) == 2 else compute_wave(row))
        return returned[-1]

    history = kh.active_learning(
        measure_row, POOL, 30, X=X, y=compute_wave(X), model=make_quick_model()
    )
    assert np.array_equal(history.label, returned, equal_nan=True)
    assert history.attrs["stopped"] != "budget spent"
    more = kh.active_learning(
        compute_wave, POOL, 9, X=history[[0]], y=history.label, model=make_quick_model()
    )
    assert not set(more.position) & set(history.position)


@pytest.mark.parametrize("outputs", [1, 2])
def test_oracle_may_reuse_one_array(outputs):
    answer = np.empty(outputs)

    def measure_row(row):
        answer[:] = compute_wave(row)
        return answer

    history = kh.active_learning(measure_row, POOL, 20, model=make_quick_model())
    assert history.attrs["stopped"] == "budget spent"
    labels = np.vstack(history.label)
    assert np.array_equal(labels.T, [compute_wave(POOL[history.position])] * outputs)


def test_advise_and_the_loop_make_the_same_plan_around_a_failed_row():
    y = np.append(compute_wave(X), np.nan)
    tried = np.vstack([X, [[2.0]]])
    history = kh.active_learning(compute_wave, POOL, 4, X=tried, y=y)
    sheet = pd.DataFrame({"x": np.append(tried, POOL)})
    sheet["y"] = pd.Series([*compute_wave(X), "failed"])
    picks = kh.advise(sheet, "y", 4).picks
    assert picks.x.tolist() == history[0].tolist()
    assert (picks.x - 2).abs().min() > 0.1


def test_picks_are_denser_where_the_target_is_steep():
    x = np.linspace(-5, 5, 41)[:, None]
    model = kh.EnsembleRegressor(estimators=[Ramp()]).fit(x, np.clip(x[:, 0], 0, 1))
    picks = POOL[model.suggest(POOL, 30), 0]
    assert np.sum((picks > 0) & (picks < 1)) >= 6  # in a tenth of the pool
    assert picks.min() < -2 < 2 < picks.max()  # rounding errors are no disagreement


class Ramp(RegressorMixin, BaseEstimator):
    """Its copies all agree, so only the predictions can draw the picks."""

    def fit(self, x, y):
        return self

    def predict(self, x):
        return np.clip(2.96 * x[:, 0], 0, 1)


def test_equal_labels_do_not_count_as_reaching_the_target_error():
    history = kh.active_learning(
        lambda _: 0.0, POOL, 24, target_error=1, model=make_quick_model()
    )
    assert history.attrs["stopped"] == "budget spent"
    assert history.estimated_mse.isna().all()


def test_single_hit_does_not_count_as_reaching_the_target_error():
    y = np.where(np.arange(36) == 7, 30.0, 0)
    history = kh.active_learning(
        lambda _: 0.0, POOL, 8, X=X, y=y, target_error=1, model=make_quick_model()
    )
    assert history.attrs["stopped"] == "budget spent"


def test_sentinel_labels_count_as_failures_in_the_loop():
    y = [*X[:9, 0] + 9, -999, -999]
    history = kh.active_learning(lambda _: 1.0, POOL, 4, X=X[:11], y=y)
    assert history.estimated_mse.isna().all()  # nine labels are too few for a model


def test_picks_and_distances_do_not_depend_on_units():
    rng = np.random.default_rng(0)
    values = rng.normal(5, 30, (40, 3))
    assert scale_to_unit_variance(values).var(axis=0).sum() == pytest.approx(1)
    labelled, variances = rng.normal(5, 30, (60, 3)), rng.random(40)
    picks = kh.informative_batch(values, labelled, variances, 8)
    assert kh.informative_batch(values / 99, labelled / 99, 1e6 * variances, 8) == picks


def test_loop_of_one_batch_returns_the_estimate_with_all_labels():
    def run_loop(budget):
        return kh.active_learning(
            compute_wave, POOL, budget, batch=14, model=make_quick_model()
        )

    history = run_loop(14)
    assert history.estimated_mse.isna().all()
    assert history.attrs["estimated_mse"] == run_loop(15).estimated_mse.iloc[-1] > 0
