"""Select the inputs among a sheet's columns, and parse them."""

import itertools
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ...planning.experiments import RowStatus
from ...tables.cells import Content, Mask
from ...tables.numerals import AmbiguousNumberError
from ...tables.parsing import ParsedColumn
from ...tables.texts import normalize_cells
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
from .merging import Sheet, Source
from .rows import Statuses, find_markers, find_stray_rows

type Columns = list[Hashable]
type Exclusions = dict[Hashable, Exclusion]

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

    def drop_inputs(self, names: Iterable[Hashable]) -> Columns:
        """Return those of `names` that inference may exclude."""
        return [name for name in names if name not in self.inputs]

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


@dataclass(frozen=True)
class ClassifiedSheet:
    """A sheet whose rows are classified: the evidence for the rules on columns.

    Attributes
    ----------
    filled
        Which cells of usable rows have a value.
    status
        Each row's status. Here a row with any label is measured.
    contents
        What each column holds, for all but the targets.
    """

    sheet: Sheet
    filled: pd.DataFrame
    status: Statuses
    declared: Declarations
    contents: dict[Hashable, Content]

    def find_planned_rows(self, names: Columns) -> Mask:
        """Return the rows that show what is known before an experiment, among `names`."""
        is_stray = find_stray_rows(self.filled[names], self.status)
        is_candidate = (self.status == RowStatus.CANDIDATE) & ~is_stray
        if is_candidate.any():
            return is_candidate
        return (self.status == RowStatus.PENDING) & ~is_stray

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


class Selection(NamedTuple):
    """The parsed inputs, the reason for each other column, and the id of related rows."""

    inputs: dict[Hashable, ParsedColumn]
    excluded: Exclusions
    id_column: Hashable | None


def select_inputs(table: ClassifiedSheet, labels: pd.DataFrame) -> Selection:
    """Apply the rules in order. Each sees the columns that the earlier ones have left."""
    declared, names = table.declared, list(table.contents)
    excluded: Exclusions = {}

    def exclude_columns(found: Exclusions) -> None:
        excluded.update(found)
        names[:] = [name for name in names if name not in found]

    if declared.groups in declared.drop_inputs(names):
        exclude_columns({declared.groups: Exclusion.GROUPS})
    exclude_columns(
        {n: Exclusion.IGNORED for n in declared.ignore if n in table.contents}
    )
    for find_exclusions in (
        _find_unusable,
        _find_unvaried,
        _find_outcomes,
        _find_text_ids,
    ):
        exclude_columns(find_exclusions(table, names))

    parsed = {name: _parse_input(table, names, name) for name in names}
    inputs = {name: column for name, column in parsed.items() if column is not None}
    exclude_columns(
        {name: Exclusion.UNREADABLE for name in names if name not in inputs}
    )
    values = collect_values(table, inputs)
    for _, target in labels.items():
        exclude_columns(_find_computed(table, values[names], target))
    exclude_columns(_find_row_counter(table, values[names], labels.iloc[:, 0]))
    id_counts = _count_repeating_ids(table, values[names], excluded)
    exclude_columns(dict.fromkeys(id_counts, Exclusion.REPEATING_ID))
    id_column = min(id_counts, key=id_counts.__getitem__, default=None)
    return Selection({name: inputs[name] for name in names}, excluded, id_column)


def collect_values(
    table: ClassifiedSheet, inputs: dict[Hashable, ParsedColumn]
) -> pd.DataFrame:
    """Return the values of parsed columns as one table."""
    columns = {name: column.values for name, column in inputs.items()}
    return pd.DataFrame(columns, table.filled.index, copy=False)


