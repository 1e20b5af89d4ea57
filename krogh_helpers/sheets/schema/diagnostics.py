"""Records of what inference found in a sheet. The report words them."""

from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ..._validation import Indices
from ...planning.experiments import Experiments, RowStatus
from ...tables.cells import Mask
from ...tables.columns import choose_log_offset, find_input_outliers

_MAX_OUTLIER_COUNT = 3  # more are the tail of a skewed input


class Exclusion(Enum):
    """Why a column is no input. The values are those of `Advice.set_aside`."""

    IGNORED = "ignored, as asked"
    GROUPS = "the groups"
    NOT_VARIED = "not varied"
    EARLIER_OUTPUT = "from an earlier run"
    OTHER_TABLE = "beyond an empty column"
    UNNAMED = "an unnamed column"
    EMPTY = "empty"
    CONSTANT = "constant"
    UNMEASURED = "no measured row has it"
    ONLY_MEASURED = "only measured rows have it"
    MOSTLY_MEASURED = "most candidates lack it"
    ID = "an id"
    REPEATING_ID = "an id that repeats"
    FREE_TEXT = "free text"
    COMPUTED = "computed from the target"
    UNREADABLE = "may be an outcome, and has a cell that is no number"


class Code(Enum):
    """The type of a `Diagnostic`."""

    TEXT_ROWS = auto()
    SUMMARY_ROWS = auto()
    INCOMPLETE_ROWS = auto()
    UNLISTED_ROWS = auto()
    INFEASIBLE_ROWS = auto()
    INFEASIBLE_RESULTS = auto()
    DUPLICATE_ROWS = auto()
    PARTIAL_ROWS = auto()
    FORMULA_ERROR = auto()
    SENTINEL = auto()
    INPUT_OUTLIER = auto()
    UNSEEN_CATEGORIES = auto()
    ABSENT_COLUMN = auto()
    ID_GROUPS = auto()


class Diagnostic(NamedTuple):
    """One finding: indices into the sheet's rows, column names, and cell values."""

    code: Code
    rows: Sequence[int] | Indices = ()
    columns: Sequence[Hashable] = ()
    values: Sequence[object] = ()


def diagnose_inputs(experiments: Experiments, is_trusted: Mask) -> Iterator[Diagnostic]:
    """Report outlying numbers, and categories that no measured row has. Both are kept."""
    status = experiments.status
    is_measured = experiments.labels.notna().any(axis=1).to_numpy()
    is_used = status != RowStatus.SKIPPED
    for name, column in experiments.inputs.items():
        if column.dtype != "category":
            values = column[is_used].dropna()
            numbers = values.to_numpy()
            outliers = values[find_input_outliers(numbers) & ~is_trusted[values.index]]
            # A column that spans decades, as doses do, has no outliers.
            if 0 < len(outliers) <= _MAX_OUTLIER_COUNT and not choose_log_offset(
                numbers
            ):
                yield Diagnostic(
                    Code.INPUT_OUTLIER, list(outliers.index), [name], list(outliers)
                )
        elif is_measured.any():
            candidate_values = column[status == RowStatus.CANDIDATE].dropna().unique()
            if unseen := sorted(set(candidate_values) - set(column[is_measured])):
                yield Diagnostic(Code.UNSEEN_CATEGORIES, (), [name], unseen)
