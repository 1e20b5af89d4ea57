"""What a workbook holds besides values: formats, hidden columns and distant cells."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import krogh_helpers as kh
from krogh_helpers.cli import main
from krogh_helpers.sheets.io import workbooks

ADDITIVES = [0.2, 0.9, 0.35, 0.7, 0.55, 0.125, 0.8, 0.45, 0.3, 0.65, 0.15, 0.6]
TABLE = pd.DataFrame({"additive": ADDITIVES, "speed": [3, 8, 5, 2, 9, 6] * 2})
TABLE["haze"] = (30 * TABLE.additive + TABLE.speed / 3).round(1)
TABLE["gloss"] = (40 * TABLE.additive + 2 * TABLE.speed).round(1)
VARY = ["--vary", "additive=0.1%:0.9%:0.05%", "--vary", "speed"]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_workbook(rows):
    book = openpyxl.Workbook()
    book.active.title = "runs"
    for row in rows:
        book.active.append(row)
    return book


def edit_parts(edit):
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = [edit(name, archive.read(name)) for name in archive.namelist()]
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        for name, xml in parts:
            archive.writestr(name, xml)


def save_percent_tables():
    texts = TABLE.astype(str)
    texts[["additive", "haze"]] += "%"
    texts.to_csv("a.csv", index=False)
    texts.to_csv("a.tsv", index=False, sep="\t")
    book = make_workbook([list(TABLE), *TABLE.to_numpy().tolist()])
    for cell in book.active["A"][1:] + book.active["C"][1:]:
        cell.value, cell.number_format = cell.value / 100, "0.0%"
    book.save("a.xlsx")


@pytest.mark.parametrize(
    ("number_format", "value", "expected"),
    [
        ("0%", 0.07, "7%"),
        ("0.00%", 1, "100%"),
        ("0.0 %;[Red]-0.0 %", -0.2834, "-28.34%"),
        ("0%", 0.01125, "1.1250%"),
        ("0%", "pending", "pending"),
        ("0%", True, True),
        ('0.0"%"', 7.5, 7.5),
        (r"0.0\%", 7.5, 7.5),
        ("0.0_%", 7.5, 7.5),
    ],
)
def test_percent_format_gives_percentage(number_format, value, expected):
    book = make_workbook([["speed", "haze"], [3, value]])
    book.active["B2"].number_format = number_format
    book.save("a.xlsx")
    assert kh.read_sheet("a.xlsx", "haze").haze[2] == expected


@pytest.mark.parametrize(
    "options",
    [
        ["--maximize", "gloss", "--target", "haze", "--constraint", "haze <= 15%"],
        ["--aim", "haze", "15%", "--bounds", "0%", "100%"],
    ],
)
def test_percentages_give_same_advice_in_every_format(options, capsys):
    save_percent_tables()
    results = set()
    for name in ("a.csv", "a.tsv", "a.xlsx"):
        assert main(["suggest", name, *options, *VARY, "--out", "next.csv"]) == 0
        report = capsys.readouterr().out.rpartition("\n\n")[0]
        results.add((report, Path("next.csv").read_text()))
    assert len(results) == 1
    additive = pd.read_csv("next.csv").additive[0]
    assert 0.3 <= float(additive.removesuffix("%")) <= 0.5


@pytest.mark.parametrize("source", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("output", ["next.csv", "next.xlsx"])
def test_written_percentages_are_read_back(source, output):
    save_percent_tables()
    assert main(["suggest", source, "--minimize", "haze", *VARY, "--out", output]) == 0
    picks = kh.read_sheet(output, "haze")
    assert picks.additive.str.fullmatch(r"0\.\d\d?%").all()
    tables = [kh.read_sheet(source, "haze"), picks.assign(haze="4%")]
    advice = kh.advise(tables, "haze", goal="min", vary=["additive", "speed"])
    assert advice.outcomes["haze"].inputs.additive.between(0.1, 0.9).all()


def test_workbook_output_has_numbers_in_percent_format():
    book = make_workbook(
        [["additive", "note", "haze"], [0.1, "dry", 0.2], [0.237, "ok"]]
    )
    book.active.append([0.4, "5%"])
    book.active.append([0.5, "dull"])
    for cell in book.active["A"] + book.active["C"]:
        cell.number_format = "0.0%"
    book.save("a.xlsx")
    assert main(["suggest", "a.xlsx", "--target=haze", "--predictions=all.xlsx"]) == 0
    sheet = openpyxl.load_workbook("all.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].number_format) == (0.237, "0.0%")
    assert (sheet["C2"].value, sheet["C2"].number_format) == (None, "0.00%")
    assert sheet["B3"].value == "5%"


@pytest.mark.parametrize("options", [[], ["--ignore", "donor"]])
@pytest.mark.parametrize("output", ["next.csv", "next.xlsx"])
def test_hidden_column_is_written_only_if_input(options, output, capsys):
    rows = [
        [None, n, f"private {n}", "p", n * n % 7, n if n < 4 else None]
        for n in range(12)
    ]
    book = make_workbook([[None, "speed", "Donor", None, "dose", "haze"], *rows])
    book.active.column_dimensions.group("C", "E", hidden=True)
    book.save("a.xlsx")
    outputs = ["--out", output, "--predictions", "all.csv"]
    assert main(["suggest", "a.xlsx", "--target", "haze", *options, *outputs]) == 0
    assert "not written: Donor, Unnamed: 2." in capsys.readouterr().out
    for name in (output, "all.csv"):
        assert list(kh.read_sheet(name, "haze")) == ["speed", "dose", "haze", "row"]


@pytest.mark.parametrize("title", ["runs", "notes"])
@pytest.mark.parametrize("cell", ["B1048576", "XFD700", "BZ90000"])
def test_distant_cell_is_named_before_allocation(title, cell):
    book = make_workbook([["speed", "haze"], [1, 2]])
    book.create_sheet("notes")
    book[title][cell] = "x"
    book.save("a.xlsx")
    with pytest.raises(ValueError, match=f"sheet '{title}': cell {cell} "):
        kh.read_sheet("a.xlsx", "haze")


def test_padding_of_all_tabs_counts_together():
    book = make_workbook([["speed", "haze"], [1, 2]])
    for title, cell in (("first", "A700000"), ("second", "A800000")):
        book.create_sheet(title)[cell] = "x"
    book.save("a.xlsx")
    edit_parts(lambda name, xml: (name, re.sub(rb'<row r="\d+"', b"<row", xml)))
    with pytest.raises(ValueError, match="sheet 'second': cell A800000 "):
        kh.read_sheet("a.xlsx", "haze")
    assert kh.read_sheet("a.xlsx", "haze", sheet="runs").shape == (1, 2)


def test_too_many_columns_matter_only_in_selected_tab():
    book = make_workbook([["speed", "haze"], [1, 2]])
    book.create_sheet("notes")["WWW3"] = "x"
    book.save("a.xlsx")
    assert kh.read_sheet("a.xlsx", "haze").shape == (1, 2)
    book["runs"]["WWW1"] = "x"
    book.save("a.xlsx")
    with pytest.raises(ValueError, match=r"sheet 'runs'.* WWW1"):
        kh.read_sheet("a.xlsx", "haze")


def test_sparse_table_has_no_padding(monkeypatch):
    monkeypatch.setattr(workbooks, "_MAX_PADDING_CELL_COUNT", 0)
    header = ["haze", *(f"part {n}" for n in range(40))]
    make_workbook([header, *({1: 5, n + 2: 1} for n in range(40))]).save("a.xlsx")
    assert kh.read_sheet("a.xlsx", "haze").shape == (40, 41)


@pytest.mark.parametrize(
    ("result", "needs_recalculation", "is_computed"),
    [(b"", False, False), (b"<v/>", True, False), (b"<v/>", False, True)],
)
def test_text_formula_needs_result(result, needs_recalculation, is_computed):
    book = make_workbook([["speed", "haze"], [1, 2], [3, "=A3"]])
    book.calculation.fullCalcOnLoad = needs_recalculation
    book.save("a.xlsx")
    cell = b'<c r="B3" t="str"><f>A3</f>%s</c>' % result
    edit_parts(lambda name, xml: (name, re.sub(rb'<c r="B3".*?</c>', cell, xml)))
    if is_computed:
        assert kh.read_sheet("a.xlsx", "haze").haze.tolist() == [2, ""]
    else:
        with pytest.raises(ValueError, match="B3 was never computed"):
            kh.read_sheet("a.xlsx", "haze")


@pytest.mark.parametrize("rename", [str.title, lambda name: name.replace("/", "\\")])
def test_spelling_of_part_names_does_not_matter(rename):
    save_percent_tables()
    expected = kh.read_sheet("a.xlsx", "haze")
    edit_parts(lambda name, xml: (rename(name), xml))
    assert kh.read_sheet("a.xlsx", "haze").equals(expected)
