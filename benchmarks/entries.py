"""Time each documented entry point: the functions, the estimator and the command."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import krogh_helpers as kh

from .jobs import Job
from .timing import KROGH, measure_calls, measure_python
from .workloads import LABEL_COUNT, make_arrays, make_mixed_sheet

type Call = Callable[[], object]

_measure_calls = partial(measure_calls, max_seconds=5)

#: For each entry, its (row_count, column_count) pairs. Here columns are members.
THEORY = {
    "decompose": [(1000, 5), (1_000_000, 50)],
    "ambiguity": [(1_000_000, 50)],
    "holdout_masks": [(1_000_000, 50)],
    "holdout_errors": [(1_000_000, 50)],
    "estimate_error": [(1_000_000, 50)],
    "optimal_weights": [(1000, 5), (1_000_000, 50)],
    "most_ambiguous": [(1_000_000, 50)],
    "linear_combination": [(1_000_000, 50)],
    "bias_variance_diversity": [(1_000_000, 50)],
}
ESTIMATOR = {
    "model.fit": [(20, 8), (100, 8), (1000, 8), (10_000, 8), (100_000, 8), (100, 1000)],
    "model.predict": [(1, 8), (1_000_000, 8)],
    "model.predict_members": [(100_000, 8)],
    "model.predict_interval": [(100_000, 8)],
    "model.predict_table": [(100_000, 8)],
    "model.estimate_error": [(100_000, 8)],
    "model.suggest": [(1_000_000, 8)],
    "model.suggest, goal": [(1_000_000, 8)],
    "active_learning": [(10_000, 8)],
    "informative_batch": [(1000, 8)],
}
SHEETS = {
    "read_sheets, csv": [(100_000, 10)],
    "read_sheets, xlsx": [(10_000, 10)],
    "advise": [(300, 10), (1_000_000, 10)],
    "advise, goal": [(300, 10), (1_000_000, 10)],
    "advise, goal, vary": [(LABEL_COUNT, 10)],
}
_SUGGEST, _VARY = "krogh suggest sheet.csv", "--vary x0 --vary x7"
COMMANDS = {
    "import krogh_helpers": [(0, 0)],
    "krogh --help": [(0, 0)],
    "krogh replicate": [(0, 0)],
    f"{_SUGGEST} --target y --plot next.png": [(300, 10)],
    f"{_SUGGEST} --target y --predictions all.csv": [(100_000, 10)],
    f"{_SUGGEST} --aim y 1": [(100_000, 10)],
    f"{_SUGGEST} --maximize y {_VARY}": [(LABEL_COUNT, 10)],
    f"{_SUGGEST} --maximize y {_VARY} --constraint 'x0 + x7 <= 1'": [(LABEL_COUNT, 10)],
    "krogh suggest sheet.xlsx --minimize y --out next.xlsx": [(10_000, 10)],
}
JOBS = [
    {"entry": entry, "row_count": row_count, "column_count": column_count}
    for entry, shapes in (THEORY | ESTIMATOR | SHEETS | COMMANDS).items()
    for row_count, column_count in shapes
]


def measure_entry(
    data_directory: Path, entry: str, row_count: int, column_count: int
) -> Job:
    """Time one entry point at one size. Preparing its arguments is not timed."""
    if entry in THEORY:
        return _measure_calls(_prepare_theory_call(entry, row_count, column_count))
    if entry in ESTIMATOR:
        return _measure_calls(_prepare_estimator_call(entry, row_count, column_count))
    with TemporaryDirectory() as name:
        if entry in SHEETS:
            return _measure_calls(_prepare_sheet_call(entry, row_count, Path(name)))
        return _measure_command(entry, row_count, Path(name))


def _prepare_theory_call(entry: str, row_count: int, member_count: int) -> Call:
    predictions = np.random.default_rng(0).normal(size=(member_count, row_count))
    targets, errors = np.zeros(row_count), np.array([row.var() for row in predictions])
    mask_arguments = row_count, member_count, row_count // member_count, 0
    arguments = {
        "ambiguity": (predictions,),
        "holdout_masks": mask_arguments,
        "holdout_errors": (predictions, targets, kh.holdout_masks(*mask_arguments)),
        "estimate_error": (errors, predictions),
        "optimal_weights": (errors, predictions),
        "most_ambiguous": (predictions,),
        "bias_variance_diversity": (predictions.reshape(5, -1, row_count), targets),
    }
    return partial(getattr(kh, entry), *arguments.get(entry, (predictions, targets)))


def _prepare_estimator_call(entry: str, row_count: int, column_count: int) -> Call:
    labelled_x, labelled_y = make_arrays(LABEL_COUNT, column_count)
    x, y = make_arrays(row_count, column_count)
    pool = x + 0.01  # so that no row equals a labelled one
    if entry == "informative_batch":
        return partial(kh.informative_batch, pool, labelled_x, np.ones(row_count), 20)

    import krogh_helpers.networks.backend  # noqa: F401  (imports are not timed)

    model = kh.EnsembleRegressor(random_state=0)
    if entry == "model.fit":
        return partial(model.fit, x, y)
    if entry == "active_learning":
        return partial(kh.active_learning, lambda row: np.sin(2 * row[0]), pool, 40)
    model.fit(labelled_x, labelled_y)
    if entry.startswith("model.suggest"):
        return partial(model.suggest, pool, 20, goal="max" if "goal" in entry else None)
    return partial(getattr(model, entry.removeprefix("model.")), pool)


def _write_sheet(sheet: pd.DataFrame, entry: str, directory: Path) -> Path:
    """Write `sheet` in the format that `entry` names, and return its path."""
    if "xlsx" in entry:
        sheet.to_excel(path := directory / "sheet.xlsx", index=False)
    else:
        sheet.to_csv(path := directory / "sheet.csv", index=False)
    return path


def _prepare_sheet_call(entry: str, row_count: int, directory: Path) -> Call:
    sheet = make_mixed_sheet(row_count)
    if entry.startswith("read_sheets"):
        return partial(kh.read_sheets, [_write_sheet(sheet, entry, directory)], "y")
    goal = "max" if "goal" in entry else None
    vary = dict.fromkeys(["x0", "x7"]) if "vary" in entry else None
    advise = partial(kh.advise, sheet, "y", 20, goal=goal, vary=vary)
    return lambda: str(advise())  # the report may be computed lazily


def _measure_command(entry: str, row_count: int, directory: Path) -> Job:
    program, *arguments = shlex.split(entry)
    if row_count:
        _write_sheet(make_mixed_sheet(row_count), entry, directory)
        arguments.append("-n20")
    arguments = [*KROGH, *arguments] if program == "krogh" else ["-c", entry]
    run = measure_python(arguments, directory)
    return {"cold": run["seconds"], "warm": None, "megabytes": run["megabytes"]}
