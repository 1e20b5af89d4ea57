"""`advise` and its report. Most tests give a goal, so that no network is trained."""

import datetime
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh
from krogh_helpers.cli import main
from krogh_helpers.planning.fitting import TargetFit

rng = np.random.default_rng(0)
INPUTS = pd.DataFrame(
    {
        "Druck": rng.uniform(1, 9, 240).round(2),
        "Zeit": rng.uniform(10, 60, 240).round(1),
        "Gas": rng.choice(["Ar", "N2"], 240),
    }
)


def compute_thickness(table):
    pressure, time = table.Druck.astype(float), table.Zeit.astype(float)
    return 40 - (pressure - 6) ** 2 + 0.3 * time + 2 * (table.Gas == "Ar")


TRUTH = compute_thickness(INPUTS)
NOISE = rng.normal(0, 0.3, 240)
SHEET = INPUTS.assign(Dicke=(TRUTH + NOISE).round(1)[:40])
COST = (10 * INPUTS.Zeit + 10 * NOISE[::-1]).round()
MIXTURES = pd.DataFrame(
    rng.multinomial(100, [0.3, 0.3, 0.4], 8), columns=list("abc")
).assign(y=range(8))


def maximize_thickness(table, n=3, **options):
    return kh.advise(table, "Dicke", n, goal="max", **options)


def get_text(advice):
    return " ".join(str(advice).split())


def compute_rmse(advice, truth=TRUTH):
    rows = advice.predictions
    return np.mean((rows.prediction - truth[rows.index]) ** 2) ** 0.5


@pytest.fixture(scope="module")
def advice():
    return maximize_thickness(
        SHEET.assign(Feuchte=np.resize([30, 45, 52, 60, 38, 41, 55], 240))
    )


@pytest.fixture(scope="module")
def two_goal_advice():
    table = SHEET.assign(Herstellungskosten=COST[10:50], selten=COST[:4])
    return kh.advise(
        table, ["Dicke", "Herstellungskosten", "selten"], 6, goal=["max", "min", None]
    )


