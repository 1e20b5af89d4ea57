"""Which candidates are new design points."""

import pandas as pd

from .._validation import Indices


def split_new_candidates(
    hashes: pd.Series, candidates: Indices, tried: Indices
) -> tuple[Indices, Indices]:
    """Return the candidates that match no `tried` row: first occurrences, and duplicates.

    `hashes` has `Rows.hash_rows` of all rows.
    """
    own = hashes.iloc[candidates]
    is_new, is_duplicate = ~own.isin(hashes.iloc[tried]), own.duplicated()
    return candidates[is_new & ~is_duplicate], candidates[is_new & is_duplicate]
