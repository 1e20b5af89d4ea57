"""The best result so far is a label of a row that meets every constraint."""

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh


def get_text(advice):
    return " ".join(str(advice).split())


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 100, (30, 2)), columns=["load", "speed"])
    table["oil"] = rng.choice(["Mineral", "Ester", "Silicone"], 30)
    return table.assign(
        life=(table.load + table.speed / 2 + rng.normal(0, 1, 30)).round(1)
    )


def describe_best(table):
    row = table.loc[table.life.idxmax()]
    return (
        f"life {row.life:g} in row {row.name}, with load {row.load}, speed {row.speed}"
    )


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        (
            {"vary": ["load", "speed"], "constraints": "5 <= load <= 45"},
            "5 <= load <= 45",
        ),
        ({"vary": {"load": (5, 45, 10), "speed": None}}, "5 <= load <= 45"),
        ({"vary": {"load": [5, 45], "speed": None}}, "5 <= load <= 45"),
        ({"constraints": "load <= 45"}, "load <= 45"),
    ],
)
def test_chance_and_report_use_the_best_feasible_row(options, condition):
    table = make_table()
    candidates = pd.DataFrame({"load": [45, 40, 90], "speed": 99, "oil": "Ester"})
    options = options if "vary" in options else options | {"candidates": candidates}
    advice = kh.advise(table, "life", goal="max", **options)
    assert describe_best(table.query(condition)) in get_text(advice)
    assert advice.picks.high.max() < table.life.max()
    assert advice.picks.chance.iloc[0] > 0.8
    assert "Little is left" not in get_text(advice)


@pytest.mark.parametrize("oil", ["Mineral", "Ester"])
def test_unlisted_category_is_no_incumbent(oil):
    table, vary = make_table(), {"load": None, "speed": None, "oil": [oil]}
    advice = kh.advise(table, "life", goal="max", vary=vary)
    assert describe_best(table[table.oil == oil]) in get_text(advice)


def test_measured_row_meets_an_equality_within_its_rounding():
    rng = np.random.default_rng(1)
    table = pd.DataFrame((100 * rng.dirichlet([3] * 3, 20)).round(1), columns=[*"pqr"])
    table.loc[20], table.loc[21] = [80.1, 10, 10], [85, 10, 10]
    table["gloss"] = table.p
    advice = kh.advise(
        table, "gloss", goal="max", vary=[*"pqr"], constraints="p+q+r=100"
    )
    assert "gloss 80.1 in row 20" in get_text(advice)
    assert "never the best so far: row 21." in get_text(advice)


def test_prediction_of_a_missing_label_is_no_incumbent():
    table = make_table().assign(wear=lambda table: table.speed / 10)
    table.loc[30] = [150, 20, "Ester", np.nan, 2]
    options = {
        "goal": ["max", None],
        "vary": ["load", "speed"],
        "constraints": "wear <= 9",
    }
    assert kh.advise(table, ["life", "wear"], **options).picks.chance.iloc[0] > 0.8


def test_unreachable_limit_is_reported():
    table = make_table().assign(wear=lambda table: table.speed / 10)
    options = {
        "goal": ["max", None],
        "vary": ["load", "speed"],
        "constraints": "wear <= -9",
    }
    text = get_text(kh.advise(table, ["life", "wear"], **options))
    assert "No candidate is likely to meet the limits" in text
    assert "Little is left" not in text


def test_limit_without_a_model_promises_no_feasible_result():
    table = make_table().assign(wear=pd.Series([12, 15]))
    options = {"goal": ["max", None], "vary": ["load"], "constraints": "wear <= 9"}
    advice = kh.advise(table, ["life", "wear"], **options)
    assert advice.report[-1] == "No result meets every constraint yet."


def test_constraint_on_a_column_of_the_candidates_keeps_the_incumbent():
    table = make_table()
    candidates = pd.DataFrame(
        {"load": [5, 9, 7], "speed": 3, "oil": "Ester", "price": [1, 2, 8]}
    )
    advice = kh.advise(
        table,
        "life",
        goal="max",
        candidates=candidates,
        constraints="price <= 4",
        ignore="price",
    )
    assert describe_best(table) in get_text(advice)
    assert advice.picks.chance.tolist() == [0, 0]
