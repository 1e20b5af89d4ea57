"""Failed runs: status is per target, and a search keeps out of a failing region."""

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh
from krogh_helpers.planning.success import SuccessModel
from krogh_helpers.tables.encoder import Encoder

VARY = {"current": (0, 10), "focus": (0, 10)}


def make_table(seed=0, row_count=36):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 10, (row_count, 2)).round(1), columns=[*VARY])
    depth = 3 * table.current + table.focus + rng.normal(0, 0.3, row_count)
    return table.assign(depth=depth.round(1).astype(object))


@pytest.mark.parametrize("seed", range(3))
def test_picks_keep_out_of_a_failing_region(seed):
    table = make_table(seed)
    table.loc[table.current > 7, "depth"] = "failed"
    advice = kh.advise(table, "depth", goal="max", vary=VARY)
    assert advice.picks.current.max() < 8
    assert advice.report[-1].current.item() < 8  # the best prediction
    assert "feasibility" not in advice.picks


def test_chance_is_low_in_a_failing_region():
    table = make_table()
    table.loc[table.current > 7, "depth"] = "failed"
    candidates = pd.DataFrame({"current": [9, 9.5], "focus": [8, 5]})
    advice = kh.advise(table, "depth", goal="max", candidates=candidates)
    assert advice.picks.chance.max() < 0.15
    assert "No pick is likely to succeed" in " ".join(str(advice).split())


def test_picks_avoid_a_category_that_always_fails():
    table = make_table().assign(gas=["argon", "helium", "xenon"] * 12)
    table.loc[table.gas == "xenon", "depth"] = "failed"
    picks = kh.advise(table, "depth", goal="max", vary=VARY | {"gas": None}).picks
    assert "xenon" not in set(picks.gas)


def test_random_failures_give_a_nearly_constant_probability():
    spreads = []
    for seed in range(20):
        inputs = make_table(seed, 40)[[*VARY]]
        rows = Encoder.fit(inputs).encode_table(inputs)
        probabilities = SuccessModel.fit(rows, np.arange(40) >= 4).predict_probability(
            rows
        )
        spreads.append(np.abs(probabilities - 0.9).mean())
    assert np.mean(spreads) < 0.02


@pytest.mark.parametrize("marker", ["failed", "pending"])
def test_label_of_another_target_leaves_the_status_and_the_chances(marker):
    table = make_table().assign(power=lambda table: 2 * table.current)
    candidates = pd.DataFrame({"current": [9, 9.2, 4], "focus": [10, 9.5, 4]})
    options = {
        "goal": ["max", None],
        "constraints": "power <= 19",
        "candidates": candidates,
    }
    chances = []
    for power in (np.nan, 18.8):
        table.loc[36] = [9.4, 10, marker, power]
        advice = kh.advise(table, ["depth", "power"], **options)
        assert f"36 measured, 3 candidates, 1 {marker}" in advice.report[0]
        chances.append(advice.picks.chance.sort_index().to_numpy())
    assert len(advice.outcomes["power"].measured) == 37
    assert chances[1] == pytest.approx(chances[0], abs=0.05)


def test_later_table_completes_a_partly_pending_row():
    table = make_table().assign(power=lambda table: 2 * table.current)
    later = table[:2].copy()
    table.loc[:1, "depth"], later.loc[1, "depth"] = "pending", "failed"
    advice = kh.advise([table, later], ["depth", "power"], goal=["max", None])
    assert "35 measured, 1 failed, 2 skipped" in advice.report[0]


def test_active_learning_keeps_out_of_a_failing_region():
    def measure_depth(row):
        return np.nan if row.current > 7 else 3 * row.current + row.focus

    known, pool = make_table()[[*VARY]], make_table(1, 400)[[*VARY]]
    y = known.apply(measure_depth, axis=1)
    history = kh.active_learning(
        measure_depth, pool, 12, batch=4, X=known, y=y, goal="max"
    )
    assert history.current.max() < 8
    assert history.label.max() > y.max()
