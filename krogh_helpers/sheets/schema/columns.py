"""Select the inputs among a sheet's columns, and parse them."""

import re
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from ...planning.experiments import RowStatus
from ...tables.cells import Content, Mask
from ...tables.numerals import AmbiguousNumberError
from ...tables.parsing import ParsedColumn
from ..names import is_unnamed
from ..options import OptionFormatter
from .diagnostics import Code, Diagnostic, Exclusion
from .identifiers import (
    classify_text,
    has_id_name,
    is_repeating_id,
    is_row_counter,
    is_unique,
)
from .leakage import find_computed_columns
from .merging import Sheet
from .rows import Statuses, find_markers, find_stray_rows

_MAX_P_VALUE = 0.01
_MIN_TEXT_ID_COUNT = 10  # fewer distinct words may be the levels of a small screen
_SERIAL_DATES = 36526, 73050  # the years 2000 to 2099, as a spreadsheet numbers days
_SERIAL_EPOCH, _SECONDS_PER_DAY = 25569, 86400
_SAMPLE_SIZE = 2000  # rows; a limit on time


@dataclass(frozen=True)
class Declarations:
    """The columns that the user named, as the sheet spells them. See `advise`."""

    targets: list[Hashable]
    vary: list[Hashable]
    use: list[Hashable]
    ignore: list[Hashable]
    categories: list[Hashable]
    groups: Hashable
    format_option: OptionFormatter

    @property
    def inputs(self) -> list[Hashable]:
        """The columns that inference may not exclude."""
        return [*self.vary, *self.use, *([] if self.vary else self.categories)]

    def check_names(self) -> None:
        """Raise ValueError for missing or contradictory declarations."""
        if not self.targets:
            raise ValueError(f"name an outcome with {self.format_option('target')}")
        for name in self.targets:
            if self.targets.count(name) > 1:
                raise ValueError(
                    f"{name!r} is a target twice; give it one goal at most"
                )
        for name in self.vary:
            if name in self.targets or name in self.ignore:
                raise ValueError(
                    f"{name!r} is an outcome or is ignored, so it cannot vary"
                )


