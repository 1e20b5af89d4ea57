import numpy as np
import pytest
from scipy import stats

import krogh_helpers as kh


def test_the_mean_interval_matches_scipy():
    values = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert kh.mean_interval(values)[1:] == pytest.approx(tuple(expected))


def test_the_ratio_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(1000):
        shared, top, bottom = rng.gamma(4, size=(3, 40))
        ratio = kh.ratio_interval(2 * (shared + top), shared + bottom)
        covered.append(ratio.low < 2 < ratio.high)
    assert 0.93 < np.mean(covered) < 0.97


def test_one_run_has_no_interval():
    assert str(kh.mean_interval([2.0])) == "2.000"
    assert np.isnan(kh.ratio_interval([], [])).all()
    assert f"{kh.ratio_interval([], []):.2f}" == "not measurable"
