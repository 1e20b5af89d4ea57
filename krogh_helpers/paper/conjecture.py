"""Test the paper's conjecture that hold-outs can lower the generalization error."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .._validation import Array, check_integer
from ..networks import Recipe
from ..theory.holdouts import holdout_masks
from ..theory.statistics import ratio_interval
from .runs import predict_runs, train_runs, zero_diverged_members
from .settings import Stream, check_settings
from .targets import Wave, make_labels, square_wave

#: The share of the examples that each member holds out, by the method's name.
SHARES = {f"{share:.0%}": share for share in (0, 0.1, 0.2, 0.4, 0.6)}
TEST_GRID = np.linspace(-4, 4, 1025)[1::2]

#: Written by benchmarks/holdout_study.py.
STORED = Path(__file__).with_name("holdout_study.csv")
STUDY_INDEX = ["training", "examples", "noise", "steps", "members", "method"]


def compare_holdouts(
    recipe: Recipe,
    runs: int,
    examples: int,
    noise: float,
    *,
    member_counts: Sequence[int] = (10,),
    checkpoints: Sequence[int] = (),
    wave: Wave = square_wave,
    seed: Stream = 0,
) -> pd.DataFrame:
    """Train ensembles that hold out 0% to 60% of the examples, and bagged ones.

    All methods share their examples and initial weights, so runs are paired. `noise`
    is the standard deviation of the labels' noise. Ensembles of each size in
    `member_counts` are evaluated after `recipe.steps` and at each of `checkpoints`.

    Returns
    -------
    DataFrame
        Indexed by (steps, members, method, run). `error` and `ambiguity` are measured
        on the noise-free `wave`. `estimate` is equation 10 on the noisy hold-outs, so
        it estimates `error` plus `noise` squared; it is NaN without hold-outs.
    """
    check_settings(
        runs, seed=seed, examples=examples, wave=wave, noise=noise, recipe=recipe
    )
    # Each ensemble size takes evenly spaced members from one set of this many.
    total = math.lcm(*(check_integer("members", n, 2) for n in member_counts))
    shape = (runs, total, examples)
    steps = sorted({*checkpoints, recipe.steps})
    rng = np.random.default_rng(seed)
    x = rng.uniform(-4, 4, (runs, examples))
    y = make_labels(wave, noise, x, rng.normal(size=x.shape))
    bootstrap, training_seed = rng.integers(examples, size=shape), rng.integers(2**32)

    tables = {}
    for method in (*SHARES, "bagging"):
        size = round(SHARES.get(method, 0) * examples)
        # The examples are in random order, so all runs can share their masks.
        held_out = np.broadcast_to(holdout_masks(examples, total, size, 0), shape)
        rows = bootstrap if method == "bagging" else np.indices(shape)[2]
        # Each member has its own rows, so it trains as a run of one member.
        member_x, member_y = (
            np.take_along_axis(values[:, None], rows, 2).reshape(-1, examples)
            for values in (x, y)
        )
        masks = held_out.reshape(-1, 1, examples)
        training_rng = np.random.default_rng(training_seed)
        final = train_runs(recipe, member_x, member_y, masks, training_rng, keep=steps)
        for step, snapshot in zip(steps, final.snapshots, strict=True):
            networks, _ = zero_diverged_members(snapshot, y)
            outputs = networks.predict(TEST_GRID[:, None]).reshape(runs, total, -1)
            losses = np.square(predict_runs(networks, x) - y[:, None])
            holdout_errors = (losses * held_out).sum(axis=2) / (size or np.nan)
            for count in member_counts:
                members = np.s_[:, :: total // count]
                tables[step, count, method] = _evaluate_ensembles(
                    outputs[members], wave(TEST_GRID), holdout_errors[members]
                )
    return pd.concat(tables, names=["steps", "members", "method", "run"]).sort_index()


def _evaluate_ensembles(outputs: Array, target: Array, errors: Array) -> pd.DataFrame:
    """Apply equation 10 to `outputs` (runs, members, inputs) and hold-out `errors`."""
    ambiguity = outputs.var(axis=1).mean(axis=1)
    error = np.square(outputs.mean(axis=1) - target).mean(axis=1)
    estimate = errors.mean(axis=1) - ambiguity
    return pd.DataFrame({"error": error, "ambiguity": ambiguity, "estimate": estimate})


def summarize_holdouts(comparison: pd.DataFrame) -> pd.DataFrame:
    """Average `compare_holdouts` over runs, for each (steps, members, method).

    `ratio` divides the mean `error` by that without hold-outs, and `low` and `high`
    bound its paired 95% interval. Two further methods choose a share in each run:
    "equation 10" takes the lowest estimate, and "oracle" the lowest true error.
    """
    rows = {}
    for (steps, members), table in comparison.groupby(["steps", "members"]):
        by_run = table.droplevel(["steps", "members"]).unstack("method")
        errors = by_run.error.copy()
        choices = by_run.estimate.idxmin(axis=1)
        errors["equation 10"] = [errors.at[run, name] for run, name in choices.items()]
        errors["oracle"] = errors[list(SHARES)].min(axis=1)
        for method, values in errors.items():
            ratio = ratio_interval(values, errors["0%"])
            rows[steps, members, method] = (values.mean(), *ratio)
    index = pd.MultiIndex.from_tuples(rows, names=["steps", "members", "method"])
    return pd.DataFrame(rows.values(), index, ["error", "ratio", "low", "high"])


def read_holdout_study() -> pd.DataFrame:
    """Read the stored `summarize_holdouts` tables, by training, examples and noise."""
    return pd.read_csv(STORED, index_col=STUDY_INDEX).sort_index()
