import pandas as pd
import pytest

from krogh_helpers.sheets.flags import parse_ranges


@pytest.mark.parametrize(
    ("cells", "text", "expected"),
    [
        (["1,5", "2,25"], "0,5:3:0,25", (0.5, 3, 0.25)),
        (["1,5", "2,25"], "0,5;1,5", [0.5, 1.5]),
        (["1,5", "2,25"], "0.5,1", ["0.5", "1"]),
        (["15%", "20%"], "10%:50%", (10, 50)),
        (["15", "20"], "1,2,3", ["1", "2", "3"]),
        (["1:1", "1:2"], "1:2", ["1:2"]),
        ([], "1:1,1:2", ["1:1", "1:2"]),
        ([], "THF,1,4-dioxane,N,N-DMA", ["THF", "1,4-dioxane", "N,N-DMA"]),
        ([], "oil, dry;water", ["oil, dry", "water"]),
        (["oil, dry"], "water, oil, dry", ["water", "oil, dry"]),
    ],
)
def test_parse_ranges_follows_notation_of_sheet(cells, text, expected):
    assert parse_ranges([f"x={text}"], [pd.DataFrame({"x": cells})]) == {"x": expected}


@pytest.mark.parametrize(
    ("text", "cause"), [("0,5", "semicolons"), ("1:1,500", "two readings")]
)
def test_parse_ranges_rejects_ambiguous_comma(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_ranges([f"x={text}"], [pd.DataFrame({"x": ["1,5", "2,25"]})])


def test_percentages_stay_text_in_categorical_column():
    flags, tables = ["x=15%,20%"], [pd.DataFrame({"x": ["15%", "20%"]})]
    assert parse_ranges(flags, tables) == {"x": [15, 20]}
    assert parse_ranges(flags, tables, ["X"]) == {"x": ["15%", "20%"]}
