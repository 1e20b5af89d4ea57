"""`krogh suggest`, called in-process. A goal, or few labels, avoids TensorFlow."""

import contextlib
import csv
import io
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.image import imread

import krogh_helpers as kh
from krogh_helpers.cli import main
from krogh_helpers.sheets import command

rng = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {
        "id": [f"{i:03}" for i in range(7, 57)],
        "heat": rng.choice(700, 50, replace=False) / 10 + 20.25,
        "salt": rng.choice(["Na", "K", "None"], 50),
        "notes": ["=1+1 <b>$x$"] * 50,
    }
)
TRUTH = SHEET.heat / 10 + (SHEET.salt == "K")
SHEET["Yield"] = TRUTH.round(1).where(SHEET.index < 20)
CLEAN = SHEET.to_csv(index=False, lineterminator="\n")
ROWS = [list(SHEET), *SHEET.to_numpy().tolist()]
FEW_LABELS = "load;Ω;note;yield\n0,5;3;;7,1\n1,25;5;;9\n2,625;4;;\n3,125;8;;\n"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_suggest(content, *options):
    """Save `content`, which is text or a workbook's bytes, and return the exit status."""
    is_workbook = isinstance(content, bytes) and content.startswith(b"PK")
    path = Path("sheet.xlsx" if is_workbook else "sheet.csv")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return main(["suggest", str(path), "--maximize", "yield", *options])


def get_picks(content, *options, name="next.csv"):
    assert run_suggest(content, *options, "--out", name) == 0
    return kh.read_sheet(name, "row").reset_index(drop=True)


@pytest.fixture(scope="module")
def clean_picks(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("clean")):
        return get_picks(CLEAN)


