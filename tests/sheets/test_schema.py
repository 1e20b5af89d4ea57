"""Schema inference: the status of rows, and the selection of inputs. No model is fitted."""

import itertools

import numpy as np
import pandas as pd
import pytest

from benchmarks.clean_tables import DESIGNS, RESPONSES, make_clean_table
from benchmarks.schemas import find_losses
from krogh_helpers.planning.experiments import RowStatus
from krogh_helpers.sheets.options import format_flag
from krogh_helpers.sheets.schema.diagnostics import Code, Exclusion
from krogh_helpers.sheets.schema.inference import infer_schema


def make_table(row_count=36, measured_count=24):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "essai": [f"E{n}" for n in range(row_count)],
            "bar": rng.uniform(2, 30, row_count).round(1),
            "ph": rng.uniform(3, 9, row_count).round(2),
        }
    )
    flux = 5 + table.bar + 3 * table.ph + rng.normal(0, 2, row_count)
    return table.assign(flux=flux.round(2).where(table.index < measured_count))


def insert_row(table, index, row):
    return pd.concat(
        [table[:index], pd.DataFrame([row]), table[index:]], ignore_index=True
    )


def get_inputs(table, target="flux", **options):
    return list(infer_schema(table, target, **options).experiments.inputs)


def get_rows(schema, code):
    return [row for d in schema.diagnostics if d.code == code for row in d.rows]


def get_skipped_rows(table, target="flux", **options):
    experiments = infer_schema(table, target, **options).experiments
    return experiments.find_rows(RowStatus.SKIPPED).tolist()


def count_statuses(schema):
    return (
        pd.Series(RowStatus(code).name for code in schema.experiments.status)
        .value_counts()
        .to_dict()
    )


TABLE, MEASURED = make_table(), make_table(40, 40)
NOISE = np.random.default_rng(4).normal(size=40)


@pytest.mark.parametrize("design", DESIGNS)
def test_error_free_tables_lose_nothing(design):
    for seed, response in enumerate(RESPONSES):
        assert find_losses(*make_clean_table(seed, design, response)) == []


def test_find_losses_detects_lost_rows_inputs_and_refusals():
    summarized = insert_row(
        MEASURED, 40, {"essai": "Total", "bar": 1, "ph": 1, "flux": 1}
    )
    assert find_losses(summarized, ["essai", "bar"], "flux") == ["row", "input"]
    assert find_losses(MEASURED[["essai", "flux"]].assign(essai=1), [], "flux") == [
        "refused"
    ]


# Rows


def test_targets_may_be_missing_in_different_rows():
    table = TABLE.assign(rejet=np.sqrt(TABLE.bar).where(TABLE.index.isin(range(4, 28))))
    schema = infer_schema(table, ["flux", "REJET"])
    assert list(schema.experiments.inputs) == ["bar", "ph"]
    assert schema.labels.count().to_dict() == {"flux": 24, "rejet": 24}
    assert count_statuses(schema) == {"MEASURED": 28, "CANDIDATE": 8}


def test_sentinels_are_missing_unless_trusted_or_near_other_values():
    table = MEASURED.copy()
    table.loc[3, "flux"], table.loc[5, "ph"], table.loc[7, "flux"] = -999, -9999, 99
    schema = infer_schema(table, "flux")
    assert get_rows(schema, Code.SENTINEL) == [3, 5]
    assert (schema.labels.flux.count(), schema.experiments.inputs.ph.count()) == (
        39,
        39,
    )
    assert infer_schema(table, "flux", trust=[3]).labels.flux[3] == -999
    table.loc[9, "flux"] = -1
    assert infer_schema(table, "flux").labels.flux.count() == 39
    table.loc[9, "flux"] = -800
    assert infer_schema(table, "flux").labels.flux.count() == 40


