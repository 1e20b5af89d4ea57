"""From a sheet of experiments to an error estimate and the next ones to run."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._validation import Indices, check_integer
from ..acquisition.goals import check_goals, has_goal
from ..estimator.error import ErrorEstimate
from ..estimator.regressor import EnsembleRegressor
from ..estimator.transform import resolve_bounds
from ..planning.constraints import parse_constraints
from ..planning.planner import make_default_model, plan_batch
from ..planning.ranges import RangeSpec
from .candidates import draw_candidates, exclude_infeasible_candidates, get_typed_cells
from .display import Report, format_html, format_text
from .names import Names, as_list, find_column
from .options import OptionFormatter, format_keyword
from .outcome import Outcome, build_outcome
from .report import build_report
from .results import Results
from .schema.inference import Schema, infer_schema

type Bounds = Sequence[float | None]


@dataclass(frozen=True, repr=False)
class Advice:
    """What `advise` found. Print it, or leave it as the last line of a notebook cell.

    Attributes
    ----------
    picks
        The chosen rows, best first, with their own columns and index; then
        `prediction`, its 90% interval `low` to `high`, and `ambiguity`. With a goal,
        `chance` is the probability of improving on the best result so far. With limits
        on an outcome, `feasibility` is the probability of meeting them.
    predictions
        The same columns, up to `ambiguity`, for all candidates. They are computed when
        first read.
    positions
        The indices of the picks among the candidates.
    inputs, set_aside
        The columns used, and the others with the reason for each.
    outcomes
        An `Outcome` for each target, by name.
    report
        The paragraphs and tables that are printed.
    typed, typed_picks
        The candidates' and the picks' own columns, with numbers as they were typed.
    """

    picks: pd.DataFrame
    positions: Indices
    inputs: list[Hashable]
    set_aside: dict[Hashable, str]
    outcomes: dict[Hashable, Outcome]
    report: Report
    _results: Results = field(repr=False)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        tables = [outcome.predictions for outcome in self.outcomes.values()]
        return self._results.build_table(self._results.candidates, tables)

    @cached_property
    def typed(self) -> pd.DataFrame:
        return get_typed_cells(self._results.schema, self._results.candidates)

    @property
    def typed_picks(self) -> pd.DataFrame:
        rows = self._results.candidates[self.positions]
        return get_typed_cells(self._results.schema, rows)

    @property
    def measured(self) -> pd.Series:
        """The first target's measurements."""
        return self._first_outcome.measured

    @property
    def model(self) -> EnsembleRegressor | None:
        """Its fitted model; None with too few labels, or only equal ones."""
        return self._first_outcome.model

    @property
    def error(self) -> ErrorEstimate | None:
        """That model's estimated error."""
        return self._first_outcome.error

    @property
    def _first_outcome(self) -> Outcome:
        return next(iter(self.outcomes.values()))

    def __repr__(self) -> str:
        return format_text(self.report)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """IPython's front ends wrap paragraphs to their own width."""
        printer.text(format_text(self.report, wrap=False))

    def _repr_html_(self) -> str:
        return format_html(self.report)


