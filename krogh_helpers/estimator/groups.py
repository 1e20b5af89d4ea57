"""Infer groups of related rows. A relative in training makes a held-out row too easy.

A group is false if the rows to predict have relatives among the labels too. That costs
little: the members' intercepts and the error's variance ratio allow for it.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, spatial, special

from .._validation import Array, Indices
from ..tables.encoder import Matrix, Rows, sample_indices

type Hashes = NDArray[np.uint64]

_MIN_GROUP_COUNT = 4
_MIN_RELATED_SHARE = 0.2  # of the rows; fewer relatives hardly change the error
_SAMPLE_ROW_COUNT = 1000  # rows from which a rule is inferred; a limit on time
# Near-duplicates lie within a radius that holds this many neighbours by chance.
_CHANCE_NEIGHBOUR_COUNT, _MAX_RADIUS = 0.1, 0.25
_MAX_NEIGHBOUR_GROWTH = 1.5  # as the radius doubles; in a dense region it is 2 or more
# Two series seldom agree in a continuous input. Two rows of one series mostly do.
_MAX_CHANCE_AGREEMENT, _MIN_SERIES_AGREEMENT, _MAX_P_VALUE = 0.05, 0.75, 1e-3
_MIN_SWEEP_COUNT = 8  # fewer sweeps of one input are the levels of a factorial
_MIN_REPLICATED_SHARE = 0.8  # of the rows; a random draw from a screen has fewer
_MAX_INERT_EFFECT = 0.05  # share of the label variance that an inert input explains
_MAX_PAIRED_COLUMN_COUNT = 20  # in a wider table, only single inputs are tried as inert


class Grouping(NamedTuple):
    """A group index for each row, and the inputs in which a group's rows agree."""

    groups: Indices
    column_indices: tuple[int, ...]
    description: str


def infer_groups(labelled: Rows, y: Array, pool: Rows | None = None) -> Grouping | None:
    """Group near-duplicates, series and replicates. `y` has shape (rows, outputs).

    If the `pool` has relatives among the labelled rows too, the task is to predict
    relatives, and series and replicates are not grouped.
    """
    hashes = labelled.hash_columns()
    design_points = pd.factorize(hashes.sum(axis=1))[0]
    distinct = np.unique(design_points, return_index=True)[1]
    labelled, y, hashes = labelled.drop_table()[distinct], y[distinct], hashes[distinct]
    partitions = [
        (_link_near_duplicates(labelled.features), np.arange(hashes.shape[1]))
    ]
    for key in (
        _find_series_key(hashes, pool is not None),
        _find_replicate_key(labelled, y, hashes),
    ):
        keys = hashes[:, key].sum(axis=1, dtype=np.uint64)
        if not _has_relatives_in_pool(keys, key, pool):
            partitions.append((pd.factorize(keys)[0], key))

    groups, shared = np.arange(len(distinct)), None
    for partition, key in partitions:
        merged = merge_partitions(groups, partition)
        if _compute_related_share(partition) >= _MIN_RELATED_SHARE and _can_split(
            merged
        ):
            groups, shared = (
                merged,
                key if shared is None else np.intersect1d(shared, key),
            )
    if shared is None:
        return None
    names = [labelled.encoder.columns[index].name for index in shared]
    description = f"the same {', '.join(map(str, names))}"
    if len(names) in (0, hashes.shape[1]):
        description = "nearly the same inputs"
    return Grouping(groups[design_points], tuple(shared.tolist()), description)


def find_connected_components(size: int, first: Indices, second: Indices) -> Indices:
    """Return a component index for each of `size` nodes, given the ends of the edges."""
    edges = sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
    return sparse.csgraph.connected_components(edges, directed=False)[1]


def merge_partitions(first: Indices, second: Indices) -> Indices:
    """Return the finest partition that splits no group of either argument."""
    offset = int(first.max()) + 1
    nodes = find_connected_components(
        offset + int(second.max()) + 1, first, offset + second
    )
    return pd.factorize(nodes[first])[0]


def _link_near_duplicates(x: Matrix) -> Indices:
    """Group rows that agree within a small radius, if there is empty space around them."""
    half_width = np.sqrt(3)  # of a uniform distribution with unit variance
    radius = half_width * (_CHANCE_NEIGHBOUR_COUNT / len(x)) ** (1 / x.shape[1])
    radius = min(radius, _MAX_RADIUS)
    tree, probes = spatial.KDTree(x), x[sample_indices(len(x), _SAMPLE_ROW_COUNT)]
    inner_counts, outer_counts = (
        tree.query_ball_point(probes, size, p=np.inf, return_length=True) - 1
        for size in (radius, 2 * radius)
    )
    if outer_counts.sum() >= _MAX_NEIGHBOUR_GROWTH * inner_counts.sum():
        return np.arange(len(x))
    distances, neighbours = tree.query(x, k=8, p=np.inf, distance_upper_bound=radius)
    rows, ranks = np.nonzero(np.isfinite(distances))
    return find_connected_components(len(x), rows, neighbours[rows, ranks])


