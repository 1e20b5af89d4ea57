"""The candidates of a sheet: draw them, filter them, and get their cells for output."""

import datetime
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Indices
from ..acquisition.goals import Goal, compute_objective
from ..planning.constraints import (
    TOLERANCE,
    Constraint,
    Limit,
    filter_candidates,
    find_feasible_rows,
)
from ..planning.experiments import Experiments, RowStatus
from ..planning.ranges import Choices, Range, RangeSpec
from ..planning.space import SearchSpace, build_search_space
from ..tables.cells import DATE_TYPES, NUMBER_TYPES, Mask
from ..tables.parsing import ColumnPart, parse_column
from .schema.diagnostics import Code, Diagnostic
from .schema.inference import Schema
from .schema.merging import Sheet, Source

_CODE_PATTERN = r"0\d+|\d{16,}|\d+[eE]\d+"  # text that a float would not preserve
_NON_NUMERIC_TYPES = datetime.time, datetime.timedelta, bool
_BEST_ROW_COUNT = 4  # for each goal
_SAMPLE_SIZE = 1000  # cells; a limit on time


def draw_candidates(
    schema: Schema,
    specs: Mapping[Hashable, RangeSpec],
    constraints: Sequence[Constraint],
    goals: Sequence[Goal],
    limits: Sequence[Limit | None],
) -> tuple[Schema, SearchSpace]:
    """Return `schema` with candidates drawn from `specs`, denser near the best rows."""
    experiments, cell_types = schema.experiments, schema.cell_types
    if dates := [name for name in specs if cell_types[name] in DATE_TYPES]:
        raise ValueError(f"{dates[0]!r} is a date, so it cannot vary")
    tried = schema.experiments.find_rows(
        RowStatus.MEASURED, RowStatus.PENDING, RowStatus.FAILED
    )
    values = _get_values(
        schema, schema.sheet.cells.columns.drop(schema.declared.targets), tried
    )
    held = [name for name in experiments.inputs if name not in specs]
    vary, target = map(schema.declared.format_option, ("vary", "target"))
    error_hint = f"add it to {target} if it is measured, or to {vary} if it is set"
    space = build_search_space(specs, values, constraints, held, error_hint)
    range_masks = {
        f"the range of {name}": _find_values_in_range(
            experiments.inputs[name], spec, space.ranges[name]
        )
        for name, spec in specs.items()
        if spec is not None
    }
    schema = _mark_infeasible_results(schema, constraints, range_masks)
    experiments = schema.experiments
    drawn = space.draw_candidates(
        values.loc[_select_best_rows(experiments, goals, limits)]
    )
    drawn.index = pd.RangeIndex(1, len(drawn) + 1, name="row")

    inputs = {
        name: _append_values(old, drawn[name])
        for name, old in experiments.inputs.items()
    }
    for name, column in inputs.items():
        if column.dtype == "category":
            cell_types[name] = "category"
        elif cell_types[name] in DATE_TYPES:
            drawn[name] = pd.to_datetime(drawn[name], unit="s")
    sheet = Sheet(
        [*schema.sheet.sources, Source(drawn, "new", "new:", is_candidates=True)]
    )

    def pad_array(array: np.ndarray | None, value: int) -> np.ndarray | None:
        return (
            None
            if array is None
            else np.pad(array, (0, len(drawn)), constant_values=value)
        )

    rows, times = sheet.cells.index, experiments.times
    experiments = replace(
        experiments,
        inputs=pd.DataFrame(inputs),
        targets=[labels.reindex(rows) for labels in experiments.targets],
        status=np.append(
            experiments.status, np.full(len(drawn), RowStatus.CANDIDATE, np.int8)
        ),
        cell_types=cell_types,
        groups=pad_array(experiments.groups, 0),
        times=None if times is None else times.reindex(rows),
        trusted=pad_array(experiments.trusted, False),
        log_offsets=space.log_inputs,
    )
    return replace(
        schema, sheet=sheet, experiments=experiments, other_notation_masks={}
    ), space


def exclude_infeasible_candidates(
    schema: Schema, constraints: Sequence[Constraint]
) -> Schema:
    """Return `schema` with the candidates that violate `constraints` skipped."""
    schema = _mark_infeasible_results(schema, constraints, {})
    rows = schema.experiments.find_rows(RowStatus.CANDIDATE)
    if not constraints or not len(rows):
        return schema
    names = dict.fromkeys(name for c in constraints for name in c.coefficients)
    values = _get_values(schema, list(names), rows)
    if empty := [name for name in names if values[name].isna().all()]:
        raise ValueError(
            f"a constraint names {empty[0]!r}, which no candidate has; to limit an outcome, "
            f"add it to {schema.declared.format_option('target')}"
        )
    infeasible = rows[~filter_candidates(values, constraints)]
    status = schema.experiments.status.copy()
    status[infeasible] = RowStatus.SKIPPED
    diagnostic = Diagnostic(Code.INFEASIBLE_ROWS, infeasible, (), constraints)
    return replace(
        schema,
        experiments=replace(schema.experiments, status=status),
        diagnostics=[*schema.diagnostics, diagnostic],
    )