@pytest.fixture
def suggest(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SHEET[:14].assign(Glanz=SHEET.Dicke * 2).to_csv("first.csv", index=False)

    def run_command(line):
        status = main(["suggest", *line.split()])
        printed, errors = capsys.readouterr()
        return errors.splitlines() if status else " ".join(printed.split())

    return run_command


def test_clean_sheet_reports_error_first_and_ranks_inputs(advice):
    assert advice.report[3].startswith("Estimated error on the candidates: RMSE")
    assert "no better than the mean" not in get_text(advice)
    outcome = advice.outcomes["Dicke"]
    assert list(outcome.importance.index) == ["Druck", "Zeit", "Gas", "Feuchte"]
    assert outcome.importance["Feuchte"] == pytest.approx(1, abs=0.1)
    assert "shuffled: Druck " in get_text(advice)
    time, gas = outcome.effect("Zeit"), outcome.effect("Gas")
    assert np.polyfit(time.index, time.prediction, 1)[0] == pytest.approx(0.3, abs=0.03)
    assert gas.prediction["Ar"] - gas.prediction["N2"] == pytest.approx(2, abs=0.4)
    assert (time.spread > 0).all()


def test_goal_finds_best_candidate(advice):
    assert TRUTH[40:].idxmax() in advice.picks.index
    assert advice.picks.chance.iloc[0] > 0.5
    assert "Little is left" not in get_text(advice)
    poor = SHEET[SHEET.Dicke.notna() | (TRUTH < 45)]
    assert "Little is left" in get_text(maximize_thickness(poor))


def test_attributes_agree_and_survive_pickling(advice):
    copy = pickle.loads(pickle.dumps(advice))
    assert copy.predictions.iloc[copy.positions].equals(
        advice.picks.drop(columns="chance")
    )
    assert copy.typed.index.equals(copy.outcomes["Dicke"].predictions.index)
    assert copy.measured.equals(SHEET.Dicke[:40])


def test_candidates_are_predicted_only_when_read(monkeypatch):
    row_counts, predict_table = [], TargetFit.predict_table

    def count_rows(fit, rows):
        row_counts.append(len(rows))
        return predict_table(fit, rows)

    monkeypatch.setattr(TargetFit, "predict_table", count_rows)
    advice = maximize_thickness(SHEET)
    assert max(row_counts) == 3
    assert len(advice.predictions) == len(advice.outcomes["Dicke"].predictions) == 200
    assert row_counts.count(200) == 1


def test_target_outlier_is_named_with_both_errors_and_stays_the_best():
    table = SHEET.assign(Dicke=SHEET.Dicke.mask(SHEET.index == 7, 10 * SHEET.Dicke))
    advice = maximize_thickness(table)
    text = get_text(advice)
    assert f"Dicke is {table.Dicke[7]:g} in row 7" in text
    assert "trust=[7]" in text
    assert "That result is an outlier" in text
    assert "Little is left" not in text
    assert f"Best so far: Dicke {table.Dicke[7]:g} in row 7" in text
    typed_error, inlier_error = map(float, re.findall(r"RMSE ([\d.]+)", text))
    assert typed_error > 10 > 1 > inlier_error
    assert advice.outcomes["Dicke"].sound().equals(advice.measured.drop(7))
    assert (
        compute_rmse(advice) < 0.6 < compute_rmse(maximize_thickness(table, trust=[7]))
    )


def test_labels_are_counted_after_sentinels():
    table = SHEET[29:].assign(Dicke=SHEET.Dicke.mask(SHEET.index.isin([30, 31]), -999))
    advice = maximize_thickness(table)
    assert (advice.model, len(advice.measured)) == (None, 9)
    assert "sentinel value -999 in rows 30, 31" in get_text(advice)


def test_error_states_that_unconfirmed_inputs_must_be_known_beforehand():
    noisy = (TRUTH + 10 * NOISE).round(1)
    table = INPUTS.assign(Masse=2 * noisy + NOISE[::-1], Dicke=noisy)[:40]
    advice = maximize_thickness(table)
    before, after = get_text(advice).split(" known before an experiment: ")
    assert "provided that Masse" in before
    assert after.startswith(str(advice.error))
    confirmed = maximize_thickness(table, use=["Masse", *INPUTS])
    assert "provided that" not in get_text(confirmed)


def test_noise_is_no_better_than_the_mean():
    table = SHEET.assign(Dicke=pd.Series(NOISE[:30]))
    assert "the model is no better than the mean" in get_text(maximize_thickness(table))


def test_replicate_scatter_is_reported():
    table = INPUTS.iloc[np.repeat(range(12), 2)].reset_index(drop=True)
    table["Dicke"] = compute_thickness(table) + np.resize([-0.5, 0.5], 24)
    text = get_text(maximize_thickness(table, use=list(INPUTS)))
    assert "standard deviation of 0.707 (12 repeats)" in text


def test_drift_is_reported_and_labels_stay_as_typed():
    days = pd.Series(pd.date_range("2025-02-01", periods=40)).dt.strftime("%Y-%m-%d")
    table = SHEET.assign(Tag=days, Dicke=(SHEET.Dicke - 0.15 * np.arange(240)).round(1))
    advice = maximize_thickness(table)
    assert re.search(r"it fell by about [4-6]\.", get_text(advice))
    assert f"Best so far: Dicke {table.Dicke.max():g} " in get_text(advice)
    assert compute_rmse(advice, TRUTH - 0.15 * 39) < 0.8
    assert len(advice.outcomes["Dicke"].effect("Zeit")) == 20
    assert "drifts" not in get_text(maximize_thickness(table, ignore=["Tag"]))


def test_groups_and_unseen_categories_are_reported():
    inputs = INPUTS.assign(Hitze=300 + 100 * NOISE)
    measured = inputs.iloc[np.repeat(range(14), 3)].assign(Zeit=[10, 20, 40] * 14)
    table = pd.concat([measured, inputs[40:]], ignore_index=True)
    table.loc[50, "Gas"] = "He"
    table["Dicke"] = compute_thickness(table)[:42]
    advice = maximize_thickness(table)
    assert advice.model.holdout_masks_.reshape(-1, 14, 3).std(axis=2).max() == 0
    assert "held out together" in get_text(advice)
    assert "guesses: Gas He" in get_text(advice)
    assert "held out together" not in get_text(maximize_thickness(table, groups=False))


def test_distant_candidates_get_a_warning_and_picks():
    advice = maximize_thickness(
        SHEET.assign(Zeit=SHEET.Zeit + 500 * SHEET.Dicke.isna())
    )
    assert "outside the measured range of Zeit" in get_text(advice)
    assert "error on rows like the measured ones" in get_text(advice)
    assert len(advice.picks) == 3


@pytest.mark.parametrize("marker", ["failed", "Pending"])
def test_marked_design_point_is_neither_picked_nor_the_best_prediction(marker, advice):
    best = advice.report[-1].index[0]
    table = pd.concat(
        [SHEET, SHEET.loc[[best]].assign(Dicke=marker)], ignore_index=True
    )
    marked = maximize_thickness(table, 200)
    assert marked.report[-2] == "Best prediction:"
    assert best not in {*marked.picks.index, *marked.report[-1].index}
    assert (len(marked.measured), len(marked.picks)) == (40, 199)


def test_planned_replicate_is_picked_last_and_called_a_repeat():
    table = pd.concat(
        [SHEET[34:41], SHEET[34:35].assign(Dicke=np.nan)], ignore_index=True
    )
    advice = maximize_thickness(table)
    assert advice.picks.index.tolist() == [6, 7]
    assert "The last pick is a replicate" in get_text(advice)


def test_binary_rounding_makes_no_new_design_point():
    pool = pd.MultiIndex.from_product([np.arange(1, 4) * 0.1, [1, 2, 3]]).to_frame(
        index=False
    )
    known = pool.round(1).drop([0, 8]).assign(y=range(7))
    assert sorted(kh.advise(known, "y", 9, candidates=pool).picks.index) == [0, 8]


def test_measured_rows_among_candidates_do_not_count_twice():
    assert len(maximize_thickness(SHEET[32:40], candidates=SHEET[32:]).measured) == 8


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (SHEET.Dicke[:0], "spread out"),
        (0 * SHEET.Dicke, "All 40 measurements are equal"),
    ],
)
def test_without_a_model_picks_fill_the_space(labels, words):
    advice = kh.advise(SHEET.assign(Dicke=labels), "Dicke", 6)
    assert (advice.model, advice.error, advice.picks.Gas.nunique()) == (None, None, 2)
    assert words in get_text(advice)
    assert np.ptp(advice.picks.Zeit) > 25


