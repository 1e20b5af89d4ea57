"""Put what `advise` found into words. Nothing is decided here."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ..acquisition.batches import exclude_predicted_violations
from ..acquisition.expected_improvement import Prospects
from ..acquisition.goals import compute_objective, find_pareto_front
from ..estimator.error import format_number
from ..planning.experiments import RowStatus
from ..planning.fitting import MIN_LABEL_COUNT, TargetFit
from ..tables.encoder import hash_design_points
from .candidates import get_parsed_cells
from .display import (
    MAX_LISTED_COUNT,
    Report,
    abbreviate_values,
    format_cell,
    format_rows,
    is_too_wide,
    join_values,
)
from .io.origin import get_origin
from .options import OptionFormatter
from .outcome import Outcome
from .results import Results
from .schema.diagnostics import Code, Diagnostic
from .schema.inference import Schema

_TEMPLATES = {
    Code.TEXT_ROWS: "Skipped as units or remarks: {rows}.",
    Code.SUMMARY_ROWS: "Skipped as a summary of other rows: {rows}. {trust} keeps a row.",
    Code.INCOMPLETE_ROWS: "Skipped, since most inputs are empty: {rows}.",
    Code.UNLISTED_ROWS: "Skipped, with no result and not among the candidates: {rows}.",
    Code.INFEASIBLE_ROWS: "Constraints: {values}. Candidates that violate them: {count}.",
    Code.INFEASIBLE_RESULTS: "Not within {values}, so used for training but never the "
    "best so far: {rows}.",
    Code.DUPLICATE_ROWS: "Skipped as copies of rows in another table: {rows}.",
    Code.PARTIAL_ROWS: "Pending or failed for some targets, and measured for the others: "
    "{rows}.",
    Code.FORMULA_ERROR: "{columns} has {values} in {rows}, which counts as empty.",
    Code.SENTINEL: "{columns} has the sentinel value {values} in {rows}, which counts as "
    "empty. {trust} keeps it as a number.",
    Code.INPUT_OUTLIER: "{columns} is {values} in {rows}, far from its other values. "
    "It is used as typed, so check it.",
    Code.UNSEEN_CATEGORIES: "Never measured, so their predictions are guesses: "
    "{columns} {values}.",
    Code.ABSENT_COLUMN: "{values} has no column {columns}, so it counts as empty there.",
    Code.ID_GROUPS: "Rows with the same {columns} are held out together, so the error is "
    "that for a new {columns}. {ungroup} turns this off.",
}
_MAX_INPUT_COUNT = 20  # listed for the best row
_EXTREME_COUNT = 3  # rows shown with the highest predictions, and with the lowest
_RANKED_COUNT, _MIN_IMPORTANCE = 6, 1.02
_MIN_PROBABILITY, _MIN_GAIN = 0.25, 0.02  # of a batch; below either, little is left
_MIN_OUTSIDE_SHARE = 0.25  # of the candidates, for an input to be named as extrapolated


def build_report(results: Results, picks: pd.DataFrame, n: int) -> Report:
    """Return the paragraphs and tables of the report on a request for `n` picks."""
    schema, fits = results.schema, results.plan.fits
    report: Report = [
        *_describe_schema(schema, bool(results.goals)),
        *_describe_space(results),
    ]
    for (name, outcome), fit in zip(results.outcomes.items(), fits, strict=True):
        prefix = f"{name}. " if len(fits) > 1 else ""
        if fit:
            report += _describe_fit(schema, outcome, fit)
            report += [prefix + text for text in _describe_error(schema, outcome, fit)]
        elif any(fits) or picks.empty:
            note = " Its limit cannot steer the picks yet." * (name in results.limits)
            report.append(prefix + _describe_missing_model(outcome) + note)
    report += _describe_best_results(results)
    report += _describe_picks(results, picks, n)
    if not results.limits:  # one target's extremes may violate another's limit
        report += _describe_extremes(results)
    return report


def _describe_schema(schema: Schema, has_goal: bool) -> Iterator[str]:
    counts = np.bincount(schema.experiments.status, minlength=len(RowStatus))
    words = {status: status.name.lower() for status in RowStatus}
    words[RowStatus.CANDIDATE] += "s" * bool(counts[RowStatus.CANDIDATE] != 1)
    rows = [
        f"{counts[status]} {words[status]}" for status in RowStatus if counts[status]
    ]
    yield f"Target: {join_values(schema.declared.targets)}. Rows: {join_values(rows)}."
    inputs = [
        f"{name} (categories)" if cell_type == "category" else name
        for name, cell_type in schema.cell_types.items()
    ]
    yield f"Inputs: {join_values(inputs)}."
    by_reason = defaultdict(list)
    for name, reason in schema.excluded.items():
        by_reason[reason.value].append(name)
    excluded = [
        f"{join_values(names)} ({reason})" for reason, names in by_reason.items()
    ]
    yield f"Set aside: {'; '.join(excluded) or 'nothing'}."

    sheet = schema.sheet
    tables = [source.name for source in sheet.sources if not source.is_candidates]
    if len(tables) > 1:
        measured = sheet.source_indices[
            schema.experiments.find_rows(RowStatus.MEASURED)
        ]
        counted = [
            f"{name} ({np.sum(measured == i)} measured)"
            for i, name in enumerate(tables)
        ]
        yield f"Tables: {join_values(counted)}."
    for source in sheet.sources:
        yield from get_origin(source.cells).notes
    for diagnostic in schema.diagnostics:
        if has_goal or diagnostic.code != Code.INFEASIBLE_RESULTS:
            yield _format_diagnostic(diagnostic, schema)


def _format_diagnostic(diagnostic: Diagnostic, schema: Schema) -> str:
    code, rows, columns, values = diagnostic
    row_labels = schema.sheet.get_row_labels(rows[:MAX_LISTED_COUNT]).tolist()
    is_from_candidate_table = (
        len(rows) > 0 and schema.sheet.is_from_candidate_table[rows].all()
    )
    format_option = schema.declared.format_option
    return _TEMPLATES[code].format(
        rows=format_rows([*row_labels, *rows[len(row_labels) :]])
        + " of the candidates" * bool(is_from_candidate_table),
        count=len(rows),
        columns=join_values(columns),
        values=abbreviate_values(values),
        trust=format_option("trust", row_labels[:1]),
        ungroup=format_option("groups", False),
    )


def _describe_space(results: Results) -> Iterator[str]:
    if (space := results.space) is None:
        return
    declared = results.schema.declared
    ranges = [f"{name} {space.ranges[name].describe()}" for name in declared.vary]
    yield f"Candidates are drawn from: {'; '.join(ranges)}."
    if held := [
        name for name in results.schema.cell_types if name not in declared.vary
    ]:
        yield f"Held at their last measured values: {join_values(held)}."
    if given := dict.fromkeys(
        c.text for c in space.constraints if c not in space.mixtures
    ):
        yield f"Constraints: {join_values(given, '; ')}."
    for mixture in space.mixtures:
        yield f"Every measured row has {mixture}, so the picks keep that total."


def _describe_missing_model(outcome: Outcome) -> str:
    count = len(outcome.measured)
    if count < MIN_LABEL_COUNT:
        return f"A model needs {MIN_LABEL_COUNT} measured rows, and there are {count}."
    return (
        f"All {count} measurements are equal, so a model could not estimate its error."
    )


def _describe_fit(schema: Schema, outcome: Outcome, fit: TargetFit) -> Iterator[str]:
    """Describe outliers, groups, drift, scale, bounds and distant candidates."""
    name, model = outcome.measured.name, fit.model
    format_option = schema.declared.format_option
    if len(model.doubted_):
        yield _describe_outliers(outcome, fit, format_option)
    if fit.group_columns:
        yield (
            f"Rows with nearly the same {join_values(fit.group_columns)} are held out "
            "together, so the error is that for new design points. "
            f"{format_option('groups', False)} turns this off."
        )
    if fit.drift and (times := schema.experiments.times) is not None:
        change = fit.drift.slope * (fit.drift.last - fit.drift.first)
        first, last = pd.to_datetime([fit.drift.first, fit.drift.last], unit="s").date
        yield (
            f"{name} drifts: it {'rose' if change > 0 else 'fell'} by about "
            f"{format_number(abs(change))} from {first} to {last}, whatever the inputs. So "
            f"{times.name} is an input too, and predictions are for {last}. "
            f"{format_option('ignore', [times.name])} turns this off."
        )
    reached_bounds = [end for end in model.bounds_ if (outcome.measured == end).any()]
    if model.scale == "auto" and model.scale_ == "log":
        yield (
            f"{name} spans decades and is modelled on a logarithmic scale, which the "
            f"hold-outs favour; {format_option('scale', 'linear')} turns this off."
        )
    if model.bounds is None and reached_bounds:
        yield (
            f"{name} saturates at {join_values(reached_bounds, ' and ')}, so predictions "
            f"go no further; {format_option('bounds', (None, None))} lifts that."
        )
    if fit.distance_error:
        yield _describe_extrapolation(schema, outcome)


def _describe_outliers(
    outcome: Outcome, fit: TargetFit, format_option: OptionFormatter
) -> str:
    measured, doubted = outcome.measured, fit.model.doubted_
    sentences = [
        f"{measured.name} is {measured.iloc[i]:.10g} in row {measured.index[i]}, where the "
        f"other rows predict {format_number(fit.model.holdout_predictions_[i])}; if that "
        f"is real, confirm it with {format_option('trust', measured.index[[i]].tolist())}."
        for i in doubted[:MAX_LISTED_COUNT]
    ]
    if others := list(measured.index[doubted[MAX_LISTED_COUNT:]]):
        sentences.append(f"Further outliers: {format_rows(others)}.")
    return (
        f"{' '.join(sentences)} An outlier is kept, but winsorized (moved toward its "
        "prediction) for training. Correct it if it is a typing error."
    )


def _describe_extrapolation(schema: Schema, outcome: Outcome) -> str:
    measured = outcome.inputs.select_dtypes("number")
    pool = schema.experiments.inputs[measured.columns].iloc[
        schema.experiments.find_rows(RowStatus.CANDIDATE)
    ]
    outside_shares = (pool.lt(measured.min()) | pool.gt(measured.max())).mean()
    text = (
        f"Warning: the candidates lie too far from the measured rows to estimate the error "
        f"of {outcome.measured.name} on them, and their intervals may be too narrow."
    )
    if names := list(outside_shares.index[outside_shares > _MIN_OUTSIDE_SHARE]):
        text += (
            f" Many lie outside the measured range of {join_values(names)}; if one is no "
            f"real input, leave it out with {schema.declared.format_option('ignore')}."
        )
    return text


def _describe_error(schema: Schema, outcome: Outcome, fit: TargetFit) -> Iterator[str]:
    has_pool = (
        RowStatus.CANDIDATE in schema.experiments.status and not fit.distance_error
    )
    scope = "the candidates" if has_pool else "rows like the measured ones"
    ranking = outcome.importance
    leading = None if ranking is None else ranking[ranking >= _MIN_IMPORTANCE]
    names = outcome.inputs.columns if leading is None else leading.index
    if unconfirmed := [name for name in names if name in schema.unconfirmed]:
        use, ignore = map(schema.declared.format_option, ("use", "ignore"))
        text = (
            f"Estimated error on {scope}, provided that {abbreviate_values(unconfirmed)} "
            f"{'is' if len(unconfirmed) == 1 else 'are'} known before an experiment: "
            f"{fit.error}. Confirm an input with {use}, or exclude an outcome with {ignore}"
        )
    else:
        text = f"Estimated error on {scope}: {fit.error}"
    baseline = format_number(outcome.measured.std())
    text += f". Always predicting the mean would give about {baseline}."
    if not fit.beats_mean:
        text += " On the held-out rows, the model is no better than the mean."
    if fit.inlier_error:
        rows = format_rows(list(outcome.measured.index[fit.model.doubted_]))
        text += (
            f" These figures take {rows} as typed. If that is a typing error, expect "
            f"{fit.inlier_error}, against {format_number(outcome.sound().std())} for the mean."
        )
    yield text + _describe_replicates(outcome)

    if leading is not None:
        ranked = [
            f"{name} {format_number(factor)}"
            for name, factor in leading.head(_RANKED_COUNT).items()
        ]
        yield (
            "Importance, as the factor on the held-out RMSE when an input is shuffled: "
            f"{join_values(ranked) or 'no input matters yet'}."
        )


def _describe_replicates(outcome: Outcome) -> str:
    """Give the pooled standard deviation among rows with equal inputs, if there are any."""
    design_points = hash_design_points(outcome.inputs).to_numpy()
    labels = outcome.measured.reset_index(drop=True)
    residuals = labels - labels.groupby(design_points).transform("mean")
    repeat_count = len(labels) - len(set(design_points))
    if repeat_count < 2:
        return ""
    scatter = np.sqrt(np.square(residuals).sum() / repeat_count)
    return (
        f" Replicates scatter with a standard deviation of {format_number(scatter)} "
        f"({repeat_count} repeats), which is about the least RMSE that a model can reach."
    )


def _describe_best_results(results: Results) -> Iterator[str]:
    schema, labels = results.schema, results.incumbent_labels
    if results.limits:
        limits = [_format_limit(name, *limit) for name, limit in results.limits.items()]
        yield (
            f"Limits: {join_values(limits)}. "
            f"Measured rows that meet every constraint: {len(labels)}."
        )
    is_constrained = results.limits or len(schema.experiments.infeasible)
    scope = " within the constraints" if is_constrained else ""
    for name, row in results.find_best_rows().items():
        cells = get_parsed_cells(schema, np.array([row])).iloc[0]
        inputs = [
            f"{column} {format_cell(cells[column])}"
            for column, values in schema.experiments.inputs.items()
            if pd.notna(values[row])
        ]
        yield (
            f"Best so far{scope}: {name} {labels[name][row]:.10g} in row {cells.name}, "
            f"with {abbreviate_values(inputs, _MAX_INPUT_COUNT)}."
        )
    if len(results.goals) > 1 and len(labels):
        objectives = [
            compute_objective(labels[n], goal) for n, goal in results.goals.items()
        ]
        front = labels.index[find_pareto_front(np.array(objectives))]
        yield (
            "The Pareto front, of rows that no other beats in every goal: "
            f"{join_values(schema.sheet.get_row_labels(front.to_numpy()))}."
        )


def _format_limit(name: Hashable, low: float, high: float) -> str:
    if np.isinf(high):
        return f"{name} >= {low:.10g}"
    return f"{low:.10g} <= " * bool(np.isfinite(low)) + f"{name} <= {high:.10g}"


def _describe_picks(results: Results, picks: pd.DataFrame, n: int) -> Report:
    plan, schema = results.plan, results.schema
    if picks.empty:
        text = (
            "There are no new candidates. Add rows with the inputs filled in and the target "
            "empty, give a second table that holds such rows, or name the columns that you "
            f"can set with {schema.declared.format_option('vary')}."
        )
        if RowStatus.PENDING in schema.experiments.status:
            text += " Rows marked pending are never suggested; to offer one, empty its target."
        return [text]
    heading = _describe_strategy(results)
    if count := plan.batch.exploratory_count:
        subject = "pick explores" if count == 1 else f"{count} picks explore"
        heading += (
            f" The last {subject}, since no other distinguishable design point is expected "
            "to add an improvement."
        )
    if count := len(picks) - len(plan.batch.picks):
        subject = (
            "pick is a replicate" if count == 1 else f"{count} picks are replicates"
        )
        heading += f" The last {subject}: no new design point is left."
    report: Report = [heading, *_select_columns(results, picks)]
    if len(picks) < n:
        report.append(f"That is fewer than {n}: no other candidate is left.")
    if plan.prospects:
        report.append(_describe_prospects(results, plan.prospects))
    return report


def _describe_prospects(results: Results, prospects: Prospects) -> str:
    percent = min(round(100 * prospects.batch_probability), 99)
    best_rows = results.find_best_rows()
    text = f"The chance that at least one of them beats the best so far is {percent}%."
    if not best_rows:
        text = "No result meets every constraint yet."
        if np.isfinite(prospects.feasibility).all():
            text += f" The chance that at least one of these does is {percent}%."
    fits = dict(zip(results.outcomes, results.plan.fits, strict=True))
    if any(
        (fit := fits[name]) and row in fit.labelled[fit.model.doubted_]
        for name, row in best_rows.items()
    ):
        return f"{text} That result is an outlier, and the picks follow it up: check it first."
    if prospects.feasibility.max() < _MIN_PROBABILITY:
        subject = "pick" if best_rows else "candidate"
        requirement = "meet the limits" if results.limits else "succeed"
        return f"{text} No {subject} is likely to {requirement}, as far as the model knows."
    if (
        prospects.batch_probability < _MIN_PROBABILITY
        or prospects.expected_gain < _MIN_GAIN
    ):
        text += (
            " Little is left to gain among these candidates, as far as the model knows."
        )
    return text


def _describe_strategy(results: Results) -> str:
    if not any(results.plan.fits):
        outcome = next(iter(results.outcomes.values()))
        return (
            f"{_describe_missing_model(outcome)} These are spread out, to start with."
        )
    if not results.plan.prospects:
        text = "They are chosen to improve the model, not to find the best outcome"
        if not results.goals:
            option = results.schema.declared.format_option("goal")
            text += f"; for that, give a goal with {option}"
    elif len(results.goals) > 1:
        text = (
            "Together they promise the largest gain in the Pareto front, and chance is each "
            "one's probability of joining it: that no measured row is as good in every goal"
        )
    else:
        text = (
            "Together they promise the most improvement on the best so far, and chance is "
            "each one's probability of beating it"
        )
    if results.plan.prospects and results.limits:
        text += (
            ", within the limits; feasibility is its probability of meeting the limits"
        )
    if results.plan.prospects and RowStatus.FAILED in results.schema.experiments.status:
        text += ". A run may fail, and chance allows for that"
    return (
        f"Measure these next. {text}. Each prediction has a 90% interval, low to high."
    )


def _describe_extremes(results: Results) -> Iterator[str | pd.DataFrame]:
    """Show the best predictions among the candidates that are not expected to fail."""
    plan = results.plan
    rows = np.sort(np.append(plan.batch.picks, plan.replicates))
    has_failures = plan.problem and plan.problem.has_limits
    if plan.batch.shortlist is not None and (len(plan.fits) == 1 or has_failures):
        rows = plan.batch.shortlist  # the search has predicted the whole pool already
    if plan.problem:
        rows = exclude_predicted_violations(plan.problem, rows, 1)
    for (name, outcome), fit in zip(results.outcomes.items(), plan.fits, strict=True):
        if fit is None or not len(rows):
            continue
        if outcome.goal is not None:
            views = {"Best prediction": (outcome.goal, 1)}
        elif len(rows) <= 2 * _EXTREME_COUNT:
            views = {"Predictions, from the highest": ("max", len(rows))}
        else:
            views = {
                "Highest predictions": ("max", _EXTREME_COUNT),
                "Lowest predictions": ("min", _EXTREME_COUNT),
            }
        for heading, (goal, count) in views.items():
            yield f"{heading} of {name}:" if len(plan.fits) > 1 else f"{heading}:"
            yield from _select_columns(
                results, results.build_table(fit.find_top_rows(rows, goal, count))
            )


def _select_columns(results: Results, table: pd.DataFrame) -> list[pd.DataFrame]:
    """Drop empty columns, and the ambiguities of several targets. Split a wide table."""
    is_sheet_column = table.columns.isin(results.schema.sheet.cells.columns)
    is_ambiguity = [str(name).rstrip("_").endswith(" ambiguity") for name in table]
    is_shown = (table.notna() & table.ne("")).any().to_numpy() & (
        is_sheet_column | ~np.array(is_ambiguity)
    )
    table, is_sheet_column = table.loc[:, is_shown], is_sheet_column[is_shown]
    if is_sheet_column.all() or not is_too_wide(table):
        return [table]
    return [table.loc[:, is_sheet_column], table.loc[:, ~is_sheet_column]]
