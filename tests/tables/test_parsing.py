from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from krogh_helpers.tables.cells import infer_cell_type, infer_content, parse_numbers
from krogh_helpers.tables.parsing import ColumnPart, coerce_numbers, parse_column
from krogh_helpers.tables.texts import normalize_cell, normalize_cells

LONG = 5000  # more rows than inference samples


def parse_cells(cells, separator=None, dtype=object):
    column = pd.Series(cells, dtype=dtype)
    cell_type = infer_cell_type("c", column, [separator] if separator else [])
    return parse_numbers("c", column, cell_type)


def make_part(cells, table_name=""):
    index = pd.RangeIndex(2, len(cells) + 2, name="row")
    return ColumnPart(pd.Series(cells, index, dtype="str"), (), table_name)


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["3,5", "?", "1.000,25"], None, [3.5, np.nan, 1000.25]),
        ([" 1,234.5", "−2", "1e-3", "NA"], None, [1234.5, -2, 0.001, np.nan]),
        (["0,125", "1,250"], None, [0.125, 1.25]),
        (["1,250", "3"], ",", [1.25, 3]),
        (["1,250", "3"], ".", [1250, 3]),
        (["1.125", "3"], None, [1.125, 3]),
        (["1.200", "800"], ",", [1200, 800]),
        ([1.125, "2,5"], None, [1.125, 2.5]),
        (["12%", "7,5 %"], None, [12, 7.5]),
        (["02/01/1970", "13/01/1970"], None, [86400, 12 * 86400]),
        (["1/2/70", "1/13/70"], None, [86400, 12 * 86400]),
        (["2.5", "#REF!", "#WERT!"], None, [2.5, np.nan, np.nan]),
        ([1.125, "2", None], ",", [1.125, 2, np.nan]),
        (["1970/01/02", "3 Jan 1970", "January 1, 1970"], None, [86400, 172800, 0]),
        (
            ["1970-01-01T02:00+01:00", "1970-01-01 02:00", ""],
            None,
            [3600, 7200, np.nan],
        ),
        ([timedelta(hours=26), time(0, 2), "-"], None, [93600, 120, np.nan]),
        (["+1.5", ".5", "2.", "-", "1E2"], None, [1.5, 0.5, 2, np.nan, 100]),
        (["２７．５", "－４", "1.5"], None, [27.5, -4, 1.5]),
        (["1 250", "1'000"], None, [1250, 1000]),
    ],
)
def test_parse_numbers_reads_each_notation(cells, separator, expected):
    assert parse_cells(cells, separator) == pytest.approx(expected, nan_ok=True)
    if all(isinstance(cell, str) for cell in cells):
        values = parse_cells(cells * 600, separator, "str")  # converted in bulk
        np.testing.assert_allclose(values, expected * 600)


@pytest.mark.parametrize(
    ("cells", "invalid_cell"),
    [
        (["1", "2", "<0.1"], "<0.1"),
        (["<0.1", "<0.1", "<0.1", "2"], "<0.1"),
        (["1", "2", "3", "oops"], "oops"),
        (["1,250", "3"], "1,250"),
        (["800", "1.200"], "1.200"),
        ([f"{n}C" for n in range(40, 52)], "40C"),
        (["1.5", "2,5"], "2,5"),
        (["2024-01-31", "2024-02-31"], "2024-02-31"),
        (["40", "3.000"], "3.000"),
        (["1:30", "2:45"], "1:30"),
        (["5 mg", "7 mg"], "5 mg"),
        (["01/02/2024", "03/02/2024"], "01/02/2024"),
        (["3"] * LONG + ["1,250"], "1,250"),
        (["3.5"] * LONG + ["3.5.1"], "3.5.1"),
        (["3.5"] * LONG + ["2e"], "2e"),
    ],
)
@pytest.mark.parametrize("dtype", [object, "str"])
def test_parse_numbers_names_invalid_or_ambiguous_cell(cells, invalid_cell, dtype):
    with pytest.raises(ValueError, match=f"column 'c'.*'{invalid_cell}'"):
        parse_cells(cells, dtype=dtype)


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8),
    st.sampled_from(".,"),
    st.sampled_from([1, 1001]),
)
def test_formatted_floats_round_trip(values, separator, repeat_count):
    cells = [repr(value).replace(".", separator) for value in values] * repeat_count
    assert parse_cells(cells, separator, "str").tolist() == values * repeat_count


def test_inference_finds_rare_evidence_in_long_column():
    assert parse_cells(["3"] * LONG + ["2,5"], dtype="str")[-1] == 2.5
    assert infer_content(pd.Series(["NA"] * LONG + ["oak", "elm"])) == "category"


@given(
    st.lists(
        st.text("a1 \t\xa0−-+.#!?é", max_size=4) | st.sampled_from(["NA", "Err:502"]),
        max_size=6,
    )
)
def test_normalize_cells_agrees_with_normalize_cell(cells):
    column = pd.Series(cells, dtype="str")
    assert normalize_cells(column, True).tolist() == list(map(normalize_cell, cells))
    assert normalize_cells(column).equals(normalize_cells(column.astype(object)))
    assert column.tolist() == cells


def test_parse_column_reads_each_part_in_its_own_notation():
    parts = [["0,5", "2"], ["1.75"], [], ["1,250"]]
    parsed = parse_column("c", list(map(make_part, parts)))
    assert parsed.values.tolist() == [0.5, 2, 1.75, 1.25]
    assert parsed.cell_type == "decimal comma"
    assert parsed.other_notation_mask.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (["1", "2"], ["3", "lost"], "b.csv: .*'lost' in row 3"),
        (["0.5", "2"], ["1,250"], "b.csv: .*'1,250' could have"),
        (["20%"], ["0.3"], "b.csv: .*fraction or a percentage"),
    ],
)
def test_parse_column_names_table_of_invalid_cell(first, second, message):
    with pytest.raises(ValueError, match=message):
        parse_column("c", [make_part(first, "a.csv"), make_part(second, "b.csv")])


def test_parse_column_rejects_numbers_among_dates():
    parts = [make_part(["2024-01-01", "2024-01-02"]), ColumnPart(pd.Series([45294]))]
    with pytest.raises(ValueError, match="holds dates, but '45294'"):
        parse_column("c", parts)


def test_parse_column_merges_spellings_of_category():
    parts = [
        make_part(["1", "é", "-", "oak"]),
        make_part(["1.0", "e\u0301", "", "elm"]),
    ]
    values = parse_column("c", parts).values
    assert values.isna().tolist() == [False] * 6 + [True, False]
    assert values.dropna().tolist() == ["1", "é", "-", "oak", "1", "é", "elm"]


def test_parse_column_ignores_character_width_and_final_period():
    values = parse_column(
        "c", [make_part(["dry", "ｄｒｙ", "dry.", "x²", "x2"])]
    ).values
    assert values.tolist() == ["dry", "dry", "dry", "x²", "x2"]


def test_coerce_numbers_gives_nan_for_other_cells():
    values = coerce_numbers(pd.Series(["2,5", "mean", "", "1e999", "7"]))
    np.testing.assert_array_equal(values, [2.5, np.nan, np.nan, np.nan, 7])
