"""Each entry point applies the rule on sentinel values once."""

import numpy as np
import pandas as pd
import pytest

import krogh_helpers as kh
from krogh_helpers.estimator.storage import from_state
from krogh_helpers.tables.sentinels import list_sentinels


def make_table():
    """Return 24 measured rows and 6 candidates."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 9, (30, 2)).round(1), columns=["focus", "bias"])
    return table.assign(drop=(3 * table.focus + table.bias)[:24].round(1))


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], (-999, -9999)),
        ([0, 1e6], (-999, -9999)),
        ([-40, np.nan, 5000], (-999, -9999)),
        ([-910, -900], (-999, -9999)),
        ([-998, -997, -996], (-9999,)),
        ([-600, 300], (-9999,)),
        ([-7000, 0], ()),
    ],
)
def test_sentinel_lies_far_below_the_other_values(others, expected):
    assert list_sentinels([-999, *others]) == expected


def test_sentinel_in_a_signed_target_is_not_the_best_result():
    table = make_table().eval("drop = drop - 20")
    expected = table["drop"].drop([2, 9]).min()
    table.loc[[2, 9], "drop"] = -999, -9999
    assert kh.advise(table, "drop", goal="min").measured.min() == expected


@pytest.mark.parametrize("row", [4, 27], ids=["measured", "candidate"])
def test_trusted_input_differs_from_a_missing_one(row):
    def predict_with(value, **options):
        table = make_table()
        table["drop"] += np.random.default_rng(1).normal(0, 1, len(table))
        table.loc[row, "focus"] = value
        return kh.advise(table, "drop", goal="max", **options).predictions.prediction

    assert predict_with(-999).equals(predict_with(np.nan))
    assert not predict_with(-999, trust=[row]).equals(predict_with(np.nan))


def test_model_of_a_sheet_takes_a_new_sentinel_as_missing():
    model = kh.advise(make_table(), "drop", goal="max").model
    first, second = model.predict(pd.DataFrame({"focus": [-999, np.nan], "bias": 3}))
    assert first == pytest.approx(second)


@pytest.mark.parametrize(("skipped", "label_count"), [(-3, 22), (-900, 23)])
def test_skipped_row_does_not_split_the_rule(skipped, label_count):
    table = make_table()
    table.loc[5, "drop"], table.loc[6] = -999, [np.nan, np.nan, skipped]
    advice = kh.advise(table, "drop", goal="max")
    assert len(advice.measured) == len(advice.model.ensemble_.targets) == label_count


def test_format_3_keeps_its_sentinels():
    state = kh.advise(make_table(), "drop", goal="max").model.__getstate__()
    state["ensemble_"]["learners"] = {}  # the stored models test their migration
    columns = state["ensemble_"]["labelled"]["encoder"]["columns"]
    for column, is_nonnegative in zip(columns, [True, False], strict=True):
        del column["sentinels"]
        column["is_nonnegative"] = is_nonnegative
    encoder = from_state(state | {"format": 3})["ensemble_"].labelled.encoder
    assert [column.sentinels for column in encoder.columns] == [(-999, -9999), ()]
