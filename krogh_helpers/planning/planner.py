"""The one planner: from the experiments so far to fitted models and the next batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._validation import Indices
from ..acquisition.batches import (
    Batch,
    Geometry,
    TargetModel,
    select_batch,
    split_new_candidates,
)
from ..acquisition.expected_improvement import Prospects, SearchProblem, evaluate_batch
from ..acquisition.goals import Goal, has_goal, lift_bounds
from ..acquisition.variance_reduction import select_space_filling_batch
from ..estimator.regressor import EnsembleRegressor
from ..estimator.transform import resolve_bounds
from ..members.selection import KERNELS
from .constraints import Limit
from .experiments import Experiments, RowStatus
from .fitting import TargetFit, encode_for_targets, fit_target
from .search import build_search_problem
from .space import SearchSpace

# Up to this many labels, a search is as good without the networks, and starts sooner.
_MAX_KERNEL_SEARCH_LABEL_COUNT = 100


@dataclass(frozen=True)
class Plan:
    """Rows are indices into `Experiments.inputs`.

    Attributes
    ----------
    fits
        One for each table of targets; None if it has too few labels, or only equal ones.
    batch
        Candidates with new design points.
    replicates
        The other candidates, except those that match a pending or failed row.
    problem, prospects
        The search and what to expect of its picks; None without one. `feasibility` is
        NaN if a target with a limit has no model.
    """

    fits: list[TargetFit | None]
    batch: Batch
    replicates: Indices
    problem: SearchProblem | None
    prospects: Prospects | None


def make_default_model(
    experiments: Experiments, is_search: bool, **options: Any
) -> EnsembleRegressor:
    """Return the template for a user who brings none."""
    label_count = experiments.labels.notna().any(axis=1).sum()
    is_small = label_count <= _MAX_KERNEL_SEARCH_LABEL_COUNT
    estimators = [KERNELS] if is_search and is_small else None
    return EnsembleRegressor(estimators=estimators, random_state=0, **options)


def plan_batch(
    experiments: Experiments,
    n: int,
    templates: Sequence[EnsembleRegressor],
    goals: Sequence[Sequence[Goal]],
    limits: Sequence[Limit | None] | None = None,
    space: SearchSpace | None = None,
) -> Plan:
    """Choose up to `n` candidates. They keep away from pending and failed rows.

    Each table of targets has a template for its model, and a goal or None for each column.
    It may have a limit, (low, high). `space` is given if the candidates were drawn from it.
    """
    limits = limits or [None] * len(goals)
    if any(limits) and not any(map(has_goal, goals)):
        raise ValueError(
            "a limit on an outcome needs a goal, for it or for another outcome"
        )
    candidates = experiments.find_rows(RowStatus.CANDIDATE)
    unlabeled = experiments.find_rows(RowStatus.PENDING, RowStatus.FAILED)
    tried = np.append(experiments.find_rows(RowStatus.MEASURED), unlabeled)
    encoded = [encode_for_targets(experiments, y) for y in experiments.targets]
    rows = next(filter(None, encoded), None)
    if rows is None:  # an encoder of all rows still tells how far apart they are
        rows = experiments.encode_rows(np.append(tried, candidates)).drop_table()
    hashes = rows.hash_rows()
    new = split_new_candidates(hashes, candidates, tried)[0]

    fits: list[TargetFit | None] = [None] * len(encoded)
    for index, targets in enumerate(experiments.targets):
        if encoded[index] is not None:
            template = _allow_aims(templates[index], targets, goals[index])
            fits[index] = fit_target(
                experiments, targets, template, new, encoded[index]
            )

    count, problem, prospects = min(n, len(new)), None, None
    models = [
        TargetModel(fit.model.ensemble_, fit.rows, np.setdiff1d(tried, fit.labelled))
        for fit in filter(None, fits)
    ]
    if count and models:
        problem = build_search_problem(
            experiments, fits, goals, limits, new if space else None
        )
        geometry = None
        if space:
            geometry = Geometry(space.compute_positions(experiments.inputs, new), tried)
        batch = select_batch(models, problem, new, count, geometry)
    else:
        batch = Batch(select_space_filling_batch(rows, new, rows[tried], count))
    if problem:
        fits = [fit and fit.attach_readings(problem) for fit in fits]
        prospects = evaluate_batch(problem, batch.picks)
        if any(limit and not fit for fit, limit in zip(fits, limits, strict=True)):
            prospects = prospects._replace(feasibility=np.full(count, np.nan))
    allowed = candidates[~hashes.iloc[candidates].isin(hashes.iloc[unlabeled])]
    return Plan(
        fits, batch, allowed[~np.isin(allowed, batch.picks)], problem, prospects
    )


def _allow_aims(
    template: EnsembleRegressor, targets: pd.DataFrame, goals: Sequence[Goal]
) -> EnsembleRegressor:
    """Return a template without any inferred bound that a value to hit exceeds."""
    y = targets.dropna().to_numpy(float)
    bounds = resolve_bounds(template.bounds, y, template.scale)
    lifted = lift_bounds(bounds, goals, is_declared=template.bounds is not None)
    if (lifted == bounds).all():
        return template
    return clone(template).set_params(bounds=lifted.tolist())
