"""Goals, and the objective values that they define."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from .._validation import Array, Indices

type Goal = Literal["max", "min"] | float | None

NO_LIMIT = (-np.inf, np.inf)


def check_goals(goal: Any, output_count: int) -> list[Goal]:
    """Return a goal for each output; None where there is none."""
    goals = list(goal) if isinstance(goal, list | tuple) else [goal] * output_count
    if len(goals) != output_count:
        raise ValueError(
            f"goal must have one entry for each of {output_count} outcome(s); got {goal!r}"
        )
    for entry in goals:
        is_number = isinstance(entry, Real) and not isinstance(entry, bool)
        is_keyword = entry is None or (
            isinstance(entry, str) and entry in ("max", "min")
        )
        if not (is_keyword or (is_number and np.isfinite(entry))):
            raise ValueError(
                f"goal must be 'max', 'min' or a value to hit; got {entry!r}"
            )
    return goals


def has_goal(goals: Sequence[Goal]) -> bool:
    """Whether any output has one. A value to hit may be zero."""
    return any(goal is not None for goal in goals)


def lift_bounds(
    bounds: Array, goals: Sequence[Goal], is_declared: bool = False
) -> Array:
    """Return `bounds`, of shape (outputs, 2), without those that a value to hit exceeds.

    If they were declared, such a value raises `ValueError`.
    """
    aims = np.array([goal if isinstance(goal, Real) else np.nan for goal in goals])
    is_exceeded = np.column_stack([aims < bounds[:, 0], aims > bounds[:, 1]])
    if is_declared and is_exceeded.any():
        output = is_exceeded.any(axis=1).argmax()
        low, high = bounds[output]
        raise ValueError(
            f"the value to hit, {aims[output]:g}, lies outside the declared bounds, "
            f"{low:g} to {high:g}"
        )
    return np.where(is_exceeded, [-np.inf, np.inf], bounds)


def compute_objective(values: Any, goal: Goal) -> Any:
    """Map an array or a Series so that more is better."""
    if isinstance(goal, Real):
        return -np.abs(values - goal)
    return -values if goal == "min" else values


def find_pareto_front(objectives: Array) -> Indices:
    """Return the non-dominated rows of `objectives`, of shape (goals, rows), best first.

    NaN beats nothing, so a row without any value is never among them.
    """
    has_value = ~np.isnan(objectives).all(axis=0)
    objectives = np.fmax(objectives, -np.inf)
    order, front = np.lexsort(-objectives[::-1]), []
    remaining = order[has_value[order]]
    while len(remaining):
        front.append(remaining[0])
        is_better = objectives[:, remaining] > objectives[:, remaining[:1]]
        remaining = remaining[is_better.any(axis=0)]
    return np.array(front, np.intp)