def advise(
    table: pd.DataFrame | Sequence[pd.DataFrame],
    target: Names,
    n: int = 8,
    *,
    goal: str | float | Sequence[str | float | None] | None = None,
    vary: Names | Mapping[Hashable, RangeSpec] = None,
    candidates: pd.DataFrame | None = None,
    constraints: str | Iterable[str] | None = None,
    use: Names = (),
    ignore: Names = (),
    categories: Names = (),
    groups: Hashable = None,
    trust: Names = (),
    bounds: Bounds | Mapping[Any, Bounds] | None = None,
    scale: Literal["auto", "linear", "log"] = "auto",
    format_option: OptionFormatter = format_keyword,
) -> Advice:
    """Fit a model to the measured rows of `table`, and choose `n` rows to measure next.

    Rows with an empty target are the candidates, unless `candidates` holds them. A
    target of ``pending`` or ``failed`` marks a row that is neither learned from nor
    suggested, and the picks keep away from it. With a `goal`, they also avoid a region
    in which runs fail. The same table gives the same answer.

    Parameters
    ----------
    table
        One table or a list of them. A row that occurs in two of them counts once.
    target
        The outcome's column, or a list of them.
    goal
        ``"max"``, ``"min"`` or a value to hit; for several targets, a list in which None
        is no goal. Without one, the picks are chosen to improve the model.
    vary
        The columns that you can set, from which candidates are then drawn: a list, for
        their measured ranges or categories, or a dict that gives each None, ``(low, high)``,
        ``(low, high, step)`` or a list of values. Other columns are not inputs, unless
        `use` names them. A row outside a declared range is never the best result.
    constraints
        Linear constraints on the inputs, as ``"a + b + c = 100"``, and limits on a target,
        as ``"cost <= 3.2"``. A name with spaces goes in backticks.
    use, ignore
        Columns to take as inputs, or to leave out, whatever they look like.
    categories
        Inputs to read as categories even if they look like numbers.
    groups
        A column whose equal values mark related rows, which share a hold-out. By
        default they are found from the sheet; False turns that off.
    trust
        Rows to take as typed, by their labels in the report. They are neither winsorized
        nor skipped as summaries, and -999 or -9999 in them is a number.
    bounds, scale
        As in `EnsembleRegressor`. `bounds` may be a dict by target.
    format_option
        Names an option in messages. The command passes one that gives its flags.

    Examples
    --------
    >>> from krogh_helpers.datasets import EXAMPLE_SHEET
    >>> advice = advise(pd.read_csv(EXAMPLE_SHEET), "strength", n=3)
    >>> advice.set_aside, len(advice.picks)
    ({'mix': 'an id'}, 3)
    """
    check_integer("n", n, 1)
    if vary is not None and candidates is not None:
        raise ValueError(
            f"give {format_option('vary')} or {format_option('candidates')}, not both"
        )
    specs = vary if isinstance(vary, Mapping) else dict.fromkeys(as_list(vary))
    if vary is not None and not specs:
        raise ValueError("name at least one column to vary")
    schema = infer_schema(
        table,
        target,
        candidates=candidates,
        vary=list(specs),
        use=use,
        ignore=ignore,
        categories=categories,
        groups=groups,
        trust=trust,
        format_option=format_option,
    )
    targets = schema.declared.targets
    goals = check_goals(goal, len(targets))
    resolve_name = partial(find_column, columns=schema.sheet.cells.columns)
    input_constraints, limits = parse_constraints(constraints, resolve_name, targets)
    target_limits = [limits.get(name) for name in targets]

    bounds_by_target: dict[Hashable, Bounds | None]
    if isinstance(bounds, Mapping):
        bounds_by_target = {find_column(name, targets): bounds[name] for name in bounds}
    else:
        bounds_by_target = dict.fromkeys(targets, bounds)
    for name, declared_bounds in bounds_by_target.items():
        _check_labels(schema, name, declared_bounds)

    if specs:
        specs = {resolve_name(name): spec for name, spec in specs.items()}
        schema, space = draw_candidates(
            schema, specs, input_constraints, goals, target_limits
        )
    else:
        schema, space = exclude_infeasible_candidates(schema, input_constraints), None
    make_template = partial(
        make_default_model, schema.experiments, has_goal(goals), scale=scale
    )

    plan = plan_batch(
        schema.experiments,
        n,
        [make_template(bounds=bounds_by_target.get(name)) for name in targets],
        [[target_goal] for target_goal in goals],
        target_limits,
        space=space,
    )
    outcomes = {
        name: build_outcome(schema, name, target_goal, fit)
        for name, target_goal, fit in zip(targets, goals, plan.fits, strict=True)
    }
    # A candidate at a measured design point is a replicate only if the sheet lists it.
    replicate_count = (
        n - len(plan.batch.picks) if candidates is None and not specs else 0
    )
    rows = np.append(plan.batch.picks, plan.replicates[:replicate_count])
    results = Results(schema, space, limits, plan, outcomes)
    picks = results.build_picks(rows)
    return Advice(
        picks,
        np.searchsorted(results.candidates, rows),
        list(schema.experiments.inputs),
        {name: reason.value for name, reason in schema.excluded.items()},
        outcomes,
        build_report(results, picks, n),
        results,
    )


def _check_labels(schema: Schema, target: Hashable, bounds: Bounds | None) -> None:
    """Raise ValueError with the first row whose label lies outside declared `bounds`."""
    if bounds is None:
        return
    ((low, high),) = resolve_bounds(bounds, np.empty((0, 1)), "linear")
    labels = schema.labels[target]
    if len(rows := np.flatnonzero((labels < low) | (labels > high))):
        raise ValueError(
            f"{target!r} is {labels[rows[0]]:.10g} in row "
            f"{schema.sheet.get_row_labels(rows)[0]}, which lies outside the bounds {low:g} to "
            f"{high:g}; correct it, or widen {schema.declared.format_option('bounds')}"
        )
