"""Count a row once, though it stands in several tables."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
import pandas as pd

from ...planning.experiments import RowStatus
from ...tables.cells import Mask
from ...tables.encoder import hash_design_points, round_numbers
from .merging import Sheet
from .rows import Statuses

_PROGRESS = {
    RowStatus.CANDIDATE: 0,
    RowStatus.PENDING: 1,
    RowStatus.MEASURED: 2,
    RowStatus.FAILED: 3,
}
_FINISHED = 2


class _Match(IntEnum):
    """How two rows with equal inputs relate, from the surest pair to the least sure."""

    COPY = 0
    UPDATE = 1  # at most one has a result
    RENAMED_UPDATE = 2  # the same, with other keys
    CONFLICT = 3


def merge_duplicate_rows(
    sheet: Sheet,
    inputs: pd.DataFrame,
    keys: pd.DataFrame,
    targets: pd.DataFrame,
    status: Statuses,
) -> tuple[Mask, pd.DataFrame]:
    """Return the rows that duplicate another table's, and `targets` completed from them.

    Rows with equal `inputs` are paired between tables, so replicates within a table stay.
    Of a pair, the row that is further along is kept. A difference in `keys`, such as ids
    and dates, tells two results apart.
    """
    labels, keys = targets.to_numpy(copy=True), round_numbers(keys)
    progress = np.array([_PROGRESS.get(code, 0) for code in RowStatus])[status]

    def rank_pair(first: int, second: int) -> _Match | None:
        """Return None for two distinct experiments."""
        is_same = (keys.iloc[[first, second]].nunique() <= 1).all()
        is_close = np.isclose(labels[first], labels[second], rtol=1e-9, atol=0)
        is_compatible = (is_close | np.isnan(labels[first] + labels[second])).all()
        is_copy = status[first] == status[second] or is_close.any()
        if is_compatible and is_copy and is_same:
            return _Match.COPY
        if is_compatible and min(progress[first], progress[second]) < _FINISHED:
            return _Match.UPDATE if is_same else _Match.RENAMED_UPDATE
        return _Match.CONFLICT if is_same else None

    is_duplicate = np.zeros(len(status), bool)
    for tables in _group_by_design_point(sheet, inputs, status):
        kept: list[int] = []
        for later in tables:
            ranks = {(a, b): rank_pair(a, b) for a in kept for b in later}
            pairs = sorted(
                (rank, pair) for pair, rank in ranks.items() if rank is not None
            )
            kept, paired = kept + later, set[int]()
            for rank, pair in pairs:
                if not paired.isdisjoint(pair):
                    continue
                if rank == _Match.CONFLICT:
                    first, second = sheet.get_row_labels(pair)
                    raise ValueError(
                        f"rows {first} and {second} have the same inputs and different "
                        "results; correct one, or if they are replicates, give them "
                        "different ids or put them in one table"
                    )
                row, duplicate = sorted(pair, key=lambda index: -progress[index])
                np.copyto(labels[row], labels[duplicate], where=np.isnan(labels[row]))
                paired.update(pair)
                kept.remove(duplicate)
                is_duplicate[duplicate] = True
    return is_duplicate, pd.DataFrame(labels, columns=targets.columns)


def _group_by_design_point(
    sheet: Sheet, inputs: pd.DataFrame, status: Statuses
) -> Iterator[list[list[int]]]:
    """For each design point that several tables have, yield each table's rows with it."""
    hashes = hash_design_points(inputs)
    rows = pd.DataFrame({"point": hashes, "source": sheet.source_indices})
    rows = rows[(status != RowStatus.SKIPPED) & ~sheet.is_from_candidate_table]
    rows = rows[rows.point.duplicated(keep=False)]
    rows = rows[rows.groupby("point").source.transform("nunique") > 1]
    for _, group in rows.groupby("point"):
        yield [list(part.index) for _, part in group.groupby("source")]
