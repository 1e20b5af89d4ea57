"""Time the calls that a user would look up: the estimator and the command."""

import shlex
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import krogh_helpers as kh

from .jobs import Job
from .timing import KROGH, measure_calls, measure_python
from .workloads import LABEL_COUNT, make_arrays, make_mixed_sheet

INPUT_COUNT = 8
#: The row counts at which each entry is timed.
ESTIMATOR = {
    "model.fit": [100, 1000, 10_000],
    "model.predict": [1, 100_000],
    "model.suggest": [100_000],
}
COMMANDS = {
    "krogh suggest sheet.csv --target y": [300, 1_000_000],
    "krogh suggest sheet.csv --maximize y": [300, 1_000_000],
    "krogh suggest sheet.csv --maximize y --vary x0 --vary x7": [LABEL_COUNT],
    "krogh replicate": [0],
}
JOBS = [
    {"entry": entry, "row_count": row_count}
    for entry, row_counts in (ESTIMATOR | COMMANDS).items()
    for row_count in row_counts
]


def measure_entry(data_directory: Path, entry: str, row_count: int) -> Job:
    """Time one entry point at one size. Preparing its arguments is not timed."""
    measure = _measure_method if entry in ESTIMATOR else _measure_command
    return measure(entry, row_count)


def _measure_method(entry: str, row_count: int) -> Job:
    import krogh_helpers.networks.backend  # noqa: F401  (imports are not timed)

    x, y = make_arrays(row_count, INPUT_COUNT)
    pool = x + 0.01  # so that no row equals a labelled one
    model = kh.EnsembleRegressor(random_state=0)
    if entry != "model.fit":
        model.fit(*make_arrays(LABEL_COUNT, INPUT_COUNT))
    calls = {
        "model.fit": partial(model.fit, x, y),
        "model.predict": partial(model.predict, pool),
        "model.suggest": partial(model.suggest, pool, 20),
    }
    return measure_calls(calls[entry], max_seconds=5)


def _measure_command(entry: str, row_count: int) -> Job:
    arguments = [*KROGH, *shlex.split(entry)[1:]]
    with TemporaryDirectory() as name:
        if row_count:
            make_mixed_sheet(row_count).to_csv(Path(name, "sheet.csv"), index=False)
            arguments.append("-n20")
        run = measure_python(arguments, Path(name))
    return {"cold": run["seconds"], "warm": None, "megabytes": run["megabytes"]}
