import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh
from benchmarks import holdout_study
from krogh_helpers import paper
from krogh_helpers.paper import conjecture
from tests.book import exact
from tests.book.summary import ROOT

RECIPE = replace(paper.ADAM, steps=40)
METHODS = [*conjecture.SHARES, "bagging"]


@pytest.fixture(scope="module")
def recorded():
    """A small comparison, and each method's inputs, hold-out masks and networks."""
    calls, train_runs = [], conjecture.train_runs

    def record_training(recipe, x, y, masks, *args, **options):
        networks = train_runs(recipe, x, y, masks, *args, **options)
        calls.append((x, y, masks[:, 0], networks))
        return networks

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conjecture, "train_runs", record_training)
        comparison = paper.compare_holdouts(
            RECIPE, 3, 20, 0.3, member_counts=(2, 4), checkpoints=[10]
        )
    return comparison, dict(zip(METHODS, calls, strict=True))


@pytest.mark.slow
def test_methods_share_examples_and_bagging_resamples_them(recorded):
    _, calls = recorded
    x, y, _, _ = calls["0%"]
    for method, share in conjecture.SHARES.items():
        assert np.array_equal(calls[method][:2], (x, y))
        assert (calls[method][2].sum(axis=1) == round(20 * share)).all()
    bagged_x, bagged_y, masks, _ = calls["bagging"]
    assert not masks.any()
    for member in range(len(x)):
        sample = set(zip(bagged_x[member], bagged_y[member], strict=True))
        assert sample < set(zip(x[member], y[member], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(("count", "members"), [(4, [4, 5, 6, 7]), (2, [4, 6])])
def test_comparison_matches_the_theory_functions(recorded, count, members):
    comparison, calls = recorded
    x, y, masks, networks = calls["40%"]
    assert np.array_equal(masks[members], kh.holdout_masks(20, count, 8, 0))
    outputs = networks.predict(conjecture.TEST_GRID[:, None])[members]
    parts = kh.decompose(outputs, paper.square_wave(conjecture.TEST_GRID))
    fitted = networks.predict(x[4, :, None])[members]
    estimate = kh.estimate_error(
        kh.holdout_errors(fitted, y[4], masks[members]), outputs
    )
    expected = [parts.error, parts.ambiguity, estimate]
    assert comparison.loc[40, count, "40%", 1].tolist() == pytest.approx(expected, 1e-4)
    assert comparison.error[10, count, "40%", 1] != pytest.approx(parts.error)


def test_summary_selects_a_share_by_estimate_and_by_true_error():
    errors = [[4, 4], [3, 9], [5, 2], [6, 6], [7, 7], [0.5, 0.5]]
    estimates = [[np.nan] * 2, [1, 0], [0, 1], [2, 2], [2, 2], [np.nan] * 2]
    index = pd.MultiIndex.from_product(
        [[100], [5], METHODS, [0, 1]], names=["steps", "members", "method", "run"]
    )
    columns = {"error": np.ravel(errors), "estimate": np.ravel(estimates)}
    summary = paper.summarize_holdouts(pd.DataFrame(columns, index)).loc[100, 5]
    assert summary.error[["equation 10", "oracle"]].tolist() == [7, 2.5]
    assert summary.ratio[["0%", "20%", "bagging"]].tolist() == [1, 0.875, 0.125]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("runs", {"runs": 0}),
        ("examples", {"examples": 9}),
        ("noise", {"noise": -1}),
        ("seed", {"seed": -1}),
        ("members", {"member_counts": [5, 1]}),
    ],
)
def test_invalid_argument_is_named(name, arguments):
    with pytest.raises(ValueError, match=name):
        paper.compare_holdouts(
            RECIPE, **{"runs": 2, "examples": 20, "noise": 0} | arguments
        )


def test_stored_study_holds_every_condition():
    runs = paper.read_holdout_study().runs.groupby(conjecture.STUDY_INDEX[:3])
    expected = {
        (*key, noise): run_count
        for key, (_, run_count, noises) in holdout_study.DESIGN.items()
        for noise in noises
    }
    assert runs.first().to_dict() == expected
    assert set(runs.size()) == {6 * 3 * 8}  # checkpoints, ensemble sizes, methods


@pytest.mark.slow
def test_stored_condition_recomputes_up_to_a_clear_gain():
    if not exact.is_reproducible():
        pytest.skip(exact.find_mismatch())
    code = (
        "from benchmarks.holdout_study import compute_condition\n"
        "print(compute_condition('Adam', 40, 0.5, checkpoint_count=4).to_csv())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=exact.make_pinned_environment(), cwd=ROOT
    )
    actual = pd.read_csv(io.BytesIO(printed), index_col=conjecture.STUDY_INDEX[3:])
    expected = paper.read_holdout_study().loc["Adam", 40, 0.5].loc[:2000]
    pd.testing.assert_frame_equal(actual.sort_index(), expected, check_exact=True)
    assert actual.high[2000, 10, "20%"] < 1
