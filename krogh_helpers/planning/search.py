"""State a campaign's goals, limits and fitted models as a search problem."""

from collections.abc import Sequence

import numpy as np

from .._validation import Indices
from ..acquisition.expected_improvement import PosteriorModel, SearchProblem
from ..acquisition.goals import NO_LIMIT, Goal, has_goal
from ..estimator.posterior import build_readings
from ..tables.cells import Mask
from ..tables.encoder import Rows
from .constraints import Limit
from .experiments import Experiments, RowStatus
from .fitting import TargetFit
from .success import SUCCESS_LIMIT, SuccessModel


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
    searched = [i for i, limit in enumerate(limits) if limit or has_goal(goals[i])]
    fitted = {i: fit for i in searched if (fit := fits[i])}
    output_goals = [goal for i in fitted for goal in goals[i]]
    if not has_goal(output_goals):
        return None
    output_limits = [limits[i] or NO_LIMIT for i in fitted for _ in goals[i]]
    models: list[tuple[Sequence[PosteriorModel], Rows]] = []
    for i, fit in fitted.items():
        rows = None if drawn is None else fit.rows[drawn]
        models.append((build_readings(fit.model.ensemble_, goals[i], rows), fit.rows))
    labelled = np.unique(np.concatenate([fit.labelled for fit in fitted.values()]))
    results = [experiments.targets[i].to_numpy(float)[labelled] for i in fitted]

    # A row's status is that of the targets for which it has no label.
    has_label = np.hstack([experiments.targets[i].notna() for i in searched])
    status = np.where(has_label.all(axis=1), RowStatus.MEASURED, experiments.status)
    has_succeeded = (status == RowStatus.MEASURED) & has_label.any(axis=1)
    if success := fit_success_model(
        experiments, has_succeeded, status == RowStatus.FAILED
    ):
        models.append(([success[0]], success[1]))
        output_goals.append(None)
        output_limits.append(SUCCESS_LIMIT)
        results.append(np.ones((len(labelled), 1)))
    return SearchProblem(
        models,
        output_goals,
        np.array(output_limits),
        np.hstack(results),
        np.isin(labelled, experiments.find_incumbent_rows(limits)),
        np.flatnonzero(np.isin(status, [RowStatus.PENDING, RowStatus.FAILED])),
    )


def fit_success_model(
    experiments: Experiments, has_succeeded: Mask, has_failed: Mask
) -> tuple[SuccessModel, Rows] | None:
    """Return the model with all rows as it encodes them; None unless both outcomes occur."""
    if not (has_succeeded.any() and has_failed.any()):
        return None
    finished = np.flatnonzero(has_succeeded | has_failed)
    # The targets' encoders do not know a category that has only failed.
    rows = experiments.encode_rows(finished).drop_table()
    return SuccessModel.fit(rows[finished], has_succeeded[finished]), rows