def test_only_pending_rows_give_no_picks_and_say_why():
    advice = maximize_thickness(SHEET[34:44].astype(object).fillna("pending"))
    assert advice.picks.empty
    assert advice.predictions.empty
    assert "Rows marked pending are never suggested" in get_text(advice)


def test_two_goals_get_their_own_errors_and_picks_along_the_front(two_goal_advice):
    thickness, cost, _ = two_goal_advice.outcomes.values()
    assert thickness.error.mse < 1 < cost.error.mse < 100
    assert np.ptp(two_goal_advice.picks.Zeit) > 25
    assert (two_goal_advice.picks.Druck - 6).abs().median() < 1
    assert "no measured row is as good in every goal" in get_text(two_goal_advice)


def test_report_fits_120_columns(two_goal_advice):
    wide = SHEET[34:].assign(
        **{f"a long name of an input, {i}": INPUTS.Zeit for i in range(9)}
    )
    for advice in (two_goal_advice, maximize_thickness(wide)):
        assert max(map(len, str(advice).splitlines())) <= 120
    assert "input, 8" in str(advice).split("spread out")[1]


def test_figure_shows_each_outcome_that_has_a_model(two_goal_advice):
    labels = [ax.get_xlabel() for ax in kh.plots.advice_figure(two_goal_advice).axes]
    measured = [label for label in labels if "measured" in label]
    assert measured == ["measured Dicke", "measured Herstellungskosten"]


def test_pareto_front_includes_row_that_lacks_one_target():
    table = pd.DataFrame({"x": range(4), "a": [9, 5, 4, 2], "b": [None, 3, None, 7]})
    advice = kh.advise(table, ["a", "b"], goal=["max", "max"])
    assert "beats in every goal: 0, 1, 3." in get_text(advice)


def test_constraint_filters_listed_candidates():
    advice = maximize_thickness(SHEET, constraints=["zeit + 5 * Druck <= 60"])
    is_feasible = (SHEET.Zeit + 5 * SHEET.Druck <= 60)[40:]
    assert advice.predictions.index.equals(is_feasible.index[is_feasible])
    assert is_feasible[advice.picks.index].all()
    assert f"violate them: {(~is_feasible).sum()}." in get_text(advice)


def test_limit_on_outcome_restricts_best_result_and_picks():
    table = SHEET.assign(Kosten=COST[:40])
    advice = kh.advise(
        table, ["Dicke", "Kosten"], 3, goal=["max", None], constraints="Kosten <= 300"
    )
    best = table[table.Kosten <= 300].Dicke.idxmax()
    assert (
        f"within the constraints: Dicke {table.Dicke[best]:g} in row {best},"
        in get_text(advice)
    )
    assert COST[advice.picks.index[0]] <= 300
    assert advice.picks.feasibility.iloc[0] > 0.5
    assert (advice.picks.chance <= advice.picks.feasibility).all()
    with pytest.raises(ValueError, match=r"'Kosten', which no candidate has.*target="):
        maximize_thickness(table, constraints="Kosten <= 300")