def _find_series_key(hashes: Hashes, has_pool: bool) -> Indices:
    """Return the inputs that repeat together, if several of them are continuous.

    Levels that a design crosses also repeat together, but different series share them. With
    a pool, which shows if series are continued, it is enough that only one input varies.
    """
    hashes = hashes[sample_indices(len(hashes), _SAMPLE_ROW_COUNT)]
    chances = _compute_chance_agreement(hashes)
    varying_count = np.count_nonzero(chances < 1)
    required_count = max(2, varying_count / 3)
    for anchor in np.flatnonzero((chances > 0) & (chances < 1)):
        # Take pairs of rows that agree in the anchor. How often do they agree elsewhere?
        ordered = hashes[np.argsort(hashes[:, anchor], kind="stable")]
        agreements = ordered[1:] == ordered[:-1]
        ties = agreements[agreements[:, anchor]]
        p_values = special.bdtrc(ties.sum(axis=0) - 1, len(ties), chances)
        is_tied = (ties.mean(axis=0) >= _MIN_SERIES_AGREEMENT) & (
            p_values < _MAX_P_VALUE
        )
        if not is_tied.any():
            continue
        series = np.unique(hashes[:, is_tied], axis=0)
        is_continuous = _compute_chance_agreement(series) <= _MAX_CHANCE_AGREEMENT
        is_sweep = is_tied.sum() == varying_count - 1
        is_sweep &= _MIN_SWEEP_COUNT <= len(series) <= len(hashes) / 2
        if is_continuous.sum() >= required_count or (has_pool and is_sweep):
            return np.flatnonzero(is_tied)
    return np.empty(0, np.intp)


def _find_replicate_key(labelled: Rows, y: Array, hashes: Hashes) -> Indices:
    """Return all inputs but one or two inert ones, if most rows differ only in those."""
    columns = np.flatnonzero((hashes != hashes[0]).any(axis=0))
    max_size = 2 if len(columns) <= _MAX_PAIRED_COLUMN_COUNT else 1
    row_hashes, owners = hashes.sum(axis=1), labelled.encoder.get_feature_columns()
    for size in range(1, min(max_size, len(columns) // 2) + 1):
        effects = {}
        for inert in combinations(columns, size):
            groups = pd.factorize(row_hashes - hashes[:, inert].sum(axis=1))[0]
            if _compute_related_share(groups) >= _MIN_REPLICATED_SHARE:
                x = labelled.features[:, np.isin(owners, inert)].astype(float)
                effects[inert] = _compute_effect_within(groups, x, y)
        if effects and min(effects.values()) < _MAX_INERT_EFFECT:
            return np.setdiff1d(columns, min(effects, key=effects.__getitem__))
    return columns[:0]


def _compute_effect_within(groups: Indices, x: Array, y: Array) -> float:
    """Return the share of `y`'s variance that a quadratic in `x` explains in groups."""
    table = pd.DataFrame(np.hstack([x, x**2, y]))
    centred = (table - table.groupby(groups).transform("mean")).to_numpy()
    terms, residuals = np.hsplit(centred, [-y.shape[1]])
    explained = terms @ np.linalg.lstsq(terms, residuals)[0]
    return float(np.max(explained.var(axis=0) / np.maximum(y.var(axis=0), 1e-300)))


def _has_relatives_in_pool(keys: Hashes, key: Indices, pool: Rows | None) -> bool:
    """Whether candidates have a labelled relative at least half as often as labels do."""
    if pool is None:
        return False
    sample = pool.drop_table()[sample_indices(len(pool), _SAMPLE_ROW_COUNT)]
    pool_share = np.isin(sample.hash_columns()[:, key].sum(axis=1), keys).mean()
    return bool(2 * pool_share >= _compute_related_share(pd.factorize(keys)[0]))


def _compute_chance_agreement(hashes: Hashes) -> Array:
    """Return, for each column, the probability that two different rows agree in it."""
    counts = (np.unique(column, return_counts=True)[1] for column in hashes.T)
    pair_count = max(len(hashes) * (len(hashes) - 1), 1)
    return np.array([count @ (count - 1) for count in counts]) / pair_count


def _compute_related_share(groups: Indices) -> float:
    return float(np.mean(np.bincount(groups)[groups] > 1))


def _can_split(groups: Indices) -> bool:
    """Whether holding out any one group leaves enough rows to train on."""
    sizes = np.bincount(groups)
    return len(sizes) >= _MIN_GROUP_COUNT and 2 * int(sizes.max()) <= len(groups)