def check_inputs(table: ClassifiedSheet, selection: Selection) -> list[Diagnostic]:
    """Raise ValueError if the inputs cannot be used. Report declared, absent ones."""
    format_option, diagnostics = table.declared.format_option, []
    names = list(selection.inputs)
    for first, second in itertools.combinations(table.sheet.sources, 2):
        _check_stackable(table, first, second)
    if not names:
        reasons = {name: reason.value for name, reason in selection.excluded.items()}
        raise ValueError(
            f"no column is left as an input: {reasons}; see {format_option('use')}"
        )
    for source in table.sheet.sources:
        if absent := [
            n for n in table.declared.drop_inputs(names) if n not in source.cells
        ]:
            raise ValueError(
                f"{source.name} has no column {' or '.join(map(repr, absent))}; add the "
                f"inputs there, name any outcome with {format_option('target')}, and "
                f"leave out the rest: {format_option('ignore', absent)}"
            )
        if absent := [name for name in names if name not in source.cells]:
            diagnostics.append(
                Diagnostic(Code.ABSENT_COLUMN, (), absent, [source.name])
            )
    for name, values in (
        collect_values(table, selection.inputs).select_dtypes("category").items()
    ):
        if (
            name in table.declared.categories
            or table.sheet.cells[name].dtype == "category"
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


def _check_stackable(table: ClassifiedSheet, first: Source, second: Source) -> None:
    """Raise ValueError for two tables that share only a key, and so need a join."""
    declared = table.declared
    names = [set(source.cells) - set(declared.ignore) for source in (first, second)]
    shared = names[0] & names[1]
    if (
        len(shared) != 1
        or shared in names
        or shared <= {*declared.targets, *declared.inputs}
    ):
        return
    (key,) = shared
    # A number may be the only input instead, with a column of notes among the candidates.
    is_wide = any(len(n) > 2 and n.isdisjoint(declared.targets) for n in names)
    if table.contents[key] == "number" and not (has_id_name(key) or is_wide):
        return
    keys = [
        set(normalize_cells(source.cells[key])) - {""} for source in (first, second)
    ]
    if 2 * len(keys[0] & keys[1]) > min(map(len, keys)):
        raise ValueError(
            f"{first.name} and {second.name} share only the column {key!r}, but tables are "
            "stacked by rows; join them first, so that a row has its inputs and its results"
        )


def _find_unusable(table: ClassifiedSheet, names: Columns) -> Exclusions:
    """Find the columns that are empty, constant, unnamed, ids or free text."""
    reasons = {n: _classify_cells(table, n) for n in table.declared.drop_inputs(names)}
    found = {name: reason for name, reason in reasons.items() if reason}
    if len(found) < len(names):
        return found
    # In a screen of L1, L2 and so on, nothing else varies.
    return {
        n: reason
        for n, reason in found.items()
        if reason != Exclusion.ID or has_id_name(n)
    }


def _classify_cells(table: ClassifiedSheet, name: Hashable) -> Exclusion | None:
    is_filled = table.filled[name].to_numpy()
    is_measured = (table.status == RowStatus.MEASURED) & table.sheet.find_rows_with(
        name
    )
    if not is_filled.any():
        return Exclusion.EMPTY
    if is_unnamed(name):
        return Exclusion.UNNAMED
    if is_measured.any() and not is_filled[is_measured].any():
        return Exclusion.UNMEASURED
    cells = table.sheet.cells[name][is_filled]
    is_complete = is_filled[is_measured].all() and len(cells) > 1
    if is_complete and cells[:_SAMPLE_SIZE].nunique() == 1 and cells.nunique() == 1:
        return Exclusion.CONSTANT
    is_used = table.status != RowStatus.SKIPPED
    return classify_text(table.sheet, name, table.contents[name], is_filled, is_used)


def _find_unvaried(table: ClassifiedSheet, names: Columns) -> Exclusions:
    unvaried = table.declared.drop_inputs(names) if table.declared.vary else []
    return dict.fromkeys(unvaried, Exclusion.NOT_VARIED)


def _find_outcomes(table: ClassifiedSheet, names: Columns) -> Exclusions:
    """Find the columns that planned rows lack more often than chance explains."""
    is_planned, found = table.find_planned_rows(names), {}
    for name in table.declared.drop_inputs(names):
        has_column, is_filled = table.sheet.find_rows_with(name), table.filled[name]
        planned = is_filled[has_column & is_planned]
        share = is_filled[has_column & (table.status == RowStatus.MEASURED)].mean()
        p_value = stats.binom.cdf(planned.sum(), len(planned), share)
        if planned.mean() < share / 2 and p_value < _MAX_P_VALUE:
            found[name] = (
                Exclusion.MOSTLY_MEASURED if planned.any() else Exclusion.ONLY_MEASURED
            )
    return found


def _find_text_ids(table: ClassifiedSheet, names: Columns) -> Exclusions:
    """Find text that hardly repeats, unless only it tells the rows apart."""
    texts = [
        name
        for name in table.declared.drop_inputs(names)
        if table.contents[name] == "category"
        and table.filled[name].sum() >= _MIN_TEXT_ID_COUNT
        and is_unique(table.sheet, name, table.filled[name].to_numpy())
    ]
    others = table.sheet.cells[[name for name in names if name not in texts]]
    if not texts or others.empty or others[:_SAMPLE_SIZE].duplicated().mean() >= 0.5:
        return {}
    return dict.fromkeys(texts, Exclusion.ID)


def _parse_input(
    table: ClassifiedSheet, names: Columns, name: Hashable
) -> ParsedColumn | None:
    """Raise for an unreadable cell, or return None if its column may be another outcome."""
    declared, order = table.declared, list(table.filled)
    error_hint = (
        f"correct or empty that cell, or give {declared.format_option('categories', [name])} "
        f"or {declared.format_option('ignore', [name])}"
    )
    is_marked = np.isin(table.status, [RowStatus.PENDING, RowStatus.FAILED])
    mask = (table.status != RowStatus.SKIPPED) & ~find_markers(
        table.sheet, name, is_marked
    )
    try:
        return table.sheet.parse_column(name, mask, table.contents[name], error_hint)
    except ValueError as error:
        is_after_target = order.index(name) > min(map(order.index, declared.targets))
        may_be_outcome = is_after_target and not table.find_planned_rows(names).any()
        is_required = name in declared.inputs or not may_be_outcome
        if is_required or isinstance(error, AmbiguousNumberError):
            raise
        return None


def _find_computed(
    table: ClassifiedSheet, values: pd.DataFrame, target: pd.Series
) -> Exclusions:
    """Use the main table's labels: in a file of picks, a formula's value is stale."""
    sources = pd.Series(table.sheet.source_indices)[target.notna()]
    rows = sources.index[sources.isin(sources.mode()[:1])]
    candidates = values[table.status == RowStatus.CANDIDATE]
    computed = find_computed_columns(values.loc[rows], target[rows], candidates)
    if len(computed) == values.shape[1]:
        return {}
    return dict.fromkeys(table.declared.drop_inputs(computed), Exclusion.COMPUTED)


def _find_row_counter(
    table: ClassifiedSheet, values: pd.DataFrame, target: pd.Series
) -> Exclusions:
    if values.shape[1] < 2 or not is_row_counter(values, target, table.status):
        return {}
    return dict.fromkeys(table.declared.drop_inputs(values.columns[:1]), Exclusion.ID)


def _count_repeating_ids(
    table: ClassifiedSheet, values: pd.DataFrame, excluded: Exclusions
) -> dict[Hashable, int]:
    """Return the number of groups for each id that repeats, whether an input or unused."""
    unused = (Exclusion.ONLY_MEASURED, Exclusion.NOT_VARIED)
    columns = {name: values[name] for name in table.declared.drop_inputs(values)}
    for name, reason in excluded.items():
        if reason in unused and table.contents[name] != "date":
            columns[name] = table.coerce_values(name)
    counts: dict[Hashable, int] = {}
    for name, column in columns.items():
        others = values[[other for other in values if other not in (name, *counts)]]
        if is_repeating_id(column.rename(name), others, table.status):
            counts[name] = column[table.status == RowStatus.MEASURED].nunique()
    return counts
