"""Evaluate the claims in many set-ups, and store the results as JSON lines."""

import json
import math
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from .._validation import check_integer
from ..theory.statistics import Interval
from .claims import share_interval
from .settings import HOLDOUT
from .setups import SetUp, draw_setups
from .trial import Runs, Trial, figure_2_runs, figure_3_runs, is_plausible, run_trial

#: One line of the file: field names and their JSON values.
type Record = dict[str, Any]

SETUPS = 128  # a power of two, at which a Sobol sequence is balanced
#: A few runs decide whether a set-up is plausible. If it is, the claims are
#: evaluated on more runs with another seed, which avoids selection bias.
SCREENING = Runs(holdout=16, active=4)
EVALUATION = Runs(holdout=96, active=12)

STORED = Path(__file__).with_name("survey.jsonl")

#: The claims that a set-up can change.
SURVEYED = ("C3", "C4", "C5", "C7", "C8", "C9", "C11")


def compute_survey_record(number: int, setup: SetUp) -> Record:
    """Run one set-up. `number` seeds the runs, so set-ups are independent."""
    screening = figure_2_runs(setup, SCREENING.holdout, seed=(number, 10))
    plausible = is_plausible(screening)
    if plausible:
        trial = run_trial(setup, EVALUATION, seed=(number, 11))
    else:
        active = figure_3_runs(setup, SCREENING.active, seed=(number, 10))
        trial = Trial(screening, active)
    return as_record(number, setup, plausible, trial)


def as_record(number: int, setup: SetUp, plausible: bool, trial: Trial) -> Record:
    """Flatten a trial to the values that `read_survey` describes."""
    held_out = trial.sweep.loc[HOLDOUT]
    kept = held_out[held_out.kept]
    active, passive = trial.active.errors[:, :, -10:].mean(axis=(1, 2))
    measures = {
        "error": kept.uniform.mean(),
        "kept": held_out.kept.mean(),
        "one_stalled": (kept.converged == 4).mean(),
        "none_converged": (held_out.converged == 0).mean(),
        "diverged": trial.sweep.diverged.mean(),
        "active_error": active,
        "passive_error": passive,
    }
    result = {"number": number, **asdict(setup), "plausible": plausible}
    result |= {name: _round_value(value) for name, value in measures.items()}
    for claim in trial.claims():
        value, low, high = map(_round_value, claim.ours)
        entries: Record = {"": value, "_low": low, "_high": high}
        entries |= {"_holds": claim.holds, "_verdict": claim.verdict}
        result |= {claim.id + suffix: item for suffix, item in entries.items()}
    return result


def _round_value(value: float) -> float | None:
    """Round to five significant digits. NaN, which JSON lacks, becomes None."""
    return float(f"{value:.5g}") if math.isfinite(value) else None


def run_survey(
    path: str | Path, count: int = SETUPS, *, progress: bool = False
) -> pd.DataFrame:
    """Add to `path` whichever of the first `count` set-ups it lacks, and read it.

    Each set-up is a joblib job, so `joblib.parallel_config` can spread them over
    processes or a cluster. A line is written as soon as its job ends.
    """
    path, setups = Path(path), dict(enumerate(draw_setups(count)))
    for record in _restore_records(path):
        setup = setups.pop(record["number"], None)
        if setup and setup != setup_of(record):
            raise ValueError(
                f"set-up {record['number']} in {path} is not from this survey's "
                "ranges; write to another file"
            )
    # Set-ups with equal keys share compiled code, so they run consecutively.
    order = sorted(setups, key=lambda number: _get_compilation_key(setups[number]))
    jobs = (delayed(compute_survey_record)(number, setups[number]) for number in order)
    records = Parallel(return_as="generator_unordered")(jobs)
    with path.open("a", encoding="utf-8") as file:
        for record in tqdm(records, "Set-ups", len(order), disable=not progress):
            print(json.dumps(record), file=file, flush=True)
    return read_survey(path)


def _get_compilation_key(setup: SetUp) -> tuple[str, str, float]:
    return setup.step, setup.output, setup.momentum


def _restore_records(path: Path) -> list[Record]:
    """Read the records, and remove a truncated last line from the file."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    *lines, partial_line = text.split("\n")
    records = [_parse_record(line, path) for line in lines]
    if partial_line:
        if not '{"number":'.startswith(partial_line[:10]):
            raise ValueError(f"{path} is not a survey's file")
        path.write_text(text.removesuffix(partial_line), encoding="utf-8")
    return records


def _parse_record(line: str, path: Path) -> Record:
    try:
        record = json.loads(line)
        check_integer("number", record["number"], 0)
        setup_of(record)
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{path} is not a survey's file") from None
    return record


def setup_of(record: Record | pd.Series) -> SetUp:
    """Return the `SetUp` whose fields a row of the survey holds."""
    values = record.to_dict() if isinstance(record, pd.Series) else record
    return SetUp(**{field.name: values[field.name] for field in fields(SetUp)})


def read_survey(path: str | Path = STORED) -> pd.DataFrame:
    """Read a survey's results, by default those that ship with the package.

    A row holds the fields of `SetUp`, whether it is `plausible`, and for each claim
    such as C5 the columns `C5`, `C5_low`, `C5_high`, `C5_verdict` and `C5_holds`.
    At K = 40, `kept` is the share of runs that pass the filter, `error` their error,
    `one_stalled` the share of them with a member that did not converge, and
    `none_converged` the share of all runs with no member that did. `diverged` is the
    mean number of such members in a run. `active_error` and `passive_error` are
    Figure 3's at 41 to 50 examples.
    """
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    if not lines:
        raise ValueError(f"{path} holds no set-ups")
    records = [_parse_record(line, Path(path)) for line in lines]
    return pd.DataFrame(records).set_index("number").sort_index()


def survey_shares(survey: pd.DataFrame) -> dict[str, Interval]:
    """Return for each claim the share of set-ups whose point estimates meet it."""
    return {id: share_interval(survey[f"{id}_holds"]) for id in SURVEYED}


def count_verdicts(survey: pd.DataFrame) -> pd.DataFrame:
    """Count for each claim the set-ups where it holds, is inconclusive and fails.

    Unlike `survey_shares`, this uses the 95% intervals. "Partly" counts as failing.
    """
    verdicts = survey[[f"{id}_verdict" for id in SURVEYED]].set_axis(SURVEYED, axis=1)
    holds, inconclusive = verdicts == "reproduced", verdicts == "inconclusive"
    masks = {
        "holds": holds,
        "inconclusive": inconclusive,
        "fails": ~holds & ~inconclusive,
    }
    return pd.DataFrame({name: mask.sum() for name, mask in masks.items()})
