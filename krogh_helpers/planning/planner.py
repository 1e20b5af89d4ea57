"""The one planner: from the experiments so far to fitted models and the next batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._validation import Indices
from ..acquisition.candidates import split_new_candidates
from ..acquisition.expected_improvement import Search
from ..acquisition.goals import Goal, has_goal, lift_bounds
from ..acquisition.variance_reduction import (
    select_informative_batch,
    select_space_filling_batch,
)
from ..estimator.regressor import EnsembleRegressor
from ..estimator.transform import resolve_bounds
from ..members.selection import KERNELS
from .constraints import Limit
from .experiments import Experiments, RowStatus
from .fitting import TargetFit, encode_for_targets, fit_target
from .search import search_batch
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
    picks
        Candidates with new design points, best first.
    replicates
        The other candidates, except those that match a pending or failed row.
    search
        What to expect of the picks, if they were chosen for goals.
    """

    fits: list[TargetFit | None]
    picks: Indices
    replicates: Indices
    search: Search | None


def make_default_model(
    experiments: Experiments, is_search: bool, **options: Any
) -> EnsembleRegressor:
    """Return the template for a user who brings none."""
    label_count = len(experiments.find_rows(RowStatus.MEASURED))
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
    unlabelled = experiments.find_rows(RowStatus.PENDING, RowStatus.FAILED)
    tried = np.append(experiments.find_rows(RowStatus.MEASURED), unlabelled)
    encoded = [encode_for_targets(experiments, each) for each in experiments.targets]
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

    count, search = min(n, len(new)), None
    if count and any(
        fit and has_goal(own) for fit, own in zip(fits, goals, strict=True)
    ):
        search = search_batch(experiments, fits, goals, limits, space, new, count)
        picks = search.picks
    elif any(fits):
        picks = _select_in_turns(list(filter(None, fits)), new, tried, count)
    else:
        picks = select_space_filling_batch(rows, new, rows[tried], count)
    allowed = candidates[~hashes.iloc[candidates].isin(hashes.iloc[unlabelled])]
    return Plan(fits, picks, allowed[~np.isin(allowed, picks)], search)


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


def _select_in_turns(
    fits: list[TargetFit], pool: Indices, tried: Indices, n: int
) -> Indices:
    """Let each model pick its share of `n`, around the picks before it."""
    picks = pool[:0]
    for fit, share in zip(fits, np.array_split(np.arange(n), len(fits)), strict=True):
        # Rows that lack this target were tried too.
        pending = np.append(np.setdiff1d(tried, fit.labelled), picks)
        remaining = pool[~np.isin(pool, picks)]
        chosen = select_informative_batch(
            fit.model.ensemble_, fit.rows, remaining, pending, len(share)
        )
        picks = np.append(picks, chosen)
    return picks