def test_input_outlier_is_reported_and_kept():
    table = MEASURED.assign(bar=MEASURED.bar.mask(MEASURED.index == 5, 900))
    schema = infer_schema(table, "flux")
    assert get_rows(schema, Code.INPUT_OUTLIER) == [5]
    assert count_statuses(schema) == {"MEASURED": 40}
    doses = MEASURED.assign(bar=np.logspace(-6, 2, 40))
    assert infer_schema(doses, "flux").diagnostics == []


@pytest.mark.parametrize(
    ("statistic", "index"),
    [("mean", 0), ("mean", 24), ("mean", 36), ("sum", 0), ("std", 24), ("median", 36)],
)
def test_summary_in_any_language_and_position_is_skipped(statistic, index):
    row = {"essai": "Итог", **TABLE[:24].iloc[:, 1:].agg(statistic).round(2)}
    table = insert_row(TABLE, index, row)
    assert get_rows(infer_schema(table, "flux"), Code.SUMMARY_ROWS) == [index]


def test_trusted_summary_is_kept():
    table = insert_row(
        MEASURED, 40, {"essai": "Average:", "bar": 25, "ph": 4, "flux": 50}
    )
    assert get_skipped_rows(table) == [40]
    assert get_skipped_rows(table, trust=[40]) == []


@pytest.mark.parametrize("statistic", ["mean", "sum", "std"])
def test_unlabelled_stale_summary_is_skipped(statistic):
    numbers = MEASURED.drop(columns="essai")
    assert get_skipped_rows(
        insert_row(numbers, 40, numbers[:31].agg(statistic).round(2))
    ) == [40]


def test_summary_of_each_batch_is_skipped():
    table = TABLE[:24]
    for end in (24, 16, 8):
        means = TABLE[end - 8 : end].iloc[:, 1:].mean().round(3)
        table = insert_row(table, end, {"essai": f"moyenne {end}", **means})
    assert get_skipped_rows(table) == [8, 17, 26]


@pytest.mark.parametrize("replicates", [[1, 2, 3, "moy."], ["A", "B", "C", "mean"]])
def test_mean_of_each_triplicate_is_skipped(replicates):
    rng, rows = np.random.default_rng(3), []
    for bar in range(5, 13):
        values = rng.normal(bar, 0.4, 3).round(2)
        rows += zip(
            [bar] * 4, replicates, [*values, values.mean().round(2)], strict=True
        )
    table = pd.DataFrame(rows, columns=["bar", "n", "flux"])
    assert get_skipped_rows(table) == list(range(3, 32, 4))


def test_block_of_labelled_statistics_below_categories_is_skipped():
    table = MEASURED.assign(essai=["eau", "sel"] * 20)
    for label in ("Min", "Max", "SD"):
        table = insert_row(
            table, len(table), {"essai": label, "bar": 3, "ph": 4, "flux": 5}
        )
    assert get_skipped_rows(table) == [40, 41, 42]


def test_rare_category_or_control_is_no_summary():
    near_mean = (MEASURED.iloc[:, 1:].mean() + np.array([1.3, 0.3, -1.2])).round(1)
    assert (
        get_skipped_rows(insert_row(MEASURED, 40, {"essai": "témoin", **near_mean}))
        == []
    )
    grades = MEASURED.assign(essai=[*["good", "poor"] * 19, "good", "average"])
    assert get_skipped_rows(grades) == []


def test_centre_of_noiseless_design_is_no_summary():
    corners = [*itertools.product([10, 30], [1, 2], [5, 9]), (20, 1.5, 7)]
    vertices = [(1, 0, 0), (0.5, 0.5, 0), (0.667, 0.167, 0.167)]
    blends = sorted({blend for v in vertices for blend in itertools.permutations(v)})
    for rows in (corners, [*blends, (0.333,) * 3], np.arange(1, 10)[:, None] * 0.1237):
        table = pd.DataFrame(rows).add_prefix("x")
        labels = (table @ [2.31, 9.7, 4.1][: table.shape[1]]).round(4)
        assert get_skipped_rows(table.assign(flux=labels)) == []


