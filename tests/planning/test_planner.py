"""The planner: drift, aims beyond a bound, and which candidates are new."""

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh
from krogh_helpers.planning import fitting
from krogh_helpers.planning.drift import find_drift
from krogh_helpers.planning.experiments import Experiments, RowStatus
from krogh_helpers.planning.planner import plan_batch

DAY = 86400.0
rng = np.random.default_rng(0)
INPUTS = pd.DataFrame(rng.uniform(0, 1, (240, 2)), columns=["speed", "load"])
NOISE = rng.normal(0, 0.1, 40)


def make_plan(labels, inputs=INPUTS, goal=None, n=3, bounds=None, **fields):
    targets = pd.DataFrame({"y": pd.Series(labels).reindex(range(len(inputs)))})
    status = np.where(targets.y.isna(), RowStatus.CANDIDATE, RowStatus.MEASURED)
    model = kh.EnsembleRegressor(estimators=["kernels"], bounds=bounds, random_state=0)
    return plan_batch(
        Experiments(inputs, [targets], status, **fields), n, [model], [[goal]]
    )


def test_drifting_date_becomes_an_input_held_at_its_last_value():
    labels = 5 * INPUTS.speed[:40] + 0.1 * np.arange(40) + NOISE
    times = pd.Series(DAY * np.arange(40)).reindex(INPUTS.index)
    (fit,) = make_plan(labels, times=times).fits
    expected = 5 * INPUTS.speed[40:] + 3.9
    assert fit.drift.slope * DAY == pytest.approx(0.1, rel=0.2)
    assert np.array_equal(fit.model.ensemble_.targets[:, 0], labels)
    assert fit.error.mse < 0.05
    predictions = fit.predict_table(np.arange(40, 240)).prediction
    assert predictions.to_numpy() == pytest.approx(expected, abs=0.2)
    assert fit.model.predict(INPUTS[40:]) == pytest.approx(predictions)


def test_find_drift_ignores_day_level_noise():
    days = np.repeat(np.arange(6), 30)
    residuals = np.array([-1, -0.2, -0.9, 1, 0.1, 0.8])[days]
    assert find_drift(DAY * days, residuals, np.arange(180)) is None
    assert find_drift(DAY * days, residuals + 3 * days, np.arange(180)).slope > 0


def test_aim_lifts_an_inferred_bound_and_a_declared_one_raises():
    inputs = INPUTS.assign(speed=np.where(INPUTS.index < 40, 1, 1.5) * INPUTS.speed)
    labels = (34 - 40 * inputs.speed[:40]).clip(0)
    assert make_plan(labels, inputs).fits[0].model.bounds_[0] == 0
    plan = make_plan(labels, inputs, goal=-8.0)
    assert plan.fits[0].predict_table(plan.batch.picks).prediction.min() < 0
    with pytest.raises(ValueError, match="outside the declared bounds"):
        make_plan(labels, inputs, goal=-8.0, bounds=(0, None))


def test_opposite_changes_in_constant_inputs_are_a_new_design_point():
    blends = [(20, 20)] * 12 + [(30, 10)] * 12 + [(10, 30)] * 12
    inputs = pd.DataFrame(blends, dtype=float).assign(heat=np.tile(np.arange(12.0), 3))
    assert len(make_plan(np.arange(12) + NOISE[:12], inputs, n=30).batch.picks) == 24


def test_top_rows_of_a_screened_pool_are_the_best_predictions(monkeypatch):
    (fit,) = make_plan(np.sin(4 * INPUTS.speed[:40]) + INPUTS.load[:40] + NOISE).fits
    pool = np.arange(40, 240)
    expected = pool[np.argsort(fit.model.predict(INPUTS[40:]))]
    monkeypatch.setattr(fitting, "SHORTLIST_SIZE", 30)
    assert fit.find_top_rows(pool, "min", 3).tolist() == expected[:3].tolist()
    assert fit.find_top_rows(pool, "max", 1).tolist() == expected[-1:].tolist()


def test_shortlist_of_a_search_keeps_the_picks_and_the_best_prediction(monkeypatch):
    labels = np.sin(4 * INPUTS.speed[:40]) + INPUTS.load[:40] + NOISE
    inputs = pd.concat(
        [INPUTS, *(INPUTS[40:] + step for step in np.arange(1, 9) / 999)]
    )
    inputs = inputs.reset_index(drop=True)
    whole = make_plan(labels, inputs, goal="max")
    monkeypatch.setattr("krogh_helpers.acquisition.batches.SHORTLIST_SIZE", 1500)
    plan = make_plan(labels, inputs, goal="max")
    (best,) = plan.fits[0].find_top_rows(np.arange(40, len(inputs)), "max", 1)
    assert (whole.batch.shortlist, len(plan.batch.shortlist)) == (None, 1500)
    assert plan.batch.picks.tolist() == whole.batch.picks.tolist()
    assert best in plan.batch.shortlist


def test_beats_mean_tells_signal_from_noise():
    assert make_plan(INPUTS.speed[:40] + NOISE).fits[0].beats_mean
    assert not make_plan(NOISE).fits[0].beats_mean


def test_chance_agrees_with_each_interval():
    labels = INPUTS.speed[:40] + 2 * NOISE
    plan = make_plan(labels, goal="max", n=60)
    table, chances = (
        plan.fits[0].predict_table(plan.batch.picks),
        plan.prospects.probabilities,
    )
    is_beyond = (table.high < labels.max()).to_numpy()
    assert 0 < is_beyond.sum() < 60
    assert chances[is_beyond].max() <= 0.051
    assert chances[~is_beyond].min() >= 0.049