def get_error(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    return line


def make_workbook(*tabs):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in tabs:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
        for cell in sheet["D"]:
            cell.data_type = "s" if cell.value else "n"
    book.save(content)
    return content.getvalue()


@pytest.mark.slow
def test_target_writes_picks_predictions_and_figure(capsys):
    Path("sheet.csv").write_text(CLEAN)
    outputs = ["--out", "next.csv", "--predictions", "all.xlsx", "--plot", "plot.png"]
    assert main(["suggest", "sheet.csv", "--target", "yield", *outputs]) == 0
    printed = capsys.readouterr().out
    for words in ("90% range", "the mean", "Wrote next.csv", "Wrote plot.png"):
        assert words in printed
    picks = kh.read_sheet("next.csv", "row")
    assert list(picks) == [*SHEET, "prediction", "low", "high", "ambiguity", "row"]
    indices = picks.row.astype(int) - 2
    assert picks.id.tolist() == SHEET.id[indices].tolist()
    assert SHEET.Yield[indices].isna().all()
    np.testing.assert_allclose(picks.prediction.astype(float), TRUTH[indices], atol=0.3)
    assert set(picks.notes) == {"=1+1 <b>$x$"}
    sheet = openpyxl.load_workbook("all.xlsx").active
    assert (sheet.max_row, sheet["A2"].value, sheet["D2"].data_type) == (31, "027", "s")
    assert sheet["B2"].value == SHEET.heat[20]
    assert imread("plot.png").std() > 0.05


@pytest.mark.parametrize(
    "content",
    [
        SHEET.to_csv(index=False, sep=";", decimal=","),
        SHEET.to_csv(index=False, sep="\t", na_rep="NA", lineterminator="\r\n"),
        "\ufeff" + SHEET.to_csv(index=False, quoting=csv.QUOTE_ALL),
        "Yield, heat and salt; trial 3\n\n" + CLEAN,
        "".join(f",{line},,\n,,,,,,,\n" for line in CLEAN.splitlines()),
        CLEAN + "* measured by HPLC,,,,\n",
        make_workbook([["Yield trial"], [], *ROWS]),
    ],
    ids=["semicolons", "tabs", "bom", "title", "margins", "footnote", "xlsx"],
)
def test_file_variants_give_same_picks(content, clean_picks):
    picks = get_picks(content)
    assert picks.id.equals(clean_picks.id)
    assert picks.prediction.str.replace(",", ".").equals(clean_picks.prediction)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("1 2 3\t'a'\n4 5 6\t'b'\n", "no header row"),
        (CLEAN.replace("Yield", "Output"), "no column 'yield'; the columns are"),
        (CLEAN.replace("salt", "heat"), "two columns are named 'heat'"),
        (CLEAN.replace("salt", "YIELD"), "could mean any"),
        (CLEAN + "099,3,5,K,x,1\n", "row 52 has 6 cells"),
        (CLEAN + "099,<0.1,K,x,1\n", "'<0.1' in row 52"),
        (CLEAN + "099,30,K,x,<0.1\n", "write one number there"),
        (CLEAN + "099,30,k,x,1\n", "both 'K' and 'k'"),
        (CLEAN + "099,30,K,x,lost\n", "'lost'"),
        (CLEAN + '099,30,K,"x,1\n', "quotes"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("yield," * 3000, "exceed the limits"),
        (make_workbook([*ROWS, ["099", 30, "K", "x", "=B2"]]), "formula in E52"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_invalid_file_gives_one_line_and_no_output(content, cause, capsys):
    assert run_suggest(content, "--out", "next.csv") == 1
    assert cause in get_error(capsys)
    assert not Path("next.csv").exists()


def test_sheet_option_selects_tab(capsys):
    content = make_workbook(ROWS[:9], [ROWS[0], *ROWS[15:]])
    assert run_suggest(content, "--sheet", "b") == 1
    assert "no sheet 'b'" in get_error(capsys)
    assert len(get_picks(content, "--sheet", "Sheet2")) == 8


def test_candidates_option_reads_other_file(capsys, clean_picks):
    pool = SHEET[20:].drop(columns="Yield").rename(columns=str.upper)
    pool.to_csv("pool.csv", index=False)
    picks = get_picks(SHEET[:20].to_csv(index=False), "--candidates", "pool.csv")
    assert picks.id.equals(clean_picks.id)
    assert picks.id.tolist() == pool.ID.iloc[picks.row.astype(int) - 2].tolist()
    assert run_suggest(CLEAN, "--candidates", "sheet.csv") == 1
    assert "another file" in get_error(capsys)


def test_predictions_file_round_trips_as_candidates():
    table = SHEET.replace({"salt": {"Na": "-OH", "K": "+ K"}})
    expected = get_picks(table.to_csv(index=False), "--predictions", "all.csv")
    picks = get_picks(table[:20].to_csv(index=False), "--candidates", "all.csv")
    assert picks.drop(columns="row").equals(expected.drop(columns="row"))


def test_cells_are_written_as_typed():
    table = SHEET.assign(lot=["007", "010"] * 25, turns=[3, 5] * 25)
    picks = get_picks(table[14:].to_csv(index=False))
    assert set(picks.lot + picks.turns) <= {"0073", "0105"}
    rows = [["grade", "load", "yield"], ["2.10", 1, 7], ["2.10", 2], ["2.1", 4]]
    assert set(get_picks(make_workbook(rows), name="a.xlsx").grade) == {"2.10", "2.1"}


@pytest.mark.parametrize("name", ["next.csv", "next.tsv", "next.xlsx"])
def test_output_with_results_merges_with_its_source(name):
    picks = get_picks(FEW_LABELS, name=name).assign(**{"yield": [11, 12]})
    advice = kh.advise([kh.read_sheet("sheet.csv", "yield"), picks], "yield")
    assert sorted(advice.outcomes["yield"].inputs.load) == [0.5, 1.25, 2.625, 3.125]


@pytest.mark.parametrize(
    "options",
    [
        ["--out", "next.csv", "--predictions", "all.xlsx"],
        pytest.param(["--plot", "plot.svg"], marks=pytest.mark.slow),
        pytest.param(["--plot", "plot.pdf"], marks=pytest.mark.slow),
    ],
)
def test_identical_rerun_makes_no_backup(options):
    assert run_suggest(CLEAN, *options) == run_suggest(CLEAN, *options) == 0
    assert {path.name for path in Path().iterdir()} == {"sheet.csv", *options[1::2]}


@pytest.mark.parametrize(
    ("old", "new"), [("2,625", "2625"), (";;;", ";redo;;"), (";4\r", ";4 (spilled)\r")]
)
def test_edited_output_is_backed_up(old, new, capsys):
    run_suggest(FEW_LABELS, "--out", "next.csv")
    original = Path("next.csv").read_bytes()
    Path("next.csv").write_bytes(edited := original.replace(old.encode(), new.encode()))
    assert run_suggest(FEW_LABELS, "--out", "next.csv") == 0
    assert "renamed to next.backup-1.csv" in capsys.readouterr().out
    assert Path("next.backup-1.csv").read_bytes() == edited
    assert Path("next.csv").read_bytes() == original


def test_workbook_with_only_format_changed_is_backed_up():
    run_suggest(FEW_LABELS, "--predictions", "all.xlsx")
    book = openpyxl.load_workbook("all.xlsx")
    book.active["A2"].font = openpyxl.styles.Font(bold=True)
    book.save("all.xlsx")
    run_suggest(FEW_LABELS, "--predictions", "all.xlsx")
    assert openpyxl.load_workbook("all.backup-1.xlsx").active["A2"].font.bold


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("--predictions", "sheet.csv", "never overwritten"),
        ("--out", "campaign.txt", "never overwritten"),
        ("--out", "absent/next.csv", "cannot write"),
        ("--out", "next.xls", "end it in"),
        ("--plot", "plot.csv", "end it in"),
    ],
)
def test_invalid_output_fails_before_fit(option, name, cause, capsys, monkeypatch):
    monkeypatch.setattr(command, "advise", pytest.fail)
    Path("campaign.txt").write_text("-n\n2\n")
    assert run_suggest(CLEAN, "@campaign.txt", option, name) == 1
    assert cause in get_error(capsys)
    assert Path("sheet.csv").read_text() == CLEAN


def test_plot_without_model_is_skipped(capsys):
    assert run_suggest(FEW_LABELS, "--plot", "plot.png") == 0
    assert "no model yet" in capsys.readouterr().out
    assert not Path("plot.png").exists()


def test_console_encoding_does_not_stop_run(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert "Ω" in get_picks(FEW_LABELS)


def test_campaign_file_declares_constraints():
    lines = ["--vary=resin=40:80:1", "--vary=filler=10:60:1", "--constraint"]
    lines += ["resin + filler = 100", "--constraint=filler <= 35"]
    Path("campaign.txt").write_text("\n".join(lines))
    picks = get_picks("resin,filler,yield\n", "@campaign.txt")
    assert (picks.resin.astype(int) + picks.filler.astype(int)).tolist() == [100] * 8
    assert picks.filler.astype(int).max() <= 35


def test_campaign_file_equals_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    options = ["--bounds", "-inf", "6", "-n", "3", "--predictions=all.csv"]
    expected = get_picks(FEW_LABELS.replace("9", "4").replace("7,", "5,"), *options)
    lines = ["~/sheet.csv", "", "--maximize ", "  yield", *options, "--out=~/b.csv", ""]
    Path("campaign.txt").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    assert main(["suggest", "@~/campaign.txt"]) == 0
    assert kh.read_sheet("b.csv", "row").reset_index(drop=True).equals(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file or directory: 'campaign.txt'"),
        (b"--maximize yield\n", "one argument a line"),
        ("--maximize\nyield\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_campaign_file_gives_one_line(content, cause, capsys):
    if content:
        Path("campaign.txt").write_bytes(content)
    with pytest.raises(SystemExit, match="2"):
        main(["suggest", "sheet.csv", "@campaign.txt"])
    assert cause in get_error(capsys)


def test_tables_may_follow_campaign_file_and_options(capsys):
    for name, rows in (("a", SHEET[:9]), ("b", SHEET[9:15]), ("c", SHEET[15:])):
        rows.to_csv(f"{name}.csv", index=False)
    Path("campaign.txt").write_text("a.csv\n--maximize=yield\n--ignore=notes\n")
    assert main(["suggest", "@campaign.txt", "b.csv", "-n", "2", "c.csv"]) == 0
    expected = "a.csv (9 measured), b.csv (6 measured), c.csv (5 measured)"
    assert expected in capsys.readouterr().out


def test_added_columns_settle_decimal_separator():
    header = "load;turns;yield;prediction;low;high;row\n"
    rows = "2,125;3;7;6,5;5,5;7,5;4\n3,625;5;9;8,5;7,5;9,5;5\n4,375;4;;8,5;7,5;9,5;6\n"
    Path("next.csv").write_text(header + rows)
    advice = kh.advise(kh.read_sheet("next.csv", "yield"), "yield")
    assert advice.outcomes["yield"].inputs.load.tolist() == [2.125, 3.625]
