"""Drift: a trend of the results over time that the inputs do not explain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .._validation import Array, Indices
from ..tables.columns import fit_column
from ..tables.encoder import Encoder, Rows

_MIN_DATE_COUNT = 4
_MAX_P_VALUE = 0.005  # tuned, so that draws from the benchmark tables raise no alarm


class Drift(NamedTuple):
    """The trend of the residuals per second, and the first and last time in seconds."""

    slope: float
    first: float
    last: float


def find_drift(times: Array, residuals: Array, groups: Indices) -> Drift | None:
    """Test for a linear trend in the residuals, which are measurement minus prediction."""
    table = pd.DataFrame(
        {"time": times, "residual": residuals, "group": groups}
    ).dropna()
    # Rows of one group or one day share their noise, so each counts once.
    by_date = table.groupby("group").mean().groupby("time").residual.mean()
    if len(by_date) < _MIN_DATE_COUNT:
        return None
    line = stats.linregress(by_date.index, by_date)
    if not line.pvalue < _MAX_P_VALUE:
        return None
    return Drift(line.slope, table.time.min(), table.time.max())


def add_time_input(rows: Rows, labelled: Indices, times: Array, last: float) -> Rows:
    """Encode `rows` again, with the `labelled` rows' `times` as one more input.

    All other rows get the `last` time, as does any table that the model predicts later.
    """
    values = np.full(len(rows), last)
    values[labelled] = np.nan_to_num(times, nan=last)
    name = "time of measurement (drift)"
    column = replace(fit_column(name, values[labelled], "number"), default=last)
    encoder = Encoder([*rows.encoder.columns, column], named=True)
    table = pd.DataFrame(rows.table).assign(**{name: values})
    return encoder.encode_table(table)
