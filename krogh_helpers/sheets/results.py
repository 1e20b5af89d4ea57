"""The planner's results as tables with the sheet's own columns and row labels."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from .._validation import Indices
from ..acquisition.goals import Goal, compute_objective
from ..planning.constraints import Limit
from ..planning.experiments import RowStatus
from ..planning.planner import Plan
from ..planning.space import SearchSpace
from .candidates import get_parsed_cells
from .names import make_unique_name
from .outcome import Outcome, predict_rows
from .schema.inference import Schema

_BEST_ROW_COUNT = 4  # for each goal


@dataclass(frozen=True)
class Results:
    """All that one call of `advise` computed. `space` is None for listed candidates."""

    schema: Schema
    space: SearchSpace | None
    limits: dict[Hashable, Limit]
    plan: Plan
    outcomes: dict[Hashable, Outcome]

    @property
    def candidates(self) -> Indices:
        """The candidates' rows."""
        return self.schema.experiments.find_rows(RowStatus.CANDIDATE)

    def build_table(
        self, rows: Indices, predictions: Sequence[pd.DataFrame | None] | None = None
    ) -> pd.DataFrame:
        """Return the cells of `rows`, then each target's `predictions`, computed if None."""
        table = get_parsed_cells(self.schema, rows)
        if predictions is None:
            fits = self.plan.fits
            predictions = [
                predict_rows(f, rows) if f and len(rows) else None for f in fits
            ]
        for target, columns in zip(self.outcomes, predictions, strict=True):
            prefix = f"{target} " if len(self.outcomes) > 1 else ""
            for name, values in () if columns is None else columns.items():
                table[make_unique_name(f"{prefix}{name}", table)] = values.to_numpy()
        return table

    def build_picks(self, rows: Indices) -> pd.DataFrame:
        """Return `build_table` with the search's probabilities, which replicates lack."""
        table = self.build_table(rows)
        if prospects := self.plan.prospects:
            columns = {"chance": prospects.probabilities}
            if self.limits:
                columns["feasibility"] = prospects.feasibility
            for name, probabilities in columns.items():
                padded = pd.Series(probabilities).reindex(range(len(rows)))
                table[make_unique_name(name, table)] = padded.round(2).to_numpy()
        return table


def select_feasible_labels(
    labels: pd.DataFrame, limits: Mapping[Hashable, Limit]
) -> pd.DataFrame:
    """Return the measured rows of `labels` that are known to meet all `limits`."""
    labels = labels.dropna(how="all")
    for name, (low, high) in limits.items():
        labels = labels[labels[name].between(low, high)]
    return labels


def select_best_rows(
    labels: pd.DataFrame, goals: Sequence[Goal], limits: Mapping[Hashable, Limit]
) -> list[int]:
    """Return a few of the best feasible rows for each goal."""
    feasible, rows = select_feasible_labels(labels, limits), []
    for (_, values), goal in zip(feasible.items(), goals, strict=True):
        if goal is not None:
            rows += list(
                compute_objective(values.dropna(), goal).nlargest(_BEST_ROW_COUNT).index
            )
    return rows
