"""A search allows for an outlier being a discovery, and for its being a typing error."""

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh

LEVELS = {"metal": list("ABCDE"), "acid": list("pqrs"), "salt": list("wxyz")}
SCREEN = pd.MultiIndex.from_product(LEVELS.values(), names=LEVELS).to_frame(index=False)
HIT, TYPO = 0, len(SCREEN) - 1


def advise_on_screen(replacements):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.normal(20, 2, len(SCREEN)).round(1))
    y[list(replacements)] = list(replacements.values())
    is_distant = ~(find_neighbors(SCREEN, HIT) | find_neighbors(SCREEN, TYPO))
    others = SCREEN.index[is_distant].drop([HIT, TYPO])
    measured = [HIT, TYPO, *rng.choice(others, 26, replace=False)]
    return kh.advise(SCREEN.assign(y=y[measured]), "y", 8, goal="max")


def find_neighbors(picks, row):
    return (picks[list(LEVELS)] == SCREEN.loc[row]).sum(axis=1) == 2


def test_intervals_beside_a_hit_hold_both_readings():
    picks = advise_on_screen({HIT: 90}).picks
    neighbors = picks[find_neighbors(picks, HIT)]
    assert len(neighbors) >= 3
    assert neighbors.low.max() < 20
    assert neighbors.high.median() > 50


def test_larger_typo_shares_the_batch_with_a_hit():
    advice = advise_on_screen({HIT: 90, TYPO: 210})
    assert len(advice.model.doubted_) == 2
    assert find_neighbors(advice.picks, HIT).sum() >= 2
    assert find_neighbors(advice.picks, TYPO).sum() >= 1


def test_search_without_an_outlier_has_the_intervals_of_its_model():
    advice = advise_on_screen({HIT: 21})
    expected = advice.model.predict_interval(advice.picks[list(LEVELS)])
    assert advice.picks[["low", "high"]].to_numpy() == pytest.approx(expected, abs=0.01)