def test_units_footnotes_and_formula_errors_are_skipped_and_reported():
    table = insert_row(TABLE, 0, {"bar": "bar", "ph": "-", "flux": "L/h"})
    table = insert_row(table, 37, {"essai": "* par HPLC"})
    schema = infer_schema(table.assign(lien="#REF!"), "flux")
    assert get_rows(schema, Code.TEXT_ROWS) == [0]
    assert get_rows(schema, Code.INCOMPLETE_ROWS) == [37]
    assert len(get_rows(schema, Code.FORMULA_ERROR)) == 38
    assert schema.experiments.inputs.bar[1:37].tolist() == TABLE.bar.tolist()


def test_footnote_in_category_column_is_no_candidate():
    table = TABLE.assign(essai=["eau", "sel"] * 18).drop(columns="ph")
    assert get_skipped_rows(insert_row(table, 36, {"essai": "* par HPLC"})) == [36]


def test_word_in_target_beside_categories_is_an_error():
    table = pd.DataFrame({"sel": ["K", "Na"] * 4, "flux": [*range(7), "perdu"]})
    with pytest.raises(ValueError, match="'perdu' in row 7"):
        infer_schema(table, "flux")


@pytest.mark.parametrize("stray_count", [1, 3])
def test_stray_cells_remove_no_input(stray_count):
    table = MEASURED.assign(sel=NOISE.round(2))
    table = pd.concat(
        [table, pd.DataFrame({"sel": [0.4] * stray_count})], ignore_index=True
    )
    schema = infer_schema(table, "flux")
    assert list(schema.experiments.inputs) == ["bar", "ph", "sel"]
    assert count_statuses(schema) == {"MEASURED": 40, "SKIPPED": stray_count}


@pytest.mark.parametrize(
    "ids", [MEASURED.essai, MEASURED.index + 1], ids=["text", "numbers"]
)
def test_rows_with_only_an_id_are_no_candidates(ids):
    table = MEASURED.assign(essai=ids).rename(columns={"essai": "run"})
    table.loc[30:, ["bar", "ph", "flux"]] = np.nan
    schema = infer_schema(table, "flux")
    assert list(schema.experiments.inputs) == ["bar", "ph"]
    assert count_statuses(schema) == {"MEASURED": 30, "SKIPPED": 10}


def test_few_incomplete_records_remove_no_input():
    table = make_table(120, 120).assign(sel=["oui", "non"] * 60, lieu=[1, 2, 3] * 40)
    table.loc[[3, 70], ["bar", "ph", "flux"]] = np.nan
    assert get_inputs(table) == ["bar", "ph", "sel", "lieu"]
    assert get_inputs(table.sort_values("flux")) == [
        "sel",
        "lieu",
    ]  # planned at the end


def test_optional_ingredients_may_be_empty_in_candidates():
    additives = {f"a{i}": TABLE.ph.where(TABLE.index % 5 == i) for i in range(5)}
    schema = infer_schema(TABLE.assign(**additives), "flux")
    assert schema.experiments.inputs.shape[1] == 7
    assert count_statuses(schema) == {"MEASURED": 24, "CANDIDATE": 12}


# Columns


def test_columns_that_candidates_lack_are_excluded():
    outcomes = {f"o{i}": (TABLE.flux * NOISE[i : i + 36]).round(2) for i in range(4)}
    partial = TABLE.ph.where(TABLE.index < 26) + 1
    schema = infer_schema(TABLE.assign(**outcomes, pure=partial), "flux")
    assert list(schema.experiments.inputs) == ["bar", "ph"]
    assert schema.excluded["o0"] == Exclusion.ONLY_MEASURED
    assert schema.excluded["pure"] == Exclusion.MOSTLY_MEASURED
    assert schema.unconfirmed == []