def test_first_design_from_header_meets_constraints():
    empty = pd.DataFrame(columns=["a", "b", "c", "salt", "y"])
    vary = {"a": (0, 60, 5), "b": (0, 60, 5), "c": (0, 60, 5), "salt": ["K", "Na"]}
    advice = kh.advise(
        empty, "y", 6, vary=vary, constraints=["a + b + c = 100", "a <= b"]
    )
    picks = advice.picks
    assert set(picks.a + picks.b + picks.c) == {100}
    assert (picks.a <= picks.b).all()
    assert picks.salt.nunique() == 2
    assert "Constraints: a + b + c = 100; a <= b." in get_text(advice)


def test_inferred_mixture_is_reported_with_its_total():
    advice = kh.advise([MIXTURES[:4], MIXTURES[4:]], "y", vary=["a", "b"])
    assert set(advice.picks.a + advice.picks.b + advice.picks.c) == {100}
    assert advice.inputs == ["a", "b"]
    assert advice.picks.index.str.fullmatch(r"new:\d+").all()
    assert "a + b + c = 100" in get_text(advice)
    assert "table 1 (4 measured), table 2 (4 measured)." in get_text(advice)


def test_used_columns_are_held_and_numeric_categories_vary():
    table = SHEET[:6].assign(Tag="2025-03-01", Typ=[1, 2] * 3, row=list("AABBCC"))
    advice = maximize_thickness(
        table, vary={"Zeit": None, "Typ": [2, 3]}, use=["Gas", "Tag"], categories="Typ"
    )
    assert advice.set_aside == {"Druck": "not varied", "row": "not varied"}
    assert set(advice.picks.Gas) == {table.Gas[5]}
    assert set(advice.picks.Tag) == {pd.Timestamp("2025-03-01")}
    assert set(advice.predictions.Typ) == {2, 3}


def test_campaign_from_ranges_feeds_on_its_own_output(suggest):
    files = ["first.csv"]
    for name in ("second.csv", "third.csv"):
        options = "--maximize dicke --vary druck --vary Zeit=10:70:5 --vary Gas -n 4"
        printed = suggest(f"{' '.join(files)} {options} --out {name}")
        assert "Glanz (not varied)" in printed
        picks = pd.read_csv(name)
        assert (picks.Zeit % 5 == 0).all()
        assert picks.Druck.equals(picks.Druck.round(2))
        picks.assign(Dicke=compute_thickness(picks).round(2)).to_csv(name, index=False)
        files.append(name)
    assert "18 measured" in printed
    assert "row (from an earlier run)" in printed
    assert compute_thickness(picks).max() > 62  # of 63


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target Dicke --vary Druck=5:5", "5 to 5, is empty"),
        ("--target Dicke --vary Druck=low,high", "is numeric"),
        ("--target Dicke --vary Hitze=1:2", "no column 'Hitze'"),
        ("--target Dicke --vary Dicke", "cannot vary"),
        ("--target Dicke --trust 99", "--trust 99 names no row"),
        ("--maximize Dicke --bounds 0 10", "outside the bounds"),
        ("--maximize Dicke --vary Druck --constraint Druck>=50", "'Druck>=50'"),
        ("--maximize Dicke --vary Druck --constraint Druck*Druck=4", "must be linear"),
    ],
)
def test_invalid_option_gives_one_line(suggest, flags, cause):
    (line,) = suggest(f"first.csv {flags}")
    assert cause in line


def test_report_names_flags_on_the_command_line_and_keywords_in_python(suggest):
    SHEET[:4].to_csv("few.csv", index=False)
    assert "can set with --vary." in suggest("few.csv --target Dicke")
    assert "can set with vary=." in get_text(kh.advise(SHEET[:4], "Dicke"))


def test_long_file_name_does_not_hide_the_row(suggest):
    name = "the-coatings-of-the-second-quarter.csv"
    SHEET[:3].to_csv("first.csv", index=False)
    SHEET[40:41].to_csv(name, index=False)
    assert f"{name}:2 " in suggest(f"first.csv {name} --target Dicke")


