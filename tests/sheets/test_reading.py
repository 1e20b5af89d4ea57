"""Text files and workbooks, as people and programs save them."""

import itertools
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

import krogh_helpers as kh
from krogh_helpers.sheets.io import text_files, workbooks
from krogh_helpers.sheets.io.origin import get_origin
from krogh_helpers.tables.cells import find_decimal_separators
from krogh_helpers.tables.parsing import ColumnPart, parse_column

HEADER = ["load", "grade", "wear"]
ROWS = [[1.5, "2.10", 7], [2.5, "2.1", 9], [3.125, "2.10", None], [4.75, "2.1", None]]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_text(text):
    Path("a.csv").write_bytes(text.encode())
    return kh.read_sheet("a.csv", "wear")


def parse_loads(text):
    table = read_text(text)
    separators = find_decimal_separators(cells for _, cells in table.items())
    name = next(name for name in table if name.startswith("load"))
    return parse_column(name, [ColumnPart(table[name], separators)]).values.tolist()


def save_workbook(edit=lambda sheet: None, **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in (tabs or {"one": [HEADER, *ROWS]}).items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(sheet)
    book.save("a.xlsx")


def replace_in_worksheets(pattern, replacement):
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("a.xlsx", "w") as archive:
        for name, xml in parts.items():
            is_worksheet = "worksheets/" in name
            archive.writestr(
                name, re.sub(pattern, replacement, xml) if is_worksheet else xml
            )


@pytest.mark.parametrize(
    "text",
    [
        '"load"\t"wear"\n"1"\t1.125\t3\n"2"\t2.250\tNA\n',
        "load (N; dry),wear\n1.125,3%\n2.25,\n",
        "load\tgap\twear\n1.125\t2\t\n2.250\t4,5\t\n1.5\t7\t\n",
        "load\tgap\twear\n1.125\t2\t\n2.250\t4,5\t\n1.750\t7\t\n",
        "\ufeffload;wear\r1,125;0,5\r2,25;",
        'gap, load, wear\r\n"a, b", 1.125, 3\r\nc, "2.25",\r\n',
    ],
)
def test_text_dialects_give_same_numbers(text):
    assert parse_loads(text)[:2] == [1.125, 2.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("load;wear\n20;1\n3.000;2\n", "'3.000'"),
        ('pins,load,wear\n"1,2",700,1\n"2,3","1,400",2\n', "'1,400'"),
        ("load,gap,wear\n1,2,3\n4,6\n7,8,\n", "row 3 has 2 cells"),
        ("load,wear\n" + "1,2\n" * 2500 + "1,5,2\n", "row 2502 has 3 cells"),
        ("load,wear\n20%,1\n0.3,2\n", "fraction or a percentage"),
        ("\n\n", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_ambiguous_text_file_names_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_loads(text)


def test_row_numbers_count_title_and_empty_rows():
    table = read_text("Wear, May\n\nload;wear\n1;2\n\n ; \n3;\n")
    assert table.to_dict() == {"load": {4: "1", 7: "3"}, "wear": {4: "2", 7: ""}}


@pytest.mark.parametrize("row_count", [1, 3])
def test_batch_size_does_not_change_table(row_count, monkeypatch):
    text = 'Title\n\nnote,load,wear\n"a\n\nb", 1,2\n\nc, 3,,\n"d ""e""",4,\nf,5,6'
    expected = read_text(text)
    assert expected.note.to_dict() == {4: "a\n\nb", 6: "c", 7: 'd "e"', 8: "f"}
    monkeypatch.setattr(text_files, "_BATCH_ROW_COUNT", row_count)
    assert read_text(text).equals(expected)
    with pytest.raises(ValueError, match="line 11"):
        read_text(text + '\n"g"h,7,8')


def test_cells_accept_numbers(tmp_path):
    (tmp_path / "sheet.csv").write_text("x,y\n1,2\n3,\n")
    table = kh.read_sheet(tmp_path / "sheet.csv", "y")
    table.loc[3, "y"] = 4.5
    assert table.y.tolist() == ["2", 4.5]


def test_frequent_short_rows_are_padded_and_noted():
    table = read_text("load,gap,wear\n1,2,3\n4,5\n6,7\n")
    assert table.wear.tolist() == ["3", "", ""]
    assert "fewer cells than headings in rows 3, 4" in get_origin(table).notes[0]


def test_only_empty_column_between_filled_columns_is_kept():
    table = read_text(",load,wear,,,gap,\n,1,2,,,3,\n")
    assert list(table) == ["load", "wear", "Unnamed: 2", "gap"]


@pytest.mark.parametrize("cell", ['"B" stock', '"open', '3/4" pipe'])
def test_tsv_cell_keeps_literal_quotes(cell):
    table = read_text(f"grade\twear\n{cell}\t1\nplain\t2\n")
    assert table.grade.tolist() == [cell, "plain"]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_ditto_marks_never_merge_cells(separator):
    positions = itertools.product(range(3), range(4))
    for pair in itertools.combinations(positions, 2):
        rows = [[f"{row}{column}" for column in "abcd"] for row in range(3)]
        for row, column in pair:
            rows[row][column] = '"'
        text = "\n".join(map(separator.join, [[*HEADER, "note"], *rows]))
        has_line_break_cell = '"\n"' in text  # which is valid, but makes a long row
        if separator == "\t" and not has_line_break_cell:
            assert read_text(text).to_numpy().tolist() == rows
        else:
            with pytest.raises(ValueError, match=r"row \d.*(ditto marks|has 7 cells)"):
                read_text(text)


def test_tsv_quotes_in_different_rows_are_literal():
    table = read_text('grade\twear\n"open\t1\nplain\t2\npipe 5"\t3\n')
    assert table.wear.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("cell", ["a{}b\nc", "{}", "\na{}b\n"])
def test_quoted_cell_keeps_separators_and_line_breaks(separator, cell):
    cell = cell.format(separator)
    text = "\n".join(map(separator.join, [HEADER, ["1", f'"{cell}"', "2"]]))
    assert read_text(text).grade.tolist() == [cell]


def test_read_sheet_expands_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert read_text("load,wear\n1,2\n").equals(kh.read_sheet("~/a.csv", "wear"))


def test_tabs_with_other_columns_are_named_and_not_read():
    save_workbook(
        may=[HEADER, ROWS[0]],
        june=[HEADER, ROWS[1]],
        pool=[["load", "grade", "remark"], [6, "2.1", "order first"]],
        costs=[["item", "euro"], ["oil", 4]],
        friction=[["load", "grade", "friction"], [1.5, "2.1", 0.3]],
    )
    origins = list(map(get_origin, kh.read_sheets("a.xlsx", "wear")))
    assert [origin.name[6:] for origin in origins] == ["[may]", "[june]", "[pool]"]
    assert "not read: costs, friction" in origins[0].notes[0]


@pytest.mark.parametrize(
    "extra_names",
    [
        ["prediction", "low", "high", "ambiguity", "chance", "row"],
        ["who", "bench", "remark"],
    ],
)
@pytest.mark.parametrize("earlier_files", [[], ["b.csv"]])
def test_wider_tab_does_not_exclude_other_batches(extra_names, earlier_files):
    Path("b.csv").write_text("load,grade,wear\n", "utf-8")
    wide_rows = [[n, "2.1", 5, *[n] * len(extra_names)] for n in (6, 7)]
    save_workbook(may=[HEADER, *ROWS[:2]], june=[HEADER + extra_names, *wide_rows])
    tables = kh.read_sheets([*earlier_files, "a.xlsx"], "wear")
    assert [list(t.wear) for t in tables[len(earlier_files) :]] == [[7, 9], [5, 5]]


def test_tab_of_picks_matches_tab_with_new_column():
    outputs = ["prediction", "low", "high", "ambiguity", "row"]
    picks = [HEADER + outputs, *([n, "2.1", 5, 1, 0, 2, 0.1, n] for n in (6, 7, 8))]
    save_workbook(may=[[*HEADER, "who"], *ROWS[:2]], june=picks)
    assert list(map(len, kh.read_sheets("a.xlsx", "wear"))) == [2, 3]


def test_merged_cells_fill_their_rows_and_glossary_is_skipped():
    def merge_cells(sheet):
        sheet.merge_cells("A1:A2")
        sheet.merge_cells("A3:A5")

    rows = [["heat", "y"], [], [20, 1], [None, 2], [None, 3], [None, 4]]
    save_workbook(merge_cells, glossary=[["y", "the yield"]], data=rows)
    assert kh.read_sheet("a.xlsx", "y").heat.tolist() == [20, 20, 20, ""]


def test_distant_format_is_ignored_and_distant_value_is_rejected():
    save_workbook(lambda sheet: setattr(sheet["XFD900000"], "number_format", "0.0"))
    assert kh.read_sheet("a.xlsx", "wear").shape == (4, 3)
    for row in (9, 900_000):
        save_workbook(lambda sheet, row=row: sheet.cell(row, 9000, 1))
        with pytest.raises(ValueError, match="exceed"):
            kh.read_sheet("a.xlsx", "wear")


@pytest.mark.parametrize("has_references", [True, False])
def test_hidden_rows_are_read_and_noted(has_references):
    save_workbook(lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True))
    if not has_references:
        replace_in_worksheets(rb' r="\w+"', b"")
    table = kh.read_sheet("a.xlsx", "wear")
    assert table.wear[3] == 9
    assert "1 hidden row is used like any other (row 3)" in get_origin(table).notes[0]


@pytest.mark.parametrize("has_references", [True, False])
@pytest.mark.parametrize("stored_result", [b"", b"<v>0</v>", b"<v>3</v>"])
def test_only_uncomputed_formula_is_rejected(stored_result, has_references):
    save_workbook(lambda sheet: sheet.cell(4, 3, "=INT(A4)"))
    replace_in_worksheets(rb"<v ?/>|<v></v>", stored_result)
    if not has_references:
        replace_in_worksheets(rb' r="\w+"', b"")
    if b"3" in stored_result:
        assert kh.read_sheet("a.xlsx", "wear").wear[4] == 3
    else:
        with pytest.raises(ValueError, match="C4 was never computed"):
            kh.read_sheet("a.xlsx", "wear")


def test_row_of_only_uncomputed_formulas_is_rejected():
    save_workbook(one=[["=TODAY()"], HEADER, *ROWS, ["=A3+1"]])
    with pytest.raises(ValueError, match="A7 was never computed"):
        kh.read_sheet("a.xlsx", "wear")


def test_oversized_or_corrupt_workbook_is_rejected(monkeypatch):
    save_workbook()
    content = Path("a.xlsx").read_bytes()
    Path("truncated.xlsx").write_bytes(content[:900])
    replace_in_worksheets(rb"</sheetData>", b"")
    for name in ("truncated.xlsx", "a.xlsx"):
        with pytest.raises(ValueError, match="not a readable xlsx"):
            kh.read_sheet(name, "wear")
    monkeypatch.setattr(workbooks, "MAX_BYTE_COUNT", len(content))
    with pytest.raises(ValueError, match="unpacks"):
        kh.read_sheet("a.xlsx", "wear")
