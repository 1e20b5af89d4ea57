"""State a campaign's goals, limits and fitted models as a search problem."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._validation import Array, Indices
from ..acquisition.expected_improvement import SearchProblem
from ..acquisition.goals import NO_LIMIT, Goal, has_goal
from ..estimator.posterior import SearchPosterior
from .constraints import Limit
from .experiments import Experiments, RowStatus
from .fitting import TargetFit


def build_search_problem(
    experiments: Experiments,
    fits: Sequence[TargetFit | None],
    goals: Sequence[Sequence[Goal]],
    limits: Sequence[Limit | None],
    drawn: Indices | None,
) -> SearchProblem | None:
    """Return the problem, or None if no target with a goal has a model.

    `fits`, `goals` and `limits` have an entry for each table of targets. A limit on a
    target without a model applies to measured rows alone. `drawn` has the candidates, if
    they were drawn from ranges.
    """
    searched = [
        (fit, table_goals, limit)
        for fit, table_goals, limit in zip(fits, goals, limits, strict=True)
        if fit and (has_goal(table_goals) or limit)
    ]
    output_goals = [goal for _, table_goals, _ in searched for goal in table_goals]
    if not has_goal(output_goals):
        return None
    models, output_limits = [], []
    for fit, table_goals, limit in searched:
        rows = None if drawn is None else fit.rows[drawn]
        posterior = SearchPosterior.from_ensemble(
            fit.model.ensemble_, table_goals, rows
        )
        models.append((posterior, fit.rows))
        output_limits += [limit or NO_LIMIT] * len(table_goals)
    measured = np.unique(np.concatenate([fit.labelled for fit, *_ in searched]))
    return SearchProblem(
        models,
        output_goals,
        np.array(output_limits),
        np.hstack([_collect_results(fit, measured) for fit, *_ in searched]),
        _find_feasible_results(experiments, limits, measured),
        experiments.find_rows(RowStatus.PENDING, RowStatus.FAILED),
    )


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