def test_marker_across_outcomes_shows_them():
    table = TABLE.assign(rejet=TABLE.flux**0.5).astype(object).fillna("Pending")
    schema = infer_schema(table, "flux")
    assert list(schema.experiments.inputs) == ["bar", "ph"]
    assert count_statuses(schema) == {"MEASURED": 24, "PENDING": 12}


def test_without_candidates_all_columns_are_unconfirmed_inputs():
    table = MEASURED.assign(rejet=0.8 * MEASURED.flux + NOISE)[
        ["ph", "flux", "bar", "rejet"]
    ]
    assert infer_schema(table, "flux").unconfirmed == ["ph", "bar", "rejet"]
    assert infer_schema(table, "flux", use=["ph", "bar"]).unconfirmed == ["rejet"]
    varied = infer_schema(table, "flux", vary=["ph", "bar"])
    assert (varied.unconfirmed, varied.excluded) == (
        [],
        {"rejet": Exclusion.NOT_VARIED},
    )


def test_skipped_candidates_do_not_make_text_sparse():
    schema = infer_schema(make_table(36, 12), "flux", vary=["bar", "ph"])
    assert schema.excluded == {"essai": Exclusion.ID}
    assert get_rows(schema, Code.UNLISTED_ROWS) == list(range(12, 36))


def test_unreadable_column_is_an_error_only_before_the_target():
    shades = [*np.arange(39) % 7, "trouble"]
    assert get_inputs(MEASURED.assign(teinte=shades)) == ["bar", "ph"]
    with pytest.raises(ValueError, match=r"'trouble' in row 39.*--ignore ph"):
        infer_schema(MEASURED.assign(ph=shades), "flux", format_option=format_flag)


@pytest.mark.parametrize(
    "formula",
    [
        lambda t: (t.flux * 16.7).round(1),
        lambda t: (t.flux / t.bar).round(3),
        lambda t: 100 - t.flux,
        lambda t: t.flux - t.ph,
        lambda t: 5 + t.flux**3 / 1000,
        lambda t: np.where(t.flux > 38, "bon", "non"),
    ],
)
def test_computed_column_is_excluded(formula):
    table = TABLE.assign(extra=formula(TABLE.fillna(0)))
    assert infer_schema(table, "flux").excluded["extra"] == Exclusion.COMPUTED


def test_computed_column_stays_excluded_when_picks_return_with_results():
    table = TABLE.assign(extra=(TABLE.flux / TABLE.bar).fillna(0).round(3))
    assert "extra" not in get_inputs([table, table[24:30].assign(flux=range(30, 36))])
    assert "extra" in get_inputs(table, use="extra")


@pytest.mark.parametrize("level", [15, 40])
def test_input_held_constant_in_candidates_is_kept(level):
    assert get_inputs(TABLE.assign(bar=TABLE.bar.where(TABLE.flux.notna(), level))) == [
        "bar",
        "ph",
    ]


def test_empty_unnamed_column_ends_the_table_unless_it_is_a_spacer():
    gap = pd.DataFrame({"Unnamed: 3": np.nan}, MEASURED.index)
    left, right = (
        MEASURED.iloc[:20, 1:],
        MEASURED.iloc[:, 1:].set_axis(["bar", "t", "flux"], axis=1),
    )
    schema = infer_schema(pd.concat([left, gap, right], axis=1), "flux")
    assert schema.experiments.inputs[:20].equals(left[["bar", "ph"]])
    assert schema.excluded["t"] == Exclusion.OTHER_TABLE
    assert count_statuses(schema) == {"MEASURED": 20, "SKIPPED": 20}
    assert get_inputs(
        pd.concat([left[["bar", "ph"]], gap[:20], left.flux], axis=1)
    ) == ["bar", "ph"]


