"""The planner's results as tables with the sheet's own columns and row labels."""

from collections.abc import Hashable, Sequence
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

    @property
    def incumbent_labels(self) -> pd.DataFrame:
        """The labels of the rows that meet every constraint."""
        limits = [self.limits.get(name) for name in self.outcomes]
        return self.schema.labels.iloc[
            self.schema.experiments.find_incumbent_rows(limits)
        ]

    @property
    def goals(self) -> dict[Hashable, Goal]:
        """The goal of each target that has one."""
        return {n: o.goal for n, o in self.outcomes.items() if o.goal is not None}

    def find_best_rows(self) -> dict[Hashable, int]:
        """Return the row with the best of the `incumbent_labels`, for each goal."""
        labels = self.incumbent_labels
        return {
            name: compute_objective(labels[name], goal).idxmax()
            for name, goal in self.goals.items()
            if labels[name].notna().any()
        }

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