def get_typed_cells(schema: Schema, rows: Indices) -> pd.DataFrame:
    """Return the cells of `rows` as typed. Those in another notation become values."""
    cells = schema.sheet.cells.iloc[rows]
    for name, has_other_notation in schema.other_notation_masks.items():
        if has_other_notation[rows].any():
            values = schema.experiments.inputs[name].iloc[rows]
            if schema.cell_types[name] in DATE_TYPES:
                values = pd.to_datetime(values, unit="s")
            cells[name] = (
                cells[name].astype(object).mask(has_other_notation[rows], values)
            )
    return cells.set_axis(schema.sheet.get_row_labels(rows))


def get_parsed_cells(schema: Schema, rows: Indices) -> pd.DataFrame:
    """Return the cells of `rows`, with floats for the targets and the numeric inputs."""
    cells = schema.sheet.cells.iloc[rows]
    for name, values in schema.experiments.inputs.items():
        is_number = schema.cell_types[name] in NUMBER_TYPES
        if is_number and not _needs_text(schema.sheet, name, values):
            cells[name] = values.iloc[rows]
    for name, labels in schema.labels.items():
        cells[name] = labels.iloc[rows]
    return cells.set_axis(schema.sheet.get_row_labels(rows))


def _select_best_rows(
    experiments: Experiments, goals: Sequence[Goal], limits: Sequence[Limit | None]
) -> list[int]:
    """Return a few of the best incumbents for each goal."""
    labels, rows = experiments.labels.iloc[experiments.find_incumbent_rows(limits)], []
    for (_, values), goal in zip(labels.items(), goals, strict=True):
        if goal is not None:
            objective = compute_objective(values.dropna(), goal)
            rows += objective.nlargest(_BEST_ROW_COUNT).index.tolist()
    return rows


def _mark_infeasible_results(
    schema: Schema, constraints: Sequence[Constraint], range_masks: Mapping[str, Mask]
) -> Schema:
    """Return `schema` with the labelled rows outside `constraints` or a range marked."""
    rows = np.flatnonzero(schema.labels.notna().any(axis=1))
    masks = {text: mask[rows] for text, mask in range_masks.items()}
    for constraint in constraints:
        values = _get_values(schema, list(constraint.coefficients), rows)
        if values.notna().any().all():  # only candidates may have a price, for example
            mask = find_feasible_rows(values, [constraint], is_rounded=True)
            masks[constraint.text] = masks.get(constraint.text, True) & mask
    diagnostics = [
        Diagnostic(Code.INFEASIBLE_RESULTS, rows[~mask], (), [text])
        for text, mask in masks.items()
        if not mask.all()
    ]
    infeasible = [row for diagnostic in diagnostics for row in diagnostic.rows]
    return replace(
        schema,
        experiments=replace(schema.experiments, infeasible=infeasible),
        diagnostics=[*schema.diagnostics, *diagnostics],
    )


def _find_values_in_range(values: pd.Series, spec: Any, declared: Range) -> Mask:
    """Return which `values` are missing, listed, or between the ends, whatever the step."""
    listed = pd.Series(declared.values if isinstance(declared, Choices) else spec[:2])
    listed = _append_values(values, listed)[len(values) :]
    if listed.dtype == "category":
        return (values.isna() | values.isin(listed)).to_numpy()
    nearest = values.clip(listed.min(), listed.max())
    return np.isclose(values, nearest, TOLERANCE, 0, equal_nan=True)


def _get_values(
    schema: Schema, names: Sequence[Hashable], rows: Indices
) -> pd.DataFrame:
    """Return the inputs among `names` as parsed, and the other columns as numbers."""
    inputs, mask = schema.experiments.inputs, schema.sheet.cells.index.isin(rows)
    columns = {
        name: inputs[name].iloc[rows]
        if name in inputs
        else schema.sheet.coerce_numbers(name, mask)
        for name in names
    }
    return pd.DataFrame(columns, rows)


def _append_values(values: pd.Series, drawn: pd.Series) -> pd.Series:
    """Return `values` and then `drawn`, whose categories take the sheet's spelling."""
    is_category = values.dtype == "category"
    if not is_category and drawn.dtype.kind in "if":
        return pd.concat([values, drawn.astype(float)], ignore_index=True)
    parts = [ColumnPart(column.astype(object)) for column in (values, drawn)]
    return parse_column(values.name, parts, "category" if is_category else None).values


def _needs_text(sheet: Sheet, name: Hashable, values: pd.Series) -> bool:
    """Test whether floats would lose a code (007, 1E1, 1.10 beside 1.1), time or boolean."""
    cells = sheet.cells[name][:_SAMPLE_SIZE]
    if cells.dtype.kind != "O":
        return False
    texts = sheet.get_texts(name, np.arange(len(cells))).drop_duplicates()
    decimals = values[texts.index[~texts.str.contains(",")]]
    return bool(
        texts.str.fullmatch(_CODE_PATTERN).any()
        or decimals[decimals % 1 > 0].duplicated().any()
        or any(isinstance(cell, _NON_NUMERIC_TYPES) for cell in cells.tolist())
    )