def test_invalid_arguments_are_named():
    with pytest.raises(TypeError, match="read_sheet"):
        kh.advise("sheet.csv", "Dicke")
    with pytest.raises(TypeError, match="one column"):
        kh.advise(SHEET, [["Dicke", "Zeit"]])
    with pytest.raises(ValueError, match="target twice"):
        kh.advise(SHEET, ["Dicke", "dicke"])
    with pytest.raises(ValueError, match="'Gas' names no group in row 3"):
        kh.advise(SHEET.assign(Gas=SHEET.Gas.drop(3)), "Dicke", groups="Gas")


@pytest.mark.parametrize("name", [("Schicht", "nm"), pd.Timestamp("2025-03-01")])
def test_any_column_name_can_be_the_target(name):
    table = SHEET[34:44].set_axis(["Druck", "Zeit", "Gas", name], axis=1)
    assert kh.advise(table, name).measured.tolist() == SHEET.Dicke[34:40].tolist()


def test_declarations_override_inference_and_html_is_escaped():
    table = SHEET.assign(
        run=SHEET.index, day=SHEET.index // 8, level=SHEET.index % 2, lab="<b>$x$"
    )
    advice = maximize_thickness(
        table, use="run", ignore="GAS", categories=["level"], groups="day"
    )
    assert advice.inputs == ["Druck", "Zeit", "run", "level"]
    assert advice.set_aside == {
        "Gas": "ignored, as asked",
        "day": "the groups",
        "lab": "constant",
    }
    assert advice.model.holdout_masks_.sum(axis=1).tolist() == [8] * 5
    assert "&lt;b&gt;" in advice._repr_html_()
    assert "<b>" not in advice._repr_html_()


def test_times_and_codes_are_shown_as_typed():
    start = [datetime.time(8, 30), datetime.time(9)] * 5
    table = SHEET[34:44].assign(start=start, well=["1E1", "1E2"] * 5)
    picks = maximize_thickness(table).picks
    assert picks.start.tolist() == table.start[picks.index].tolist()
    assert set(picks.well) <= {"1E1", "1E2"}


def test_plus_minus_design_keeps_every_row():
    levels = pd.MultiIndex.from_product([["-", "+"]] * 4).to_frame(index=False)
    table = levels.assign(y=(levels == "+").sum(axis=1).mask(levels.index % 5 == 3))
    advice = kh.advise(table, "y", 3, goal="max")
    assert len(advice.measured) == 13
    assert advice.model.predict(levels[:1]) == pytest.approx([0], abs=0.5)


def test_model_parses_cells_as_the_sheet_did(tmp_path):
    load = np.linspace(0.5, 3.625, 26)
    table = pd.DataFrame({"load": load, "oil": ["-", "A"] * 13, "wear": load**2})
    table.loc[[5, 6, 13], "wear"] = None
    table.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False)
    sheet = kh.read_sheet(tmp_path / "b.csv", "wear")
    advice = kh.advise(sheet, "wear", goal="max")
    for row, expected in advice.predictions.prediction.items():
        assert advice.model.predict(sheet.loc[[row]]) == pytest.approx(
            expected, abs=0.01
        )


def test_each_outlier_has_a_sentence_and_a_hint():
    table = SHEET.copy()
    table.loc[[4, 11], "Dicke"] = 900, 700
    text = get_text(maximize_thickness(table))
    for row, value in [(4, 900), (11, 700)]:
        assert f"Dicke is {value} in row {row}, where the other rows predict" in text
        assert f"confirm it with trust=[{row}]." in text


def test_label_outside_the_bounds_is_named_by_its_row():
    table = SHEET.copy()
    table.loc[13, "Dicke"] = -4
    with pytest.raises(ValueError, match=r"'Dicke' is -4 in row 13, .* widen bounds="):
        maximize_thickness(table, bounds=(0, None))


@pytest.mark.parametrize(
    "options", [{}, {"vary": ["Druck"]}, {"candidates": INPUTS[40:]}]
)
def test_limit_on_a_column_that_is_no_target_names_the_option(options):
    table = SHEET.assign(Kosten=SHEET.Dicke + INPUTS.Zeit)
    with pytest.raises(ValueError, match="target="):
        maximize_thickness(table, constraints="Kosten <= 60", **options)


@pytest.mark.parametrize("options", [{}, {"vary": {"Druck": (1, 5)}}])
@pytest.mark.parametrize("keys", [np.arange(50), [f"W{i}" for i in range(50)]])
def test_tables_keyed_by_an_id_need_a_join(keys, options):
    table = SHEET[:50].assign(Wafer=keys)
    tables = [table.drop(columns="Dicke"), table[["Wafer", "Dicke"]].dropna()]
    with pytest.raises(ValueError, match=r"only the column 'Wafer'.*join them first"):
        maximize_thickness(tables, **options)
