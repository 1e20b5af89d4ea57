"""Properties of the advice that hold wherever features meet. Each seed is one combination."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import krogh_helpers as kh

INPUTS, TARGETS = ["heat", "dose", "medium"], ["titer", "waste"]
GOALS = [["max", None], ["min", None], [55.0, None], ["max", "min"]]
#: Each constraint as it is declared, and as `DataFrame.eval` tests it.
INPUT_CONSTRAINTS = {
    "heat <= 60": "heat <= 60",
    "dose <= 10% * heat": "dose <= heat / 10",
}
LIMITS = {"waste <= 9%": "waste <= 9", "30 <= titer <= 70": "30 <= titer <= 70"}
VARY = {"heat": (20, 80, 5), "dose": (1, 9, 1), "medium": None}
STRING_DTYPES = [
    object,
    "string[python]",
    "string[pyarrow]",
    pd.ArrowDtype(pa.string()),
]
SEEDS, MEASURED_COUNT, CANDIDATE_COUNT = range(12), 28, 24


@dataclass(frozen=True)
class Campaign:
    """`values` has the numbers, and `cells` the text that a user would type."""

    values: pd.DataFrame
    cells: pd.DataFrame
    goals: list
    constraints: dict
    has_ranges: bool

    def request_advice(self, cells=None, n=4):
        return kh.advise(
            self.cells if cells is None else cells,
            TARGETS,
            n,
            goal=self.goals,
            constraints=list(self.constraints),
            vary=VARY if self.has_ranges else None,
        )


@cache
def make_campaign(seed):
    rng, count = np.random.default_rng(seed), MEASURED_COUNT + CANDIDATE_COUNT
    values = pd.DataFrame(
        {
            "heat": rng.integers(20, 81, count),
            "dose": rng.uniform(1, 9, count).round(1),
            "medium": rng.choice(["broth", "agar"], count),
        },
        pd.RangeIndex(2, count + 2, name="row"),
    )
    signals = {"titer": "0.8 * heat + 3 * dose", "waste": "heat / 10 + dose"}
    for name, signal in signals.items():
        values[name] = (values.eval(signal) + rng.normal(0, 0.4, count)).round(1)
    cells = values.astype(str)
    if rng.random() < 0.5:
        cells[["dose", "waste"]] += "%"
    values.iloc[MEASURED_COUNT:, 3:], cells.iloc[MEASURED_COUNT:, 3:] = np.nan, ""
    rows = iter(rng.permutation(values.index[:MEASURED_COUNT]))
    for marker in ("failed", "pending", ""):
        for names in (["titer"], ["waste"], TARGETS):
            if rng.random() < 0.5:
                row = next(rows)
                values.loc[row, names], cells.loc[row, names] = np.nan, marker
    declared = (INPUT_CONSTRAINTS | LIMITS).items()
    constraints = {text: test for text, test in declared if rng.random() < 0.5}
    return Campaign(values, cells, GOALS[seed % 4], constraints, seed % 3 == 0)


@cache
def get_advice(seed):
    return make_campaign(seed).request_advice()


def write_workbook(cells, path):
    """Store numbers as numbers, and 13.9% as 0.139 with a percent format."""
    workbook = openpyxl.Workbook()
    workbook.active.append(list(cells))
    for row, texts in cells.iterrows():
        for column, text in enumerate(texts, 1):
            cell = workbook.active.cell(row, column, text or None)
            if text.endswith("%"):
                cell.value, cell.number_format = float(text[:-1]) / 100, "0.0%"
            elif text[:1].isdigit():
                cell.value = float(text)
    workbook.save(path)


@pytest.mark.parametrize("seed", SEEDS)
def test_best_result_is_a_label_that_meets_every_constraint(seed):
    campaign = make_campaign(seed)
    feasible = campaign.values
    for test in campaign.constraints.values():
        feasible = feasible.query(test)
    expected = {}
    for name, goal in zip(TARGETS, campaign.goals, strict=True):
        labels = feasible[name].dropna()
        if goal is not None and len(labels):
            aim = {"max": labels.max(), "min": labels.min()}.get(goal, goal)
            row = (labels - aim).abs().idxmin()
            expected[name] = (labels[row], row)
    text = " ".join(str(get_advice(seed)).split())
    found = re.findall(r"Best so far[\w ]*: (\w+) (\S+) in row (\d+), with heat", text)
    assert {name: (float(label), int(row)) for name, label, row in found} == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_picks_are_new_and_meet_every_input_constraint(seed):
    campaign, picks = make_campaign(seed), get_advice(seed).picks
    tried = campaign.values[(campaign.cells[TARGETS] != "").any(axis=1)]
    candidates = campaign.values[MEASURED_COUNT:]
    assert picks[INPUTS].astype(object).merge(tried[INPUTS].astype(object)).empty
    for text in campaign.constraints.keys() & INPUT_CONSTRAINTS.keys():
        assert picks.eval(INPUT_CONSTRAINTS[text]).all()
        candidates = candidates.query(INPUT_CONSTRAINTS[text])
    assert len(picks) == (4 if campaign.has_ranges else min(4, len(candidates)))
    has_limits = bool(campaign.constraints.keys() & LIMITS.keys())
    assert ("feasibility" in picks) == has_limits
    assert (picks.chance <= picks.get("feasibility", 1)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_advice_does_not_depend_on_file_format_or_string_dtype(seed, tmp_path):
    campaign, expected = make_campaign(seed), get_advice(seed).picks
    write_workbook(campaign.cells, tmp_path / "runs.xlsx")
    name, separator = [("runs.csv", ","), ("runs.tsv", "\t")][seed % 2]
    campaign.cells.to_csv(tmp_path / name, sep=separator, index=False)
    tables = [kh.read_sheet(path, TARGETS) for path in tmp_path.iterdir()]
    tables.append(campaign.cells.replace("", None).astype(STRING_DTYPES[seed // 3]))
    for table in tables:
        picks = campaign.request_advice(table).picks
        assert picks.index.tolist() == expected.index.tolist()
        assert picks.select_dtypes("number").equals(expected.select_dtypes("number"))


@pytest.mark.parametrize("seed", SEEDS)
def test_row_without_a_label_barely_changes_distant_chances(seed):
    campaign = replace(make_campaign(seed), has_ranges=False)
    marker, cells = ["failed", "pending", ""][seed // 4], campaign.cells.copy()
    before = campaign.request_advice(n=CANDIDATE_COUNT).picks
    cells.loc[99] = ["25", "2", "agar", marker, marker]
    after = campaign.request_advice(cells, CANDIDATE_COUNT + 5).picks.chance
    if marker == "failed":
        before = before.query("heat > 45 or dose > 5")
    before = before.dropna(subset="chance")  # a replicate has none
    assert len(before)
    tolerance = 0.1 if marker == "failed" else 0.06  # beyond the error of sampling
    assert after[before.index].tolist() == pytest.approx(
        before.chance.tolist(), abs=tolerance
    )