def test_integers_are_ids_only_by_name():
    order = np.random.default_rng(2).permutation(40) + 1
    ids, inputs = (
        ["RunOrder", "exp. no", "lab_id", "#"],
        ["run time", "acid index", "passes"],
    )
    table = MEASURED.assign(**dict.fromkeys([*ids, *inputs], order))
    assert get_inputs(table) == ["bar", "ph", *inputs]


def test_counter_that_candidates_continue_is_an_id_unless_it_has_an_effect():
    table = TABLE.assign(essai=TABLE.index + 1)
    assert get_inputs(table) == ["bar", "ph"]
    assert get_inputs(table.assign(flux=table.flux + table.essai)) == [
        "essai",
        "bar",
        "ph",
    ]


def test_unique_text_is_an_id_unless_it_is_screened():
    words = ["".join(letters) for letters in itertools.permutations("abcde")][:40]
    assert get_inputs(MEASURED.assign(essai=words)) == ["bar", "ph"]
    screen = MEASURED.assign(essai=words, bar=[5, 10] * 20, ph=7)
    assert get_inputs(screen) == ["essai", "bar"]
    assert get_inputs(MEASURED.assign(bar=5, ph=7)) == ["essai"]


def test_remarks_are_excluded_and_rare_additives_kept():
    remarks = pd.Series(["fuite du joint", "lot de secours", "mousse"])
    additive = pd.Series(["sel de mer"] * 6, range(0, 36, 6))
    table = MEASURED.assign(avis=remarks, ajout=additive, Notes=["ok", "lent"] * 20)
    assert get_inputs(table) == ["bar", "ph", "ajout"]


def test_repeating_id_gives_groups_unless_candidates_share_it():
    table = (
        TABLE.drop(columns="flux").loc[np.repeat(range(12), 3)].reset_index(drop=True)
    )
    table["jour"] = [1, 3, 9] * 12
    flux = np.sqrt(table.bar * table.jour) + table.ph
    new_samples = table.assign(flux=flux[:24])
    groups = infer_schema(new_samples, "flux").experiments.groups
    assert pd.factorize(groups)[0].tolist() == np.repeat(range(12), 3).tolist()
    assert (
        len(set(infer_schema(new_samples, "flux", groups=False).experiments.groups))
        == 36
    )
    assert (
        infer_schema(table.assign(flux=flux[table.jour < 9]), "flux").experiments.groups
        is None
    )


def test_crossed_serial_category_is_an_input():
    table = pd.DataFrame(itertools.product([f"K{n}" for n in range(9)], [20, 40, 60]))
    assert get_inputs(table.assign(flux=TABLE.flux[:18])) == [0, 1]


@pytest.mark.parametrize(
    "cells", [[f"{day}/01/2024" for day in range(1, 25)], range(45292, 45316)]
)
def test_unused_dates_give_times(cells):
    times = infer_schema(TABLE.assign(date=pd.Series(cells)), "flux").experiments.times
    dates = pd.to_datetime(times.dropna(), unit="s")
    assert dates.tolist() == pd.date_range("2024-01-01", periods=24).tolist()


def test_category_spellings_are_unified_or_refused():
    table = TABLE.assign(eau=["sal\u00e9e", "sale\u0301e", "douce"] * 12)
    assert infer_schema(table, "flux").experiments.inputs.eau.nunique() == 2
    with pytest.raises(ValueError, match="both 'CO' and 'Co'"):
        infer_schema(TABLE.assign(eau=["Co", "CO"] * 18), "flux")


# Several tables


def test_names_and_codes_match_across_tables():
    table = TABLE.assign(**{"type(n)": ["1", "2"] * 18})
    pool = pd.DataFrame({"BAR": [3], "ph": [4], "type (n)": ["2.0"]})
    schema = infer_schema(table, "flux", candidates=pool, categories=["type(n)"])
    assert schema.experiments.inputs.iloc[-1].tolist() == [3, 4, "2"]
    with pytest.raises(ValueError, match=r"no column 'ph'.*ignore=\['ph'\]"):
        infer_schema(table, "flux", candidates=pool.drop(columns="ph"))


