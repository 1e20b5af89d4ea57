"""The study of the three proposals: its parts, its decision rules and its stored results."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from benchmarks.jobs import ROOT
from benchmarks.proposals import holdouts, queries
from benchmarks.proposals.studies import STUDIES
from krogh_helpers import mean_interval
from krogh_helpers.paper import proposals
from krogh_helpers.theory.statistics import Interval
from tests.book import exact


@pytest.mark.slow
def test_member_output_is_independent_of_its_held_out_labels():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 12, 2)), rng.normal(size=(2, 8))
    recipe = replace(proposals.MEMBER_TYPES["stable"][0], steps=20)
    recipes = [recipe, replace(recipe, steps=10)]
    held_out = np.zeros((2, 2, 8), bool)
    held_out[:, 0, :3] = True
    before, after = (
        proposals.fit_and_predict(recipes, x, labels, held_out, 0)
        for labels in (y, y + 5 * held_out[:, 0])
    )
    assert before.shape == (2, 2, 12)
    np.testing.assert_array_equal(before[:, 0], after[:, 0])
    assert np.abs(before[:, 1] - after[:, 1]).mean() > 0.5


def test_comparison_counts_each_problem_once():
    index = pd.Index(["a", "a", "a", "b"], name="problem")
    ratio = proposals.compare_over_problems(
        pd.Series([1.0, 2.0, 4.0, 80.0], index), pd.Series([1.0, 1, 1, 10], index)
    )
    assert ratio == pytest.approx(np.exp(mean_interval(np.log([2, 8]))))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.97, 0.99, "wins"),
        (1.01, 1.5, "loses"),
        (0.96, 1.04, "ties"),
        (0.94, 1.04, "inconclusive"),
        (0.96, 1.06, "inconclusive"),
    ],
)
def test_classify_ratio(low, high, expected):
    assert proposals.classify_ratio(Interval((low + high) / 2, low, high)) == expected


@pytest.mark.parametrize(
    ("stable", "unstable", "expected"),
    [
        (["wins", "ties"], ["inconclusive", "ties"], "use it"),
        (["wins", "loses"], ["loses", "wins"], "use an alternative"),
        (["wins", "wins"], ["loses", "loses"], "depends on the members"),
        (["ties", "ties"], ["inconclusive", "ties"], "no evidence either way"),
    ],
)
def test_decide_verdict(stable, unstable, expected):
    results = pd.DataFrame({"stable": stable, "unstable": unstable})
    assert proposals.decide_verdict(results) == expected


def test_stacking_weights_match_a_general_solver():
    rng = np.random.default_rng(0)
    targets = rng.normal(size=30)
    predictions = targets + np.outer([1, 2, 0], rng.normal(size=30))
    predictions += rng.normal(size=(3, 30))
    expected = minimize(
        lambda weights: np.square(weights @ predictions - targets).mean(),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    ).x
    assert expected.min() == pytest.approx(0, abs=1e-9)
    actual = holdouts.fit_stacking_weights(predictions, targets)
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rule", queries.RULES)
def test_query_rule_labels_distinct_pool_rows_and_no_test_row(rule, monkeypatch):
    rng, labelled_rows = np.random.default_rng(0), []

    def record_labels(recipes, x, y, held_out, seed):
        np.testing.assert_array_equal(x[:, : y.shape[1], 0], y)
        labelled_rows.append(y[0].tolist())
        return rng.normal(size=(1, len(recipes), x.shape[1]))

    monkeypatch.setattr(queries, "fit_and_predict", record_labels)
    row_indices = np.arange(60.0)[None]
    queries.compute_learning_curves(
        row_indices[..., None], row_indices, "stable", queries.RULES[rule], [17, 30]
    )
    assert len(labelled_rows[-1]) == len(set(labelled_rows[-1])) == 30
    assert max(labelled_rows[-1]) < queries.get_pool_size(60)
    assert all(rows == labelled_rows[-1][: len(rows)] for rows in labelled_rows)


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)
def test_every_job_has_one_stored_result(study):
    assert study.find_pending_jobs() == []
    assert len(study.load_results()) == len(study.jobs)


RECOMPUTE = """
import json, sys
from pathlib import Path
from benchmarks.proposals.studies import STUDIES
name, arguments = json.loads(sys.argv[1])
(study,) = (study for study in STUDIES if study.name == name)
print(json.dumps(study.function(Path("krogh_helpers/data"), **arguments)))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "job", "options"),
    [
        ("estimates", {"problem": "concrete", "members": "unstable", "labels": 50}, {}),
        ("weights", {"problem": "concrete", "members": "unstable", "labels": 50}, {}),
        (
            "queries",
            {"problem": "borehole", "members": "stable", "rule": "ambiguity"},
            {"budgets": [25]},
        ),
    ],
)
def test_stored_entry_recomputes_exactly(name, job, options):
    if not exact.is_reproducible():
        pytest.skip(exact.find_mismatch())
    (study,) = (study for study in STUDIES if study.name == f"proposals-{name}")
    printed = subprocess.check_output(
        [sys.executable, "-c", RECOMPUTE, json.dumps([study.name, job | options])],
        env=exact.make_pinned_environment(),
        cwd=ROOT,
    )
    actual = json.loads(printed, parse_float=lambda text: float(f"{float(text):.5g}"))
    (stored,) = (row for row in study.load_results() if job.items() <= row.items())
    assert actual
    assert actual == {key: stored[key] for key in actual}
