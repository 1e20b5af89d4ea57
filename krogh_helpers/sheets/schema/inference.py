"""Infer a sheet's schema: which rows are experiments, and which columns are inputs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..._validation import Indices
from ...planning.experiments import Experiments, RowStatus
from ...tables.cells import CellType, Mask
from ...tables.sentinels import find_sentinel_values
from ...tables.targets import check_holds_numbers
from ..names import Names, as_list, find_column, find_columns
from ..options import OptionFormatter, format_keyword
from .columns import (
    ClassifiedSheet,
    Declarations,
    Exclusions,
    check_inputs,
    collect_values,
    select_inputs,
)
from .diagnostics import Code, Diagnostic, Exclusion, diagnose_inputs
from .merging import Sheet, check_tables, merge_tables
from .overlap import merge_duplicate_rows
from .rows import (
    classify_rows,
    find_filled_cells,
    find_formula_errors,
    find_incomplete_rows,
    find_text_rows,
)
from .summaries import find_summary_rows

_MIN_CONFIRMING_COUNT = 5  # fewer rows without a target may be lost measurements


@dataclass(frozen=True)
class Schema:
    """A sheet with every row and column classified.

    Attributes
    ----------
    experiments
        The parsed inputs and targets, and each row's status, for the planner.
    other_notation_masks
        By input, the rows that are written in another notation than the first table's.
    unconfirmed
        The inputs that nothing shows to be known before an experiment.
    """

    sheet: Sheet
    declared: Declarations
    experiments: Experiments
    excluded: Exclusions
    other_notation_masks: dict[Hashable, Mask]
    unconfirmed: list[Hashable]
    diagnostics: list[Diagnostic]

    @property
    def labels(self) -> pd.DataFrame:
        """A column for each target, which is NaN where a row has no label."""
        return self.experiments.labels

    @property
    def cell_types(self) -> dict[Hashable, CellType]:
        """The content and notation of each input."""
        return dict(self.experiments.cell_types or {})


def infer_schema(
    table: pd.DataFrame | Sequence[pd.DataFrame],
    target: Names,
    *,
    candidates: pd.DataFrame | None = None,
    vary: Names = None,
    use: Names = None,
    ignore: Names = None,
    categories: Names = None,
    groups: Hashable = None,
    trust: Names = None,
    format_option: OptionFormatter = format_keyword,
) -> Schema:
    """Merge, classify and parse the tables. The arguments are those of `advise`."""
    named = [target, *as_list(target), *as_list(vary), *as_list(use)]
    sheet, dropped = merge_tables(check_tables(table), candidates, named)
    names, is_ungrouped = sheet.cells.columns, groups is False
    declared = Declarations(
        targets=find_columns(target, names),
        vary=find_columns(vary, names),
        use=find_columns(use, names),
        ignore=find_columns(ignore, [*names, *dropped]),
        categories=find_columns(categories, names),
        groups=None if groups is None or is_ungrouped else find_column(groups, names),
        format_option=format_option,
    )
    declared.check_names()
    if sheet.cells.empty and not declared.vary:
        raise ValueError("the table has no rows below the header")
    is_trusted = _find_trusted_rows(sheet, trust, format_option)

    classified, labels, diagnostics = _infer_rows(sheet, declared, is_trusted)
    selection = select_inputs(classified, labels)
    parsed, excluded, id_column = selection
    diagnostics += check_inputs(classified, selection)
    values = collect_values(classified, parsed)
    inputs, sentinels = _remove_sentinels(values, is_trusted)
    is_incomplete = find_incomplete_rows(values, classified.status) & ~is_trusted
    diagnostics += _report_rows(Code.INCOMPLETE_ROWS, is_incomplete) + sentinels
    status = classify_rows(sheet, labels)
    status[is_incomplete | (classified.status == RowStatus.SKIPPED)] = RowStatus.SKIPPED
    if sum(not source.is_candidates for source in sheet.sources) > 1:
        keys = _collect_keys(classified, excluded)
        is_duplicate, labels = merge_duplicate_rows(sheet, inputs, keys, labels, status)
        status[is_duplicate] = RowStatus.SKIPPED
        diagnostics += _report_rows(Code.DUPLICATE_ROWS, is_duplicate)
    is_skipped = status == RowStatus.SKIPPED
    classified = replace(
        classified, status=np.where(is_skipped, status, classified.status)
    )
    labels.loc[is_skipped] = np.nan
    status[labels.notna().all(axis=1)] = RowStatus.MEASURED
    is_partial = labels.notna().any(axis=1).to_numpy() & (status != RowStatus.MEASURED)
    diagnostics += _report_rows(Code.PARTIAL_ROWS, is_partial)

    if groups is None and id_column is not None:
        diagnostics.append(Diagnostic(Code.ID_GROUPS, (), [id_column]))
    experiments = Experiments(
        inputs,
        [labels[[name]] for name in labels],
        status,
        cell_types={name: parsed[name].cell_type for name in inputs},
        groups=np.arange(len(status))
        if is_ungrouped
        else _encode_groups(classified, id_column),
        times=_find_times(classified, excluded),
        trusted=is_trusted,
    )
    return Schema(
        sheet,
        declared,
        experiments,
        {n: excluded[n] for n in names if n in excluded} | dropped,
        {name: parsed[name].other_notation_mask for name in inputs},
        _find_unconfirmed_inputs(classified, values),
        [*diagnostics, *diagnose_inputs(experiments, is_trusted)],
    )


def _infer_rows(
    sheet: Sheet, declared: Declarations, is_trusted: Mask
) -> tuple[ClassifiedSheet, pd.DataFrame, list[Diagnostic]]:
    """Classify the rows. Return the result, the labels, and diagnostics."""
    targets = declared.targets
    filled = find_filled_cells(sheet, targets)
    diagnostics = list(find_formula_errors(sheet, filled))
    contents = sheet.infer_contents(filled)
    numeric = [
        name for name in contents if name in targets or contents[name] == "number"
    ]
    is_text = find_text_rows(sheet, filled, numeric) & ~is_trusted
    filled.loc[is_text] = False
    is_summary = find_summary_rows(sheet, filled, numeric, targets) & ~is_trusted
    filled.loc[is_summary] = False
    diagnostics += _report_rows(Code.TEXT_ROWS, is_text)
    diagnostics += _report_rows(Code.SUMMARY_ROWS, is_summary)
    if (is_skipped := is_text | is_summary).any():
        contents = sheet.infer_contents(filled)

    labels, sentinels = _remove_sentinels(
        _parse_labels(sheet, filled, targets), is_trusted
    )
    status = classify_rows(sheet, labels)
    status[labels.notna().any(axis=1)] = RowStatus.MEASURED
    if sheet.sources[-1].is_candidates or declared.vary:
        is_unlisted = (
            (status == RowStatus.CANDIDATE)
            & ~sheet.is_from_candidate_table
            & ~is_skipped
        )
        diagnostics += _report_rows(Code.UNLISTED_ROWS, is_unlisted)
        is_skipped |= is_unlisted | (
            (status == RowStatus.MEASURED) & sheet.is_from_candidate_table
        )
    status[is_skipped] = RowStatus.SKIPPED
    filled.loc[is_skipped] = False
    labels.loc[is_skipped] = np.nan
    contents |= dict.fromkeys(declared.categories, "category")
    contents = {name: contents[name] for name in contents if name not in targets}
    classified = ClassifiedSheet(sheet, filled, status, declared, contents)
    return classified, labels, diagnostics + sentinels


def _report_rows(code: Code, mask: Mask) -> list[Diagnostic]:
    return [Diagnostic(code, np.flatnonzero(mask))] if mask.any() else []


def _find_trusted_rows(
    sheet: Sheet, trust: Names, format_option: OptionFormatter
) -> Mask:
    """Return a mask of the rows that `trust` names as the report does."""
    is_trusted = np.zeros(len(sheet.cells), bool)
    rows = np.flatnonzero(~sheet.is_from_candidate_table)
    row_labels = sheet.get_row_labels(rows if as_list(trust) else []).map(str)
    for label in as_list(trust):
        if str(label) not in row_labels:
            first = f"; the first is {row_labels[0]}" if len(row_labels) else ""
            raise ValueError(f"{format_option('trust', [label])} names no row{first}")
        is_trusted[rows[row_labels == str(label)]] = True
    return is_trusted


def _parse_labels(
    sheet: Sheet, filled: pd.DataFrame, targets: Sequence[Hashable]
) -> pd.DataFrame:
    error_hint = "write one number there, or 'failed' if the experiment gave none"
    labels = {}
    for name in targets:
        mask = filled[name].to_numpy()
        check_holds_numbers(name, sheet.cells[name][mask])
        labels[name] = sheet.parse_column(name, mask, "number", error_hint).values
    return pd.DataFrame(labels)


def _remove_sentinels(
    values: pd.DataFrame, is_trusted: Mask
) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """Return `values` with NaN in place of sentinel values, and a report of them."""
    values, diagnostics = values.copy(deep=False), []
    for name, column in values.select_dtypes("number").items():
        is_sentinel = find_sentinel_values(column) & ~is_trusted
        if is_sentinel.any():
            rows, sentinels = np.flatnonzero(is_sentinel), column[is_sentinel].unique()
            diagnostics.append(Diagnostic(Code.SENTINEL, rows, [name], list(sentinels)))
            values[name] = column.mask(is_sentinel)
    return values, diagnostics


def _collect_keys(table: ClassifiedSheet, excluded: Exclusions) -> pd.DataFrame:
    """Return what tells rows with equal inputs apart: ids, dates and unused inputs.

    An unused column after a target is taken for another outcome.
    """
    order = list(table.filled)
    before_targets = order[: min(map(order.index, table.declared.targets))]
    ids = (Exclusion.ID, Exclusion.REPEATING_ID, Exclusion.GROUPS)
    keys = pd.DataFrame(index=table.filled.index)
    for name, reason in excluded.items():
        is_input = name in before_targets and reason != Exclusion.COMPUTED
        is_note = reason in (Exclusion.FREE_TEXT, Exclusion.UNNAMED)
        if reason in ids or table.is_date(name) or (is_input and not is_note):
            keys[name] = table.coerce_values(name)
    return keys


def _encode_groups(table: ClassifiedSheet, inferred: Hashable) -> Indices | None:
    """Return each row's group. A row whose inferred id is empty is a group of its own."""
    declared = table.declared.groups
    name = inferred if declared is None else declared
    if name is None:
        return None
    is_filled = table.filled[name].to_numpy()
    unnamed = np.flatnonzero(~is_filled & (table.status == RowStatus.MEASURED))
    if declared is not None and len(unnamed):
        row = table.sheet.get_row_labels(unnamed)[0]
        raise ValueError(f"{name!r} names no group in row {row}")
    values = table.sheet.parse_column(name, is_filled, "category").values
    return np.where(is_filled, values.cat.codes, -1 - np.arange(len(values)))


def _find_times(table: ClassifiedSheet, excluded: Exclusions) -> pd.Series | None:
    """Return the first column of dates that is neither an input nor ignored, in seconds."""
    for name, reason in excluded.items():
        if reason != Exclusion.IGNORED and table.is_date(name):
            seconds = table.coerce_values(name)
            if seconds.notna().any():
                return seconds
    return None


def _find_unconfirmed_inputs(
    table: ClassifiedSheet, values: pd.DataFrame
) -> list[Hashable]:
    """Return the undeclared inputs, less those that vary among enough planned rows."""
    planned = values[table.find_planned_rows(list(values))]
    return [
        name
        for name in table.declared.drop_inputs(values)
        if planned[name].count() < _MIN_CONFIRMING_COUNT
        or not (planned[name].dropna() != planned[name].dropna().iloc[0]).any()
    ]