def test_declared_input_that_one_table_lacks_is_reported():
    schema = infer_schema([TABLE[:12], TABLE[12:].drop(columns="ph")], "flux", use="ph")
    assert schema.diagnostics == [(Code.ABSENT_COLUMN, (), ["ph"], ["table 2"])]


def test_row_in_two_tables_counts_once():
    first = pd.concat([TABLE, TABLE[:1].assign(flux=9.0)], ignore_index=True)
    second = pd.concat([TABLE[3:5], TABLE[30:33].assign(flux=[20, 31, "pending"])])
    second["bar"] = second.bar * 3 / 3 * (1 + 1e-15)
    schema = infer_schema(
        [table.drop(columns="essai") for table in (first, second)], "flux"
    )
    assert count_statuses(schema) == {
        "MEASURED": 27,
        "CANDIDATE": 9,
        "PENDING": 1,
        "SKIPPED": 5,
    }
    assert schema.sheet.get_row_labels(np.flatnonzero(schema.labels.flux == 31)) == [
        "table 2:31"
    ]


def test_conflicting_results_are_an_error_unless_ids_differ():
    table = TABLE.assign(rejet=TABLE.flux / 2)
    repeat = table[3:4].assign(flux=1.5, rejet=2.5)
    with pytest.raises(
        ValueError, match="table 1:3 and table 2:3 have the same inputs"
    ):
        infer_schema([table, repeat], "flux")
    assert get_skipped_rows([table, repeat.assign(essai="E99")]) == []


@pytest.mark.parametrize("change", [0, 1])
def test_unvaried_input_tells_rows_apart(change):
    table = MEASURED.iloc[[*range(7), 0], 1:].reset_index(drop=True)
    table.insert(1, "sel", ["1,5", 2, 2, 1, 1, 2, 1, 2])
    table.loc[7, "flux"] += change
    tables = [table[:7], table[7:], table[:1].replace("1,5", "1.50")]
    assert get_skipped_rows(tables, vary=["bar", "ph"]) == [8]


@pytest.mark.parametrize(
    "spell_dates", [lambda d: d.strftime("%d.%m.%Y"), lambda d: 45291 + d.day]
)
def test_row_counts_once_however_its_date_is_spelled(spell_dates):
    days = pd.date_range("2024-01-01", periods=24)
    first = TABLE.assign(le=pd.Series(days.strftime("%Y-%m-%d")))
    second = TABLE[20:24].assign(le=spell_dates(days[20:]))
    assert get_skipped_rows([first, second]) == [36, 37, 38, 39]


@pytest.mark.parametrize("label", ["Step", "increment:", "upper limit"])
def test_rows_that_describe_ranges_are_skipped(label):
    ranges = pd.DataFrame({"name": ["Min", "Max", label], "ph": [2, 12, 1], "bar": 3})
    schema = infer_schema(pd.concat([ranges, MEASURED], ignore_index=True), "flux")
    assert get_rows(schema, Code.SUMMARY_ROWS) == [0, 1, 2]


@pytest.mark.parametrize("modes", [["ramp", "step", "pulse", "hold"], ["ramp", "hold"]])
def test_category_named_step_is_a_candidate(modes):
    table = MEASURED.assign(mode=np.resize(modes, len(MEASURED)))
    table.loc[len(table)] = table.iloc[0].to_dict() | {"mode": "step", "flux": np.nan}
    assert infer_schema(table, "flux").experiments.status[-1] == RowStatus.CANDIDATE


def test_tables_that_share_their_only_input_are_stacked():
    measured = pd.DataFrame({"ph": range(12), "flux": np.sqrt(range(12)), "note": "ok"})
    grid = pd.DataFrame({"ph": range(20), "comment": "planned"})
    assert list(infer_schema(measured, "flux", candidates=grid).experiments.inputs) == [
        "ph"
    ]
