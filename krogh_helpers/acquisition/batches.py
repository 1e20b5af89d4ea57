"""Choose a batch: which candidates are new, and which rule picks among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import spatial

from .._validation import Array, Indices
from ..tables.encoder import Rows
from .expected_improvement import SearchProblem, screen_pool, select_improving_batch
from .variance_reduction import Surrogate, select_informative_batch

SHORTLIST_SIZE = 10_000  # the rows of a pool that all members predict; a limit on time
# A pick from ranges differs in some input by these shares of the candidates' extent.
_MIN_PICK_DISTANCE = 0.05  # from the other picks
_MIN_TRIED_DISTANCE = 0.01  # from the rows tried so far


class TargetModel(NamedTuple):
    """A model, all rows as its encoder gives them, and the tried rows that it lacks."""

    surrogate: Surrogate
    rows: Rows
    unlabeled: Indices


class Geometry(NamedTuple):
    """All rows' coordinates in units of each range, and the indices of the tried rows."""

    positions: Array
    tried: Indices


class Batch(NamedTuple):
    """The indices of the picks, best first.

    Attributes
    ----------
    exploratory_count
        How many picks, at the end of a search, were chosen to improve the model instead.
    shortlist
        The most promising rows of a large pool; None if it was not screened.
    """

    picks: Indices
    exploratory_count: int = 0
    shortlist: Indices | None = None


def split_new_candidates(
    hashes: pd.Series, candidates: Indices, tried: Indices
) -> tuple[Indices, Indices]:
    """Return the candidates that match no `tried` row: first occurrences, and duplicates.

    `hashes` has `Rows.hash_rows` of all rows.
    """
    candidate_hashes = hashes.iloc[candidates]
    is_new = ~candidate_hashes.isin(hashes.iloc[tried])
    is_duplicate = candidate_hashes.duplicated()
    return candidates[is_new & ~is_duplicate], candidates[is_new & is_duplicate]


def select_batch(
    models: Sequence[TargetModel],
    problem: SearchProblem | None,
    pool: Indices,
    n: int,
    geometry: Geometry | None = None,
) -> Batch:
    """Pick `n` of `pool` for the goals of `problem`, or without one to improve `models`.

    `geometry` is given if `pool` was drawn from ranges.
    """
    if problem is None:
        return Batch(_select_in_turns(models, pool, n))
    if geometry is None:
        return _search_pool(problem, pool, n)
    return _search_ranges(problem, models[0], geometry, pool, n)


def _select_in_turns(models: Sequence[TargetModel], pool: Indices, n: int) -> Indices:
    """Let each model pick its share of `n`, around the picks before it."""
    picks, shares = pool[:0], np.array_split(np.arange(n), len(models))
    for (surrogate, rows, unlabeled), share in zip(models, shares, strict=True):
        remaining, taken = pool[~np.isin(pool, picks)], np.append(unlabeled, picks)
        chosen = select_informative_batch(surrogate, rows, remaining, taken, len(share))
        picks = np.append(picks, chosen)
    return picks


def _search_pool(problem: SearchProblem, pool: Indices, n: int) -> Batch:
    """Pick among listed candidates."""
    shortlist = None
    if len(pool) > (size := max(SHORTLIST_SIZE, n)):
        pool = shortlist = screen_pool(problem, pool, size)
    return Batch(select_improving_batch(problem, pool, n), shortlist=shortlist)


def _search_ranges(
    problem: SearchProblem,
    model: TargetModel,
    geometry: Geometry,
    pool: Indices,
    n: int,
) -> Batch:
    """Pick distinguishable rows while they promise a gain, and then explore."""
    positions, tried = geometry
    pool = _exclude_neighbors(positions, pool, tried, _MIN_TRIED_DISTANCE, n)
    picks = select_improving_batch(problem, pool, n, positions / _MIN_PICK_DISTANCE)
    exploratory_count = n - len(picks)
    if exploratory_count:
        pool = exclude_predicted_violations(problem, pool, n)
    while count := n - len(picks):
        pool = np.setdiff1d(pool, picks)
        distant = _exclude_neighbors(positions, pool, picks, _MIN_PICK_DISTANCE, count)
        taken = np.append(problem.pending, picks)
        extra = select_informative_batch(
            model.surrogate, model.rows, distant, taken, count
        )
        if len(distant) < len(
            pool
        ):  # there is room to replace picks that are too close
            pairs = spatial.KDTree(positions[extra]).query_pairs(
                _MIN_PICK_DISTANCE * (1 - 1e-9), np.inf, output_type="ndarray"
            )
            extra = np.delete(extra, pairs[:, 1])
        picks = np.append(picks, extra)
    return Batch(picks, exploratory_count)


def _exclude_neighbors(
    positions: Array, pool: Indices, others: Indices, distance: float, min_count: int
) -> Indices:
    """Drop the rows within `distance` of `others` in every input, if `min_count` remain."""
    tree = spatial.KDTree(positions[others])
    distances = tree.query(positions[pool], p=np.inf, distance_upper_bound=distance)[0]
    distant = pool[distances >= distance]
    return distant if len(distant) >= min_count else pool


def exclude_predicted_violations(
    problem: SearchProblem, pool: Indices, min_count: int
) -> Indices:
    """Drop the rows whose median violates a limit, if `min_count` remain."""
    if not problem.has_limits:
        return pool
    posteriors = problem.predict_measurements(pool, joint=False)
    medians = np.hstack([p.to_units(p.mean[:, None]) for p in posteriors])
    feasible = pool[(medians == medians.clip(*problem.limits.T)).all(axis=1)]
    return feasible if len(feasible) >= min_count else pool
