"""`krogh suggest`: read the files, call `advise`, and write the outputs."""

from argparse import Namespace
from collections.abc import Hashable
from functools import partial
from pathlib import Path

import pandas as pd

from ..outputs import check_output_paths, write_output
from .advice import Advice, advise
from .display import insert_row_column, join_values
from .flags import parse_bounds, parse_goals, parse_ranges
from .io.origin import get_origin
from .io.reading import is_workbook, read_tables, select_table
from .io.writing import infer_dialect, write_sheet
from .names import normalize_name
from .options import format_flag

_TABLE_EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx")
# Without a date, the same figure gives the same bytes, and so needs no backup.
_FIGURE_METADATA: dict[str, dict[str, None]] = {
    ".png": {},
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
}


def run_suggest(args: Namespace) -> None:
    """Print the advice for `args.tables`, and write the requested files."""
    _check_paths(args)
    targets, goals = parse_goals(args)
    bounds = parse_bounds(args.bounds, targets)
    tables = read_tables(args.tables, targets, args.sheet)
    candidates = None
    if args.candidates:
        candidates = select_table(read_tables(args.candidates, tables[0]), tables[0])
    is_ungrouped = args.groups is not None and args.groups.lower() == "none"
    advice = advise(
        tables,
        targets,
        args.n,
        goal=goals,
        vary=parse_ranges(args.vary, tables, args.category) if args.vary else None,
        candidates=candidates,
        constraints=args.constraint,
        use=args.use,
        ignore=args.ignore,
        categories=args.category,
        groups=False if is_ungrouped else args.groups,
        trust=args.trust,
        bounds=bounds,
        scale=args.scale,
        format_option=format_flag,
    )
    print(f"{advice}\n" if args.out or args.predictions or args.plot else advice)
    if args.out or args.predictions:
        _write_tables(
            args, advice, tables + ([] if candidates is None else [candidates])
        )
    if args.plot:
        print(_write_figure(args.plot, advice))


def _check_paths(args: Namespace) -> None:
    for path, extensions in (
        (args.out, _TABLE_EXTENSIONS),
        (args.predictions, _TABLE_EXTENSIONS),
        (args.plot, _FIGURE_METADATA),
    ):
        if path and path.suffix.lower() not in ("", *extensions):
            raise ValueError(f"cannot write {path}: end it in {', '.join(extensions)}")
    output_paths = filter(None, [args.out, args.predictions, args.plot])
    input_paths = filter(None, [*args.tables, args.candidates, *args.campaign_files])
    check_output_paths(list(output_paths), list(input_paths))
    if args.candidates and any(map(args.candidates.samefile, args.tables)):
        raise ValueError(
            "--candidates must be another file; rows with an empty target, and a "
            "workbook's tab of candidates, are found without it"
        )


def _write_tables(args: Namespace, advice: Advice, tables: list[pd.DataFrame]) -> None:
    """Write the picks and the predictions, in the dialect of the input `tables`."""
    dialect, hidden_columns = (
        infer_dialect(tables),
        _find_hidden_columns(advice, tables),
    )
    if hidden_columns:
        print(f"Hidden and no input, so not written: {join_values(hidden_columns)}.")

    def write_rows(path: Path, rows: pd.DataFrame, typed: pd.DataFrame) -> None:
        table = insert_row_column(rows)
        # A workbook gets the parsed numbers of a text file, whose cells are all strings.
        if not (is_workbook(path) and get_origin(tables[0]).separator):
            for name, cells in typed.items():
                table[name] = cells.set_axis(table.index)
        table = table.drop(columns=hidden_columns)
        print(write_output(path, partial(write_sheet, table, dialect=dialect)))

    if args.out:
        write_rows(args.out, advice.picks, advice.typed_picks)
    if args.predictions:
        write_rows(args.predictions, advice.predictions, advice.typed)


def _find_hidden_columns(advice: Advice, tables: list[pd.DataFrame]) -> list[Hashable]:
    """Return the columns that a workbook hides, other than inputs and targets."""
    keys = {normalize_name(n) for t in tables for n in get_origin(t).hidden_columns}
    unused = advice.typed_picks.columns.drop([*advice.inputs, *advice.outcomes])
    return [name for name in unused if normalize_name(name) in keys]


def _write_figure(path: Path, advice: Advice) -> str:
    if all(outcome.model is None for outcome in advice.outcomes.values()):
        return f"{path} was not written, since there is no model yet."

    from matplotlib import rc_context

    from ..plots import advice_figure

    extension = path.suffix.lower() or ".png"
    save = partial(
        advice_figure(advice).savefig,
        dpi=150,
        format=extension[1:],
        metadata=_FIGURE_METADATA[extension],
    )
    with rc_context({"svg.hashsalt": "krogh"}):  # otherwise element ids are random
        return write_output(path, save)
