"""Active learning against an oracle: suggest, measure, refit."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Indices, check_integer
from ..acquisition.goals import check_goals, has_goal
from ..estimator.regressor import EnsembleRegressor
from ..tables.encoder import to_pandas
from ..tables.sentinels import find_sentinel_values
from ..tables.targets import parse_targets
from .experiments import Experiments, RowStatus
from .fitting import TargetFit
from .planner import make_default_model, plan_batch

_RECORD_COLUMNS = ["label", "round", "position", "estimated_mse"]


def active_learning(
    oracle: Callable[[Any], Any],
    pool: Any,
    budget: int,
    *,
    batch: int = 8,
    X: Any = None,
    y: Any = None,
    target_error: float | None = None,
    goal: Any = None,
    model: EnsembleRegressor | None = None,
) -> pd.DataFrame:
    """Request up to `budget` labels from `oracle`, refitting after each batch.

    With fewer than ten labels, or only equal ones, the batch is space-filling. An
    exception, exit or interrupt after the first label is logged and ends the loop, and
    the history is returned whole. Pass its inputs and labels back as `X` and `y` to
    go on.

    Parameters
    ----------
    oracle
        Takes one row (a Series if the pool is a DataFrame, else an array) and returns
        its label, or NaN if the measurement failed. With a goal, picks keep out of a
        region in which measurements fail.
    pool
        The candidate inputs, or a function that returns fresh ones for each round.
    X, y
        Labels that you have already. They do not count toward the budget.
    target_error
        Stop once the top of the 90% range of the mean squared error is below this. It
        is the square of the RMSE that reports print.
    goal
        ``"max"``, ``"min"`` or a value to hit, to seek the best row rather than the best
        model; a list if the oracle returns several outcomes.
    model
        A template for the fits; it is not changed.

    Returns
    -------
    DataFrame
        A row for each label requested: its inputs, `label`, `round`, `position` in the
        pool, and `estimated_mse` on the pool before that round (NaN if unknown).
        ``attrs["stopped"]`` says why the loop ended, and ``attrs["estimated_mse"]`` is the
        last estimate, which has all labels unless an exception ended the loop.

    Examples
    --------
    >>> pool = np.linspace(-2, 2, 200)[:, None]
    >>> history = active_learning(lambda row: np.sin(row[0]), pool, 15, batch=5)
    >>> len(history), history.attrs["stopped"]
    (15, 'budget spent')
    """
    check_integer("budget", budget, 1)
    check_integer("batch", batch, 1)
    if (X is None) != (y is None) or (X is not None and len(X) != len(y)):
        raise ValueError("X and y must be given together, with the same number of rows")
    check_goals(goal, len(goal) if isinstance(goal, list | tuple) else 1)
    loop = _Loop(pool, budget, batch, to_pandas(X), y, target_error, goal, model)
    try:
        for row, record in loop.iter_queries():
            loop.records.append(record | {"label": _copy_label(oracle(row))})
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        if not loop.records:
            raise
        is_exhausted = isinstance(error, StopIteration)
        loop.stop_reason = "the oracle ran out" if is_exhausted else repr(error)
        logging.getLogger(__name__).exception("Stopped early; the history is whole.")
    history = pd.DataFrame(
        loop.records, columns=None if loop.records else _RECORD_COLUMNS
    )
    history.attrs = {"stopped": loop.stop_reason, "estimated_mse": loop.estimated_mse}
    return history


@dataclass
class _Loop:
    """The arguments of `active_learning`, and the history so far."""

    pool: Any
    budget: int
    batch_size: int
    X: Any
    y: Any
    target_error: float | None
    goal: Any
    model: EnsembleRegressor | None
    records: list[dict[Any, Any]] = field(default_factory=list)
    stop_reason: str = "budget spent"
    estimated_mse: float = np.nan

    def iter_queries(self) -> Iterator[tuple[Any, dict[Any, Any]]]:
        """Yield each row to measure with its record. The caller appends to `records`."""
        tried = None
        for round_number in count(1):
            pool = to_pandas(self.pool() if callable(self.pool) else self.pool)
            table = _check_pool(pool)
            tried = _align_initial_rows(self.X, table) if tried is None else tried
            fit, positions = self._plan_round(tried, table)
            if not len(positions):
                self.stop_reason = "pool empty"
                return
            if fit and self._has_reached_target(fit):
                self.stop_reason = (
                    f"target error reached: the estimated MSE is {fit.error.mse:.3g}, which "
                    f"is an RMSE of {fit.error.mse**0.5:.3g}"
                )
                return
            for position in positions:
                inputs = {name: table[name].iloc[position] for name in table}
                values = (np.nan, round_number, position, self.estimated_mse)
                row = table.iloc[position]
                if not isinstance(pool, pd.DataFrame):
                    row = row.to_numpy(copy=True)
                yield row, inputs | dict(zip(_RECORD_COLUMNS, values, strict=True))
            tried = pd.concat([tried, table.iloc[positions]], ignore_index=True)
            if len(self.records) == self.budget:
                self._plan_round(tried, table)  # for the estimate with all labels
                return

    def _plan_round(
        self, tried: pd.DataFrame, pool: pd.DataFrame
    ) -> tuple[TargetFit | None, Indices]:
        """Return the fit, if there is one, and positions in `pool`. Update the estimate."""
        if pool.empty:
            return None, np.empty(0, np.intp)
        labels = [] if self.y is None else list(np.asarray(self.y))
        labels += [record["label"] for record in self.records]
        experiments = _build_experiments(tried, labels, pool)
        goals = []
        if len(experiments.find_rows(RowStatus.MEASURED)):
            goals = check_goals(self.goal, experiments.targets[0].shape[1])
        template = self.model or make_default_model(experiments, has_goal(goals))
        size = min(self.batch_size, self.budget - len(self.records))
        plan = plan_batch(experiments, size, [template], [goals])
        fit = plan.fits[0]
        self.estimated_mse = fit.error.mse if fit and not fit.distance_error else np.nan
        return fit, plan.batch.picks - len(tried)

    def _has_reached_target(self, fit: TargetFit) -> bool:
        if self.target_error is None or fit.distance_error:
            return False
        return fit.error.high < self.target_error


def _copy_label(label: Any) -> Any:
    """An oracle may reuse one array for all its answers, or wrap a number in one."""
    values = np.array(label)
    return values.item() if values.size == 1 else values.ravel()


def _check_pool(pool: Any) -> pd.DataFrame:
    table = pd.DataFrame(pool)
    if reserved := set(_RECORD_COLUMNS) & set(table.columns):
        raise ValueError(f"the history needs the names {reserved}; rename those inputs")
    return table


def _align_initial_rows(X: Any, pool: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs that were labelled before the loop, with the pool's columns."""
    if X is None or pool.empty:
        return pool.iloc[:0]
    if not isinstance(X, pd.DataFrame):
        return pd.DataFrame(X, columns=pool.columns)
    if absent := [name for name in pool if name not in X]:
        raise ValueError(f"X lacks columns that the pool has: {absent}")
    return X[pool.columns]


def _build_experiments(
    tried: pd.DataFrame, labels: list[Any], pool: pd.DataFrame
) -> Experiments:
    """Stack the tried rows and the pool. A NaN or a sentinel value marks a failure."""
    known = [index for index, label in enumerate(labels) if not np.any(pd.isna(label))]
    values = np.empty((0, 1))
    if known:
        values = parse_targets([labels[index] for index in known], len(known))
    targets = np.full((len(tried) + len(pool), values.shape[1]), np.nan)
    targets[known] = values
    targets[np.any(list(map(find_sentinel_values, targets.T)), axis=0)] = np.nan
    status = np.where(np.isnan(targets[:, 0]), RowStatus.FAILED, RowStatus.MEASURED)
    status[len(tried) :] = RowStatus.CANDIDATE
    inputs = pd.concat([tried, pool], ignore_index=True)
    return Experiments(inputs, [pd.DataFrame(targets)], status)
