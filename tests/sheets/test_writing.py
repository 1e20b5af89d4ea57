import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import krogh_helpers as kh
from krogh_helpers.sheets.io.writing import Dialect, write_sheet

# A cell with both line breaks and separators may look like rows with ditto marks.
NOTES = st.text("a1é '=-;,\"\t\n", max_size=5).filter(
    lambda note: "\n" not in note or set(note).isdisjoint(";,\t")
)


@settings(max_examples=40)
@given(
    st.lists(NOTES, min_size=1, max_size=4),
    st.floats(-1e4, 1e4).map(lambda load: round(load, 3)),
    st.sampled_from([Dialect(), Dialect(";", ",")]),
    st.sampled_from(["a.csv", "a.tsv"]),
)
def test_text_file_round_trips(notes, load, dialect, name):
    table = pd.DataFrame({"note": notes, "load": load, "wear": np.nan})
    with tempfile.TemporaryDirectory() as directory:
        write_sheet(table, path := Path(directory, name), dialect)
        result = kh.read_sheet(path, "wear")
    assert result.note.tolist() == notes
    assert float(result.load[2].replace(dialect.decimal, ".")) == load
    assert set(result.wear) == {""}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_reserved_text_round_trips(tmp_path, name):
    notes = ["-OH", "ratio,'-ish", "two\n'=lines", "'quoted'", "=A1", "#N/A"]
    notes += ["bin_x0042_7", "_x005F_", "_x0041_x0042_", "bell\x07"]
    write_sheet(pd.DataFrame({"note": notes, "y": 1}), tmp_path / name, Dialect())
    assert kh.read_sheet(tmp_path / name, "y").note.tolist() == notes


def test_only_formula_like_text_is_escaped(tmp_path):
    cells = ["-5", -2.5, "-x", "+1e3", "b;=2*3", "b;c", None]
    write_sheet(pd.DataFrame({"@a": cells}), tmp_path / "a.csv", Dialect())
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["'@a", "-5", "-2.5", "'-x", "+1e3", '"b;=2*3"', "b;c", ""]


def test_long_table_keeps_every_row_and_gets_one_byte_order_mark(tmp_path):
    table = pd.DataFrame({"y": np.arange(25_000) / 4, "unit": "g"})
    table.loc[24_999, "unit"] = "µg"
    write_sheet(table, tmp_path / "a.csv", Dialect(";", ","))
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfy;unit\r\n0;g")
    assert pd.read_csv(tmp_path / "a.csv", sep=";", decimal=",").equals(table)
