"""False positives and catches of schema inference. No model is fitted."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from krogh_helpers.planning.experiments import RowStatus
from krogh_helpers.sheets.schema.diagnostics import Code
from krogh_helpers.sheets.schema.inference import infer_schema

from .clean_tables import DESIGNS, RESPONSES, TARGET, make_clean_table
from .jobs import FIRST_SEED, Job

JOBS = [{"seed": FIRST_SEED + draw} for draw in range(50)]


def find_losses(
    table: pd.DataFrame, inputs: list[str], target: str = TARGET
) -> list[str]:
    """Return what inference loses of an error-free table: "refused", "row" or "input"."""
    try:
        experiments = infer_schema(table, target).experiments
    except ValueError:
        return ["refused"]
    expected = np.where(table[target].notna(), RowStatus.MEASURED, RowStatus.CANDIDATE)
    informative = {name for name in inputs if table[name].nunique(dropna=False) > 1}
    losses = {
        "row": (experiments.status != expected).any(),
        "input": not informative <= set(experiments.inputs),
    }
    return [name for name, is_lost in losses.items() if is_lost]


def _check_summary(table: pd.DataFrame, rng: Generator, label: str | None) -> bool:
    measured = table[table[TARGET].notna()].select_dtypes("number")
    summary = measured.agg(rng.choice(["mean", "sum", "std"])).round(
        rng.choice([2, 10])
    )
    row = pd.DataFrame([{**summary, "sample": label}])
    schema = infer_schema(pd.concat([table, row], ignore_index=True), TARGET)
    return bool(schema.experiments.status[-1] == RowStatus.SKIPPED)


def _check_column(table: pd.DataFrame, name: str, values: object) -> bool:
    table = table.drop(columns=name, errors="ignore")
    table.insert(0, name, values)
    return name in infer_schema(table, TARGET).excluded


def _check_formula(table: pd.DataFrame, rng: Generator) -> bool | None:
    """A formula shows only in the candidates, so a table without any does not count."""
    if table[TARGET].isna().sum() < 2:
        return None
    labels = table[TARGET].fillna(0)
    divisor = rng.uniform(1, 2, len(table))
    formulas = [145 * labels, 100 - labels, labels / divisor]
    return _check_column(table, "derived", formulas[rng.integers(3)].round(4))


def _check_sentinel(table: pd.DataFrame, rng: Generator) -> bool:
    row = rng.choice(table.index[table[TARGET].notna()])
    labels = table[TARGET].mask(table.index == row, rng.choice([-999, -9999]))
    diagnostics = infer_schema(table.assign(**{TARGET: labels}), TARGET).diagnostics
    return any(d.code == Code.SENTINEL and list(d.rows) == [row] for d in diagnostics)


#: Each plants one fault, and returns whether it is caught, or None if it does not apply.
FAULTS: dict[str, Callable[[pd.DataFrame, Generator], bool | None]] = {
    "labelled summary": lambda table, rng: _check_summary(table, rng, "Total"),
    "unlabelled summary": lambda table, rng: _check_summary(table, rng, None),
    "text id": lambda table, _: _check_column(
        table, "vial", table.index.map("V-{:03}".format)
    ),
    "run order": lambda table, rng: _check_column(
        table, "RunOrder", 1 + rng.permutation(len(table))
    ),
    "computed column": _check_formula,
    "sentinel": _check_sentinel,
}


def evaluate_inference(data_directory: Path, seed: int) -> Job:
    """Infer the schema of a table of each design and response, clean and with one fault."""
    losses: dict[str, list[str]] = {}
    catches: dict[str, list[bool]] = {name: [] for name in FAULTS}
    kinds = list(itertools.product(DESIGNS, RESPONSES))
    rng, fault_names = np.random.default_rng(seed), list(FAULTS)
    for index, (design, response) in enumerate(kinds):
        table, inputs = make_clean_table(seed, design, response)
        if lost := find_losses(table, inputs):
            losses[f"{design}, {response}"] = lost
        name = fault_names[(seed + index) % len(FAULTS)]
        if (is_caught := FAULTS[name](table, rng)) is not None:
            catches[name].append(is_caught)
    return {"table_count": len(kinds), "losses": losses, "catches": catches}
