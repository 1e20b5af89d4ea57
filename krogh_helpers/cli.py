"""The `krogh` command. Heavy imports wait until a subcommand needs them."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ._validation import check_integer
from .outputs import check_output_paths

_DEFAULT = "default: %(default)s"
_GC_THRESHOLD = 100_000  # new objects between collections


class _Parser(argparse.ArgumentParser):
    """Reads campaign files as editors save them, and reports an error in one line."""

    def convert_arg_line_to_args(self, arg_line: str) -> list[str]:
        argument = arg_line.removeprefix("\ufeff").strip()
        if "\0" in argument:
            self.error("a campaign file must be UTF-8 text")
        if match := re.match(r"(--[a-z]+|-n)\s", argument):
            self.error(
                f"a campaign file has one argument a line, so put what follows "
                f"{match[1]} on the next line, or after an equals sign: {argument!r}"
            )
        return [_prepare_argument(argument)] if argument else []

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


class _CommandParser(_Parser):
    """Accepts tables before and after options, as in `@campaign.txt more.csv`."""

    parse_known_args = _Parser.parse_known_intermixed_args


def _prepare_argument(argument: str) -> str:
    """Expand the ~ in @~/file, and keep argparse from taking -inf for an option."""
    if argument.startswith("@"):
        return f"@{_parse_path(argument[1:])}"
    return f" {argument}" if argument.lower() in ("-inf", "-infinity") else argument


def _parse_path(text: str) -> Path:
    """Expand ~, which no shell does in a campaign file or after an equals sign."""
    return Path(os.path.expanduser(text))


def _run_replicate(args: argparse.Namespace) -> None:
    check_integer("--seed", args.seed, 0)
    if args.runs is not None:
        check_integer("--runs", args.runs, 1)
    args.out.mkdir(parents=True, exist_ok=True)

    from .paper import replicate
    from .report import FILE_NAMES, format_claims, write_report

    check_output_paths([args.out / name for name in FILE_NAMES])
    results = replicate(args.seed, args.runs, progress=True)
    print(format_claims(results.claims()))
    print("", *write_report(results, args.seed, args.out), sep="\n")


def _run_survey(args: argparse.Namespace) -> None:
    check_integer("--setups", args.setups, 1)
    check_integer("--jobs", args.jobs, 1)
    args.out.parent.mkdir(parents=True, exist_ok=True)

    from joblib import parallel_config

    from .paper import run_survey
    from .report import format_survey

    with parallel_config(n_jobs=args.jobs):
        survey = run_survey(args.out, args.setups, progress=True)
    print(format_survey(survey))
    print(f"Every set-up is in {args.out}")


def _run_suggest(args: argparse.Namespace) -> None:
    from .sheets.command import run_suggest

    run_suggest(args)


def _build_parser() -> _Parser:
    parser = _Parser(
        prog="krogh",
        description="Neural network ensembles after Krogh and Vedelsby.",
        fromfile_prefix_chars="@",
    )
    commands = parser.add_subparsers(
        required=True, dest="command", parser_class=_CommandParser
    )
    _add_replicate_command(commands)
    _add_survey_command(commands)
    _add_suggest_command(commands)
    return parser


def _add_replicate_command(commands: argparse._SubParsersAction) -> None:
    summary = "Run the paper's experiments and judge its claims."
    replicate = commands.add_parser("replicate", help=summary, description=summary)
    replicate.set_defaults(run=_run_replicate)
    add = replicate.add_argument
    add("--seed", type=int, default=0, help=_DEFAULT)
    add("--runs", type=int, help="runs of every experiment (default: 40 to 1600)")
    add("--out", type=_parse_path, default="results", metavar="DIR", help=_DEFAULT)


def _add_survey_command(commands: argparse._SubParsersAction) -> None:
    summary = "Judge the claims in many set-ups that the paper leaves open."
    survey = commands.add_parser("survey", help=summary, description=summary)
    survey.set_defaults(run=_run_survey)
    add = survey.add_argument
    add("--setups", type=int, default=128, metavar="N", help=_DEFAULT)
    add("--jobs", type=int, default=1, metavar="N", help=f"processes ({_DEFAULT})")
    add(
        "--out",
        type=_parse_path,
        default="results/survey.jsonl",
        metavar="FILE",
        help=f"resumed if it exists ({_DEFAULT})",
    )


def _add_suggest_command(commands: argparse._SubParsersAction) -> None:
    summary = "Report a model's error on a sheet, and choose the rows to measure next."
    suggest = commands.add_parser(
        "suggest",
        help=summary,
        description=summary,
        epilog="Rows with an empty target are the candidates. A target of 'pending' or "
        "'failed' marks a row that is neither learned from nor suggested. The options that "
        "name an outcome, --vary and --constraint may be repeated. @FILE stands for the "
        "arguments in that campaign file, one on each line.",
    )
    suggest.set_defaults(run=_run_suggest)
    add = suggest.add_argument
    add(
        "tables",
        type=_parse_path,
        nargs="+",
        metavar="TABLE",
        help="CSV, TSV or xlsx files",
    )
    for option, text in (
        ("--target", "an outcome to model"),
        ("--maximize", "an outcome to make as high as possible"),
        ("--minimize", "an outcome to make as low as possible"),
    ):
        add(option, action="append", default=[], metavar="COLUMN", help=text)
    add(
        "--aim",
        action="append",
        nargs=2,
        default=[],
        metavar=("COLUMN", "VALUE"),
        help="an outcome to bring close to a value",
    )
    add(
        "--vary",
        action="append",
        default=[],
        metavar="COLUMN[=LOW:HIGH[:STEP] | =A,B,C]",
        help="an input that you can set; candidates are drawn from its range",
    )
    add(
        "--constraint",
        action="append",
        default=[],
        metavar="EXPRESSION",
        help="a linear constraint on inputs, such as 'a + b = 100', or a limit on an "
        "outcome, such as 'cost <= 3.2'",
    )
    add("-n", type=int, default=8, help=f"rows to choose ({_DEFAULT})")
    add("--candidates", type=_parse_path, metavar="TABLE", help="choose from this file")
    add(
        "--sheet",
        action="append",
        default=[],
        metavar="NAME",
        help="read only this tab of a workbook; may be repeated",
    )
    for option, text in (
        ("--use", "take as inputs, whatever they look like"),
        ("--ignore", "leave out"),
        ("--category", "read as categories, not numbers"),
    ):
        add(option, action="extend", nargs="+", default=[], metavar="COLUMN", help=text)
    add("--groups", metavar="COLUMN", help="equal values mark related rows; or 'none'")
    add(
        "--trust",
        action="extend",
        nargs="+",
        default=[],
        metavar="ROW",
        help="rows to use as typed: never winsorized, or skipped as a summary",
    )
    add(
        "--bounds",
        action="append",
        nargs="+",
        default=[],
        metavar="LIMIT",
        help="LOW HIGH [COLUMN]: the possible values of an outcome; 'none' lifts a limit",
    )
    add(
        "--scale",
        choices=["auto", "linear", "log"],
        default="auto",
        help=f"the scale on which the outcome is learned ({_DEFAULT})",
    )
    for option, text in (
        ("--out", "write the chosen rows (.csv, .tsv or .xlsx)"),
        ("--predictions", "write all candidates, with predictions"),
        ("--plot", "draw the fit, the picks and what matters (.png, .pdf, .svg)"),
    ):
        add(option, type=_parse_path, metavar="FILE", help=text)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = list(map(_prepare_argument, sys.argv[1:] if argv is None else argv))
    args = _build_parser().parse_args(arguments)
    args.campaign_files = [Path(word[1:]) for word in arguments if word.startswith("@")]
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever other projects use
    # Unlike Arrow's own allocator, this one lets NumPy and TensorFlow reuse freed memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if argv is None:  # scanning the libraries' objects for cycles would take 0.4 s
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args.run(args)
    except (ValueError, OSError, ImportError) as error:
        print(f"krogh: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
