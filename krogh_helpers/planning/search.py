"""State a campaign's goals, limits and fitted models as a search problem."""

from collections.abc import Sequence

import numpy as np

from .._validation import Indices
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
        (fit, table_goals, limit, targets)
        for fit, table_goals, limit, targets in zip(
            fits, goals, limits, experiments.targets, strict=True
        )
        if fit and (has_goal(table_goals) or limit)
    ]
    output_goals = [goal for _, table_goals, *_ in searched for goal in table_goals]
    if not has_goal(output_goals):
        return None
    models, output_limits = [], []
    for fit, table_goals, limit, _ in searched:
        rows = None if drawn is None else fit.rows[drawn]
        posterior = SearchPosterior.from_ensemble(
            fit.model.ensemble_, table_goals, rows
        )
        models.append((posterior, fit.rows))
        output_limits += [limit or NO_LIMIT] * len(table_goals)
    labelled = np.unique(np.concatenate([fit.labelled for fit, *_ in searched]))
    return SearchProblem(
        models,
        output_goals,
        np.array(output_limits),
        np.hstack([targets.to_numpy(float)[labelled] for *_, targets in searched]),
        np.isin(labelled, experiments.find_incumbent_rows(limits)),
        experiments.find_rows(RowStatus.PENDING, RowStatus.FAILED),
    )