@dataclass
class InputSelector:
    """The state of the selection. `filled` shows which cells of usable rows have a value."""

    sheet: Sheet
    filled: pd.DataFrame
    status: Statuses
    declared: Declarations
    contents: dict[Hashable, Content]
    excluded: dict[Hashable, Exclusion] = field(default_factory=dict)
    parsed: dict[Hashable, ParsedColumn] = field(default_factory=dict)

    @property
    def names(self) -> list[Hashable]:
        """The columns that are still inputs."""
        return [name for name in self.contents if name not in self.excluded]

    @property
    def undeclared_names(self) -> list[Hashable]:
        """Those of `names` that inference may exclude."""
        return [name for name in self.names if name not in self.declared.inputs]

    @property
    def values(self) -> pd.DataFrame:
        """The parsed values of `names`."""
        columns = {name: self.parsed[name].values for name in self.names}
        return pd.DataFrame(columns, self.filled.index, copy=False)

    def select_inputs(self, labels: pd.DataFrame) -> None:
        """Apply the rules in order: those on cells, then those on parsed values."""
        declared = self.declared
        self.contents |= dict.fromkeys(declared.categories, "category")
        self.contents = {
            n: c for n, c in self.contents.items() if n not in declared.targets
        }
        self._exclude_columns([declared.groups], Exclusion.GROUPS)
        ignored = [name for name in declared.ignore if name in self.contents]
        self.excluded |= dict.fromkeys(ignored, Exclusion.IGNORED)
        reasons = {name: self._classify_cells(name) for name in self.undeclared_names}
        self.excluded |= {name: reason for name, reason in reasons.items() if reason}
        if not self.names:  # in a screen of L1, L2 and so on, nothing else varies
            for name, reason in reasons.items():
                if reason == Exclusion.ID and not has_id_name(name):
                    del self.excluded[name]
        if declared.vary:
            self._exclude_columns(self.names, Exclusion.NOT_VARIED)
        self._exclude_outcomes()
        self._exclude_text_ids()
        for name in self.names:
            self._parse_input(name)
        for _, target in labels.items():
            self._exclude_columns(self._find_computed(target), Exclusion.COMPUTED)
        if len(self.names) > 1 and is_row_counter(
            self.values, labels.iloc[:, 0], self.status
        ):
            self._exclude_columns(self.names[:1], Exclusion.ID)

    def find_group_column(self) -> Hashable | None:
        """Exclude the ids that repeat, and return the one with the fewest values."""
        unused = (Exclusion.ONLY_MEASURED, Exclusion.NOT_VARIED)
        columns = {name: self.parsed[name].values for name in self.undeclared_names}
        for name, reason in self.excluded.items():
            if reason in unused and self.contents[name] != "date":
                columns[name] = self.coerce_values(name)
        counts = {}
        for name, column in columns.items():
            others = self.values[[other for other in self.names if other != name]]
            if is_repeating_id(column.rename(name), others, self.status):
                self.excluded[name] = Exclusion.REPEATING_ID
                counts[name] = column[self.status == RowStatus.MEASURED].nunique()
        return min(counts, key=counts.__getitem__, default=None)

    def check_inputs(self) -> list[Diagnostic]:
        """Raise ValueError if the inputs cannot be used. Report declared, absent ones."""
        format_option, diagnostics = self.declared.format_option, []
        if not self.names:
            reasons = {name: reason.value for name, reason in self.excluded.items()}
            raise ValueError(
                f"no column is left as an input: {reasons}; see {format_option('use')}"
            )
        for source in self.sheet.sources:
            if absent := [n for n in self.undeclared_names if n not in source.cells]:
                raise ValueError(
                    f"{source.name} has no column {' or '.join(map(repr, absent))}; add the "
                    f"inputs there, and leave out the rest: {format_option('ignore', absent)}"
                )
            if absent := [name for name in self.names if name not in source.cells]:
                diagnostics.append(
                    Diagnostic(Code.ABSENT_COLUMN, (), absent, [source.name])
                )
        for name, values in self.values.select_dtypes("category").items():
            if (
                name in self.declared.categories
                or self.sheet.cells[name].dtype == "category"
            ):
                continue
            spellings = values.cat.categories
            for _, variants in spellings.groupby(spellings.str.casefold()).items():
                if len(variants) > 1:  # a typing error, or cobalt and carbon monoxide
                    raise ValueError(
                        f"column {name!r} has both {variants[0]!r} and {variants[1]!r}; "
                        "spell them alike, or if they differ, give "
                        f"{format_option('categories', [name])}"
                    )
        return diagnostics

    def is_date(self, name: Hashable) -> bool:
        """Test for dates, which may have lost their format and show as 45292."""
        if self.contents[name] != "number" or not re.search(
            "(?i)date|datum|day", str(name)
        ):
            return self.contents[name] == "date"
        days = self.sheet.coerce_numbers(name, self.filled[name].to_numpy())
        return bool(pd.Series(days).dropna().between(*_SERIAL_DATES).all())

    def coerce_values(self, name: Hashable) -> pd.Series:
        """Parse a column that is no input. It need not be readable."""
        mask, values = self.filled[name].to_numpy(), None
        if self.contents[name] != "number":
            with suppress(ValueError):  # an invalid date
                values = self.sheet.parse_column(name, mask, self.contents[name]).values
        if values is None:
            values = pd.Series(np.nan, self.filled.index, name=name)
            values[mask] = self.sheet.coerce_numbers(name, mask)
        if not self.is_date(name):
            return values
        seconds = (values - _SERIAL_EPOCH) * _SECONDS_PER_DAY
        return values.mask(values.between(*_SERIAL_DATES), seconds)

    def _exclude_columns(self, names: Iterable[Hashable], reason: Exclusion) -> None:
        for name in names:
            if name in self.undeclared_names:
                self.excluded[name] = reason

    def _classify_cells(self, name: Hashable) -> Exclusion | None:
        is_filled = self.filled[name].to_numpy()
        is_measured = (self.status == RowStatus.MEASURED) & self.sheet.find_rows_with(
            name
        )
        if not is_filled.any():
            return Exclusion.EMPTY
        if is_unnamed(name):
            return Exclusion.UNNAMED
        if is_measured.any() and not is_filled[is_measured].any():
            return Exclusion.UNMEASURED
        cells = self.sheet.cells[name][is_filled]
        is_complete = is_filled[is_measured].all() and len(cells) > 1
        if is_complete and cells[:_SAMPLE_SIZE].nunique() == 1 and cells.nunique() == 1:
            return Exclusion.CONSTANT
        is_used = self.status != RowStatus.SKIPPED
        return classify_text(self.sheet, name, self.contents[name], is_filled, is_used)

    def find_planned_rows(self) -> Mask:
        """Return the rows that show what is known before an experiment."""
        is_stray = find_stray_rows(self.filled[self.names], self.status)
        is_candidate = (self.status == RowStatus.CANDIDATE) & ~is_stray
        if is_candidate.any():
            return is_candidate
        return (self.status == RowStatus.PENDING) & ~is_stray

    def _exclude_outcomes(self) -> None:
        """Exclude the columns that planned rows lack more often than chance explains."""
        is_planned = self.find_planned_rows()
        for name in self.undeclared_names:
            has_column, is_filled = self.sheet.find_rows_with(name), self.filled[name]
            planned = is_filled[has_column & is_planned]
            share = is_filled[has_column & (self.status == RowStatus.MEASURED)].mean()
            if planned.mean() < share / 2 and (
                stats.binom.cdf(planned.sum(), len(planned), share) < _MAX_P_VALUE
            ):
                self.excluded[name] = (
                    Exclusion.MOSTLY_MEASURED
                    if planned.any()
                    else Exclusion.ONLY_MEASURED
                )

    def _exclude_text_ids(self) -> None:
        """Exclude text that hardly repeats, unless only it tells the rows apart."""
        texts = [
            name
            for name in self.undeclared_names
            if self.contents[name] == "category"
            and self.filled[name].sum() >= _MIN_TEXT_ID_COUNT
            and is_unique(self.sheet, name, self.filled[name].to_numpy())
        ]
        others = self.sheet.cells[[name for name in self.names if name not in texts]]
        if (
            texts
            and not others.empty
            and others[:_SAMPLE_SIZE].duplicated().mean() < 0.5
        ):
            self._exclude_columns(texts, Exclusion.ID)

    def _parse_input(self, name: Hashable) -> None:
        """Raise for an unreadable cell, unless its column may be another outcome."""
        format_option, order = self.declared.format_option, list(self.filled)
        remedy = (
            f"correct or empty that cell, or give {format_option('categories', [name])} "
            f"or {format_option('ignore', [name])}"
        )
        is_unfinished = (self.status == RowStatus.PENDING) | (
            self.status == RowStatus.FAILED
        )
        mask = self.status != RowStatus.SKIPPED
        mask &= ~find_markers(self.sheet, name, is_unfinished)
        try:
            self.parsed[name] = self.sheet.parse_column(
                name, mask, self.contents[name], remedy
            )
        except ValueError as error:
            is_after_target = order.index(name) > min(
                map(order.index, self.declared.targets)
            )
            may_be_outcome = is_after_target and not self.find_planned_rows().any()
            is_required = name in self.declared.inputs or not may_be_outcome
            if is_required or isinstance(error, AmbiguousNumberError):
                raise
            self.excluded[name] = Exclusion.UNREADABLE

    def _find_computed(self, target: pd.Series) -> Sequence[Hashable]:
        """Use the main table's labels: in a file of picks, a formula's value is stale."""
        sources = pd.Series(self.sheet.source_indices)[target.notna()]
        rows, values = sources.index[sources.isin(sources.mode()[:1])], self.values
        candidates = values[self.status == RowStatus.CANDIDATE]
        computed = find_computed_columns(values.loc[rows], target[rows], candidates)
        return computed if len(computed) < len(self.names) else []
