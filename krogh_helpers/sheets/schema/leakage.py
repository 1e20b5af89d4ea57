"""Find target leakage: columns that were computed from a target, or measured with it."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from scipy import stats

from ..._validation import Array
from ...tables.encoder import hash_design_points

_MIN_LABEL_COUNT = 8  # fewer labels show no relation
_MAX_P_VALUE = 0.01
_ROUNDING = 0.01  # of an exact relation, as a share of the target's standard deviation
_SAMPLE_SIZE = 2000  # rows; a limit on time


def find_computed_columns(
    measured: pd.DataFrame, labels: pd.Series, candidates: pd.DataFrame
) -> list[Hashable]:
    """Return the columns that hold a placeholder in all `candidates`.

    A spreadsheet evaluates a formula on an empty target as if the target were 0.
    """
    measured, labels = measured[:_SAMPLE_SIZE], labels[:_SAMPLE_SIZE]
    if len(candidates) < 2 or len(labels) < _MIN_LABEL_COUNT or labels.nunique() == 1:
        return []
    computed = [
        name
        for name, cells in candidates.items()
        if cells[:_SAMPLE_SIZE].nunique() == 1
        and cells.nunique() == 1
        and _is_placeholder(cells.dropna(), measured, labels)
    ]
    numbers = measured[measured.columns.drop(computed)].select_dtypes("number")
    candidate_values = candidates[:_SAMPLE_SIZE][numbers.columns]
    if numbers.empty or len(labels) < numbers.shape[1] + _MIN_LABEL_COUNT:
        return computed
    # A formula such as target - input is not constant, but it gives the target exactly.
    predict = fit_linear_model(numbers, labels)
    tolerance = _ROUNDING * labels.std()
    is_exact = np.std(labels - predict(numbers)) < tolerance
    if is_exact and np.abs(predict(candidate_values)).max() < 3 * tolerance:
        shifts = (candidate_values.mean() - numbers.mean()).abs() / numbers.std()
        computed.append(shifts.idxmax())
    return computed


def _is_placeholder(
    cells: pd.Series, measured: pd.DataFrame, labels: pd.Series
) -> bool:
    """Test whether the candidates' equal `cells` are what a target of 0 would give."""
    name, value = cells.name, cells.iloc[0]
    labels = labels[measured[name].notna() & (labels != 0)]
    column = measured[name][labels.index]
    if len(labels) < _MIN_LABEL_COUNT or labels.nunique() == 1 or column.nunique() == 1:
        return False
    # A verdict: pass or fail.
    if column.dtype == "category" or column.isin([0, 1]).all():
        ordered = column[labels.sort_values().index]
        is_threshold = (ordered != ordered.shift()).sum() == column.nunique()
        return bool(
            is_threshold
            and (column == value).mean() ** len(cells) < _MAX_P_VALUE
            and value == column[labels.abs().idxmin()]
            and not is_crossed(column, measured.drop(columns=[name]))
        )
    # A label may have been typed beside a stale placeholder.
    is_current = column != value
    values, current_labels = column[is_current], labels[is_current]
    if 2 * values.nunique() <= len(column) or current_labels.nunique() == 1:
        return False
    correlation, p_value = stats.spearmanr(values, current_labels)
    is_new = is_current.all() or abs(correlation) > 1 - _ROUNDING
    is_outside = not values.min() < value < values.max()
    is_toward_zero = (value - values.median()) * correlation * labels.median() < 0
    is_related = is_toward_zero and p_value < _MAX_P_VALUE
    return bool(is_new and is_outside and (value == 0 or is_related))


def is_crossed(column: pd.Series, others: pd.DataFrame) -> bool:
    """Test whether design points of `others` mostly recur under other values of `column`."""
    values = column.dropna()[:_SAMPLE_SIZE]
    if others.empty:
        return True
    hashes = hash_design_points(others.loc[values.index])
    pairs = pd.DataFrame({"value": values, "point": hashes}).drop_duplicates()
    return bool(pairs.point.duplicated(keep=False).mean() > 0.5)


def fit_linear_model(
    inputs: pd.DataFrame, labels: pd.Series
) -> Callable[[pd.DataFrame], Array]:
    """Return the least-squares predictor. It imputes a missing input by its mean."""
    means = inputs.astype(float).mean()

    def center_inputs(table: pd.DataFrame) -> Array:
        return np.nan_to_num(table.to_numpy(float) - means.to_numpy())

    slopes = np.linalg.lstsq(center_inputs(inputs), labels - labels.mean())[0]
    return lambda table: center_inputs(table) @ slopes + labels.mean()
