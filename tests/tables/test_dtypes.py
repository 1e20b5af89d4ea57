"""Nullable and Arrow dtypes give the results of pandas' default dtypes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge

import krogh_helpers as kh

ROW_COUNT = 1200  # above the sample from which a column's notation is inferred
rng = np.random.default_rng(4)
TABLE = pd.DataFrame(
    {
        "dose": rng.integers(1, 900, ROW_COUNT).astype(str),
        "salt": rng.choice(["Na", "K", "Li"], ROW_COUNT),
        "day": pd.to_datetime(rng.integers(19000, 19300, ROW_COUNT), unit="D"),
    }
)
TARGETS = TABLE.dose.astype(int) / 100 + (TABLE.salt == "K")
for index in range(3):
    TABLE.iloc[index + 3, index] = None
CELLS = pd.Series([*TARGETS[:18].astype(str), "pending", "failed"])


def run_regressor(table):
    X, model = table.drop(columns="rate"), kh.EnsembleRegressor(estimators=[Ridge()])
    model.set_params(random_state=0).fit(X[:1100], TARGETS[:1100])
    return [*model.predict(X), *model.suggest(X[1100:], 2, pending=X[1100:1103])]


def run_advise(table):
    return str(kh.advise(table, "rate", 2, goal="max", use="day"))


def run_loop(table):
    pool = table.drop(columns="rate")
    history = kh.active_learning(
        lambda row: TARGETS[row.name],
        pool,
        2,
        X=pool[:14],
        y=table.rate[:14],
        goal="max",
    )
    return history.position.tolist()


@pytest.mark.parametrize("run", [run_regressor, run_advise, run_loop])
def test_extension_dtypes_equal_default_dtypes(run):
    table = TABLE.assign(rate=CELLS)
    expected = run(table)
    for text, date in (
        ("string", "timestamp[s][pyarrow]"),
        (pd.ArrowDtype(pa.string()), "date32[pyarrow]"),
    ):
        converted = table.astype(dict.fromkeys(table, text) | {"day": date})
        dtypes = converted.dtypes
        assert run(converted) == expected
        assert converted.dtypes.equals(dtypes)
