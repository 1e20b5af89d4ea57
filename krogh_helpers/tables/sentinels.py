"""Sentinel values, which instruments and databases write in place of a missing number.

The rule depends on a column's other values, so a second pass over some of the rows could
disagree with the first. Only entry points apply it: `advise` to the whole sheet, `fit` and
`active_learning` to their labels, and the encoder to inputs that nothing has parsed yet.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

SENTINEL_VALUES = (-999, -9999)


def list_sentinels(values: ArrayLike) -> tuple[int, ...]:
    """Return the `SENTINEL_VALUES` that mean "missing" in a column with these `values`.

    A sentinel lies farther below the other values than their negative part is wide. That
    always holds if none is negative.

    Examples
    --------
    >>> list_sentinels([3, -999, -25]), list_sentinels([3, -999, -700])
    ((-999, -9999), (-9999,))
    """
    values = np.asarray(values, float)
    others = values[~np.isin(values, SENTINEL_VALUES) & ~np.isnan(values)]
    negative = np.minimum(others, 0) if len(others) else np.zeros(1)
    threshold = negative.min() - np.ptp(negative)
    return tuple(value for value in SENTINEL_VALUES if value < threshold)


def find_sentinel_values(values: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of the `values` of one column that mean "missing"."""
    return np.isin(values, list_sentinels(values))
