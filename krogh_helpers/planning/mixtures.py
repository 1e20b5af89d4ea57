"""Infer that some inputs sum to a constant, as the parts of a mixture do."""

import math

import numpy as np
import pandas as pd
from scipy import optimize

from .._validation import Array
from .constraints import Constraint, compute_rounding_error

_MAX_P_VALUE = 0.005
_MAX_SCATTER = 0.02  # of the widest part's range, unless rounding explains more


def infer_mixtures(measured: pd.DataFrame) -> list[Constraint]:
    """Return an equality for each set of columns that has one sum in every row."""
    table = measured.select_dtypes("number").dropna(axis=1).drop_duplicates()
    table = table.loc[:, table.nunique() > 1]
    mixtures = []
    while table.shape[1] > 1:
        values = table.to_numpy(float)
        columns = list(range(table.shape[1]))
        # With few rows the smallest set is not unique, but the whole may still be one.
        subsets = [*(_find_complement(values, column) for column in columns), columns]
        parts = next(
            (subset for subset in subsets if _is_mixture(values, subset)), None
        )
        if parts is None:
            break
        names, total = table.columns[parts], _round_total(values[:, parts].sum(axis=1))
        text = f"{' + '.join(map(str, names))} = {total:.12g}"
        mixtures.append(Constraint(text, dict.fromkeys(names, 1.0), total, total))
        table = table.drop(columns=names)
    return mixtures


def _find_complement(values: Array, column: int) -> list[int]:
    """Return `column` and the columns that best offset its changes one for one."""
    changes = values - values.mean(axis=0)
    others = np.delete(changes, column, axis=1)
    weights = optimize.nnls(others, -changes[:, column], maxiter=100 * len(values.T))[0]
    return np.flatnonzero(np.insert(weights, column, 1) > 0.5).tolist()


def _is_mixture(values: Array, columns: list[int]) -> bool:
    """Test whether the sum of these columns is constant in more rows than chance explains.

    The sum of independent columns is about normal. Each further distinct row repeats it
    with a probability of at most ``resolution / sqrt(2 pi variance)``. The p-value is
    the product of these, times the number of subsets of this size.
    """
    parts = np.unique(values[:, columns], axis=0)
    widths, scatter = np.ptp(parts, axis=0), np.ptp(parts.sum(axis=1))
    rounding = 2.001 * compute_rounding_error(
        parts, np.ones(len(columns))
    )  # either way
    tolerance = min(max(_MAX_SCATTER * widths.max(), rounding), widths.min() / 2)
    if len(columns) < 2 or scatter > tolerance:
        return False
    resolution = scatter + min(np.diff(np.unique(part)).min() for part in parts.T)
    probability = resolution / np.sqrt(2 * np.pi * parts.var(axis=0, ddof=1).sum())
    subset_count = math.comb(values.shape[1], len(columns))
    return bool(subset_count * probability ** (len(parts) - 1) < _MAX_P_VALUE)


def _round_total(sums: Array) -> float:
    """Return the number with the fewest digits that lies within the scatter of `sums`."""
    median, tolerance = np.median(sums), np.ptp(sums) + 1e-9 * np.abs(sums).max()
    rounded = (float(f"{median:.{digits}g}") for digits in range(1, 18))
    return next(value for value in rounded if abs(value - median) <= tolerance)
