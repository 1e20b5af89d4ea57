"""The rows of a campaign, measured or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import Indices
from ..tables.cells import CellType
from ..tables.encoder import Encoder, Rows
from ..tables.sentinels import SENTINEL_VALUES
from .constraints import Limit


class RowStatus(IntEnum):
    """What a row is to the planner. It ignores a skipped row."""

    MEASURED = 0
    CANDIDATE = 1
    PENDING = 2
    FAILED = 3
    SKIPPED = 4


@dataclass(frozen=True)
class Experiments:
    """Every row of a campaign. An index is a position in `inputs`.

    Attributes
    ----------
    targets
        Tables of results, NaN where there is none. Each table gets a model of its own.
    status
        A `RowStatus` for each row. A pending or failed row may have labels for some
        targets: it is measured for those, and its status is that of the others.
    cell_types
        The notation of each input, if `inputs` are parsed, so that the models can read
        cells as they were typed.
    groups
        Equal for rows that share a hold-out. By default they are inferred from the inputs.
    times
        A date that is no input, in seconds. It becomes one if the residuals follow it.
    trusted
        The rows whose labels are never winsorized.
    log_offsets
        The inputs to encode by their logarithm, each with its offset.
    infeasible
        The indices of the labelled rows whose inputs violate a constraint or a range.
    """

    inputs: pd.DataFrame
    targets: list[pd.DataFrame]
    status: NDArray[np.integer]
    cell_types: Mapping[Any, CellType] | None = None
    groups: NDArray[Any] | None = None
    times: pd.Series | None = None
    trusted: NDArray[np.bool_] | None = None
    log_offsets: Mapping[Any, float] | None = None
    infeasible: Sequence[int] = ()

    @property
    def labels(self) -> pd.DataFrame:
        """All `targets` side by side."""
        return pd.concat(self.targets, axis=1)

    def find_rows(self, *statuses: RowStatus) -> Indices:
        """Return the indices of the rows with any of these statuses."""
        return np.flatnonzero(np.isin(self.status, statuses))

    def find_labelled_rows(self, targets: pd.DataFrame) -> Indices:
        """Return the indices of the rows that have all of these targets."""
        return np.flatnonzero(targets.notna().all(axis=1))

    def find_incumbent_rows(self, limits: Sequence[Limit | None]) -> Indices:
        """Return the rows whose labels may be the best so far: they meet every constraint.

        `limits` has an entry for each table of targets. A missing label meets no limit.
        """
        is_feasible = self.labels.notna().any(axis=1).to_numpy(copy=True)
        is_feasible[list(self.infeasible)] = False
        for targets, limit in zip(self.targets, limits, strict=True):
            if limit:
                is_feasible &= (targets == targets.clip(*limit)).all(axis=1).to_numpy()
        return np.flatnonzero(is_feasible)

    def encode_rows(self, known: Indices) -> Rows:
        """Encode all rows, with an encoder that has learned from only the `known` ones."""
        # With `cell_types` the inputs are parsed, so a sentinel that is left is a number.
        numbers = self.inputs.select_dtypes("number") if self.cell_types else {}
        kept = [name for name in numbers if numbers[name].isin(SENTINEL_VALUES).any()]
        inputs = self.inputs.iloc[known]
        encoder = Encoder.fit(inputs, self.cell_types, self.log_offsets, kept)
        return encoder.encode_table(self.inputs)
