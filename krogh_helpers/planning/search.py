"""Choose a batch for the goals of a campaign's fitted models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import spatial

from .._validation import Array, Indices
from ..acquisition.expected_improvement import (
    Limits,
    Search,
    evaluate_batch,
    screen_pool,
    select_improving_batch,
)
from ..acquisition.goals import Goal, has_goal
from ..acquisition.variance_reduction import select_informative_batch
from ..estimator.posterior import SearchPosterior
from .constraints import Limit
from .experiments import Experiments, RowStatus
from .fitting import SHORTLIST_SIZE, TargetFit
from .space import SearchSpace

# A pick from ranges differs in some input by these shares of the candidates' extent.
_MIN_PICK_DISTANCE = 0.05  # from the other picks
_MIN_TRIED_DISTANCE = 0.01  # from the rows tried so far
_NO_LIMIT = (-np.inf, np.inf)


def search_batch(
    experiments: Experiments,
    fits: Sequence[TargetFit | None],
    goals: Sequence[Sequence[Goal]],
    limits: Sequence[Limit | None],
    space: SearchSpace | None,
    pool: Indices,
    n: int,
) -> Search:
    """Return `n` of the indices in `pool`, which were drawn from `space` if it is given.

    `fits`, `goals` and `limits` have an entry for each table of targets. If a target with a
    limit has no model, the limit applies to measured rows alone, and `feasibility` is NaN.
    """
    searched, models, bounds = [], [], []
    output_goals: list[Goal] = []
    for fit, own_goals, limit in zip(fits, goals, limits, strict=True):
        if fit and (has_goal(own_goals) or limit):
            drawn = fit.rows[pool] if space else None
            posterior = SearchPosterior.from_ensemble(
                fit.model.ensemble_, own_goals, drawn
            )
            searched.append(fit)
            models.append((posterior, fit.rows))
            output_goals += own_goals
            bounds += [limit or _NO_LIMIT] * len(own_goals)
    measured = np.unique(np.concatenate([fit.labelled for fit in searched]))
    results = np.hstack([_collect_results(fit, measured) for fit in searched])
    output_limits = None
    if any(limits):
        is_met = _find_feasible_results(experiments, limits, measured)
        output_limits = Limits(np.array(bounds), is_met)

    pending = experiments.find_rows(RowStatus.PENDING, RowStatus.FAILED)
    positions = shortlist = None
    if space:
        positions = space.compute_positions(experiments.inputs, pool)
        tried = np.append(measured, pending)
        pool = _exclude_neighbours(positions, pool, tried, _MIN_TRIED_DISTANCE, n)
    elif len(pool) > (size := max(SHORTLIST_SIZE, n)):
        pool = shortlist = screen_pool(
            models, output_goals, results, pool, size, output_limits
        )
    picks = select_improving_batch(
        models,
        output_goals,
        results,
        pool,
        pending,
        n,
        output_limits,
        None if positions is None else positions / _MIN_PICK_DISTANCE,
    )
    exploratory_count = n - len(picks)
    if positions is not None and exploratory_count:
        pool = np.setdiff1d(pool, picks)
        pool = _exclude_neighbours(
            positions, pool, picks, _MIN_PICK_DISTANCE, exploratory_count
        )
        pool = _exclude_predicted_violations(fits, limits, pool, exploratory_count)
        ensemble, rows = searched[0].model.ensemble_, searched[0].rows
        taken = np.append(pending, picks)
        extra = select_informative_batch(ensemble, rows, pool, taken, exploratory_count)
        picks = np.append(picks, extra)

    search = evaluate_batch(models, output_goals, results, picks, output_limits)
    if any(limit and not fit for fit, limit in zip(fits, limits, strict=True)):
        search = search._replace(feasibility=np.full(n, np.nan))
    return search._replace(exploratory_count=exploratory_count, shortlist=shortlist)


def _collect_results(fit: TargetFit, measured: Indices) -> Array:
    """Return (measured rows, outputs): labels as typed, or predictions for missing ones."""
    values = fit.model.ensemble_.predict(fit.rows[measured])
    values[np.searchsorted(measured, fit.labelled)] = fit.model.ensemble_.targets
    return values


def _find_feasible_results(
    experiments: Experiments, limits: Sequence[Limit | None], measured: Indices
) -> NDArray[np.bool_]:
    """Return a mask of the `measured` rows whose labels show that they meet all limits."""
    is_met = np.ones(len(measured), bool)
    for targets, limit in zip(experiments.targets, limits, strict=True):
        if limit:
            y = targets.iloc[measured].to_numpy(float)
            is_met &= (y == y.clip(*limit)).all(axis=1)
    return is_met


def _exclude_neighbours(
    positions: Array, pool: Indices, others: Indices, distance: float, min_count: int
) -> Indices:
    """Drop the rows within `distance` of `others` in every input, if `min_count` remain."""
    tree = spatial.KDTree(positions[others])
    distances = tree.query(positions[pool], p=np.inf, distance_upper_bound=distance)[0]
    distant = pool[distances >= distance]
    return distant if len(distant) >= min_count else pool


def _exclude_predicted_violations(
    fits: Sequence[TargetFit | None],
    limits: Sequence[Limit | None],
    pool: Indices,
    min_count: int,
) -> Indices:
    """Drop the rows that are predicted to violate a limit, if `min_count` remain."""
    feasible = pool
    for fit, limit in zip(fits, limits, strict=True):
        if fit and limit and len(feasible):
            y = fit.model.ensemble_.predict(fit.rows[feasible])
            feasible = feasible[(y == y.clip(*limit)).all(axis=1)]
    return feasible if len(feasible) >= min_count else pool
