"""`krogh suggest`: read the files, call `advise`, and write the outputs."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import pandas as pd

from ..outputs import check_output_paths, write_output
from .advice import Advice, advise
from .display import insert_row_column
from .flags import parse_bounds, parse_goals, parse_ranges
from .io.origin import get_origin
from .io.reading import is_workbook, read_tables, select_table
from .io.writing import infer_dialect, write_sheet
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
        vary=parse_ranges(args.vary, tables) if args.vary else None,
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
    if args.out:
        typed = advice.typed_picks
        print(_write_rows(args.out, advice.picks, typed, tables[0]))
    if args.predictions:
        rows = advice.predictions
        print(_write_rows(args.predictions, rows, advice.typed, tables[0]))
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


def _write_rows(
    path: Path, rows: pd.DataFrame, typed: pd.DataFrame, first_table: pd.DataFrame
) -> str:
    """Write `rows` with their cells as `typed`, in the dialect of `first_table`."""
    table = insert_row_column(rows)
    # A workbook gets the parsed numbers of a text file, whose cells are all strings.
    if not (is_workbook(path) and get_origin(first_table).separator):
        for name, cells in typed.items():
            table[name] = cells.set_axis(table.index)
    dialect = infer_dialect(first_table)
    return write_output(path, partial(write_sheet, table, dialect=dialect))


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
