"""Hold-outs that keep each group of rows together."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import Indices
from ..tables.encoder import Rows
from ..theory.holdouts import holdout_masks
from .groups import merge_partitions

MIN_GROUP_COUNT = 3
# Fewer design points than this, each with as many replicates, are split by row.
_FEW_DESIGN_POINTS, _MANY_REPLICATES = 10, 5


def assign_holdout_groups(rows: Rows, groups: ArrayLike | None) -> Indices:
    """Return a group index for each row. Replicates and rows of one of `groups` share it."""
    design_points = pd.factorize(rows.hash_rows())[0]
    point_count = design_points.max() + 1
    is_replicated = len(rows) >= _MANY_REPLICATES * point_count
    if point_count < MIN_GROUP_COUNT or (
        point_count < _FEW_DESIGN_POINTS and is_replicated
    ):
        # The task is to predict these few points, which a member that held one out
        # entirely could not.
        design_points = np.arange(len(rows))
    if groups is None:
        return design_points
    codes = pd.factorize(np.asarray(groups, dtype=object))[0]
    if codes.min() < 0:
        raise ValueError(f"groups has no value at position {codes.argmin()}")
    merged = merge_partitions(design_points, codes)
    if merged.max() + 1 < MIN_GROUP_COUNT:
        raise ValueError(
            f"at least {MIN_GROUP_COUNT} groups are needed, counting groups that share "
            f"a row of inputs as one; got {merged.max() + 1}"
        )
    return merged


def make_group_holdouts(
    groups: Indices, fold_count: int, share: float | None, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Return masks (folds, rows). With no `share`, each row is held out exactly once."""
    group_count = int(groups.max()) + 1
    fold_count = min(fold_count, group_count)
    size = math.ceil(group_count / fold_count if share is None else group_count * share)
    masks = holdout_masks(group_count, fold_count, min(size, group_count - 1), rng)
    if share is None:
        masks &= masks.cumsum(axis=0) == 1
    return masks[:, groups]
