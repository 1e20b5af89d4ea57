"""Claims C1 to C11, each as conditions on the results.

Intervals are 95% and paired by run. Every difference has a smallest effect of
interest, so that enough runs can refute it. The report says which limits were chosen
with results in view.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from .._validation import Array
from ..theory.statistics import Interval, mean_interval, ratio_interval
from .settings import CONVERGED, HOLDOUT
from .verdicts import Claim, Condition, evaluate_claim

#: Ratios from 0.8 to 1.25 count as equal, so a difference must lie beyond them.
ABOUT_EQUAL = (0.8, 1.25)
SMALLER = (-np.inf, ABOUT_EQUAL[0])
LARGER = (ABOUT_EQUAL[1], np.inf)

#: C3: a correlation that is strong and not perfect.
STRONG = (0.5, 0.99)

#: C7: the paper's weights take the error from about 0.042 to 0.033. Half of that counts.
PAPER_GAIN = 1 - 0.033 / 0.042
MIN_GAIN = PAPER_GAIN / 2

#: C11: shares of runs. The paper's "about half" rests on few runs, so it is read widely.
ABOUT_HALF = (0.3, 0.7)
RARE = (-np.inf, ABOUT_HALF[0] / 2)

#: Identities must hold to rounding; equation 12 to the accuracy of `optimal_weights`.
ROUNDING_TOLERANCE = 1e-10
SOLVER_TOLERANCE = 1e-8


def share_interval(hits: pd.Series) -> Interval:
    """Return the share of True values in `hits`, with Wilson's 95% interval."""
    if hits.empty:
        return Interval(np.nan, np.nan, np.nan)
    bounds = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Interval(float(hits.mean()), float(bounds.low), float(bounds.high))


def _require_count(mask: pd.Series, min_count: int) -> Condition:
    """Require `min_count` or more True values. A count has no sampling error."""
    share = float(mask.mean())
    min_share = (min_count - 0.5) / len(mask)
    return Condition(Interval(share, share, share), min_share, np.inf)


def evaluate_algebra_claims(sweep: pd.DataFrame) -> list[Claim]:
    """Evaluate C1, C2 and C6 on every ensemble of a `holdout_sweep`."""
    runs = len(sweep)
    claims = [
        evaluate_claim(
            "C1",
            "share of ensembles within 1e-10",
            "all",
            runs,
            {"identity": _require_count(sweep.gap_10 < ROUNDING_TOLERANCE, runs)},
        ),
        evaluate_claim(
            "C2",
            "share of ensembles that meet equations 11 and 15",
            "all",
            runs,
            {"bounds": _require_count(sweep.gap_15 < ROUNDING_TOLERANCE, runs)},
        ),
        evaluate_claim(
            "C6",
            "share of ensembles within 1e-8 of the error",
            "all",
            runs,
            {
                "equation 12": _require_count(sweep.gap_12 < SOLVER_TOLERANCE, runs),
                "zero weights": _require_count(sweep.zero_weights > 0, 1),
            },
        ),
    ]
    return [replace(c, ours=Interval(c.ours.value, np.nan, np.nan)) for c in claims]


def holdout_claims(sweep: pd.DataFrame, filtered: bool = True) -> list[Claim]:
    """Evaluate C3, C4, C5 and C7, with or without the paper's convergence filter.

    C4 uses the runs that both sizes have; the others use all those at K = 40.
    """
    baseline, held_out = (sweep.loc[size] for size in (0, HOLDOUT))
    if filtered:
        baseline, held_out = baseline[baseline.kept], held_out[held_out.kept]
    paired = baseline.index.intersection(held_out.index)
    correlation = mean_interval(held_out.correlation)
    error_ratio = ratio_interval(held_out.uniform[paired], baseline.uniform[paired])
    estimate = ratio_interval(held_out.estimate, held_out.uniform)
    weighted = ratio_interval(held_out.holdout_weights, held_out.uniform)
    return [
        evaluate_claim(
            "C3",
            "correlation of root ambiguity with absolute error",
            "strong",
            len(held_out),
            {"strong, not perfect": Condition(correlation, *STRONG)},
        ),
        evaluate_claim(
            "C4",
            "ratio of the error at K = 40 to that at K = 0",
            "about 1",
            len(paired),
            {"about equal": Condition(error_ratio, *ABOUT_EQUAL)},
        ),
        evaluate_claim(
            "C5",
            "ratio of estimated to true error at K = 40",
            "about 1",
            len(held_out),
            {"about equal": Condition(estimate, *ABOUT_EQUAL)},
        ),
        evaluate_claim(
            "C7",
            "ratio of weighted to uniform error at K = 40",
            f"{1 - PAPER_GAIN:.2f}*",
            len(held_out),
            {"half the paper's gain": Condition(weighted, 0, 1 - MIN_GAIN)},
        ),
    ]


def convergence_claim(sweep: pd.DataFrame) -> Claim:
    """Evaluate C11 on all runs, including those that the filter drops."""
    baseline, held_out = (sweep.loc[size].converged == 0 for size in (0, HOLDOUT))
    return evaluate_claim(
        "C11",
        "share of runs at K = 0 with no converged member",
        "about 0.5",
        len(baseline),
        {
            "about half": Condition(share_interval(baseline), *ABOUT_HALF),
            "rare with hold-outs": Condition(share_interval(held_out), *RARE),
        },
    )


def evaluate_bias_claim(biased: pd.DataFrame, baseline: pd.DataFrame) -> Claim:
    """Evaluate C10 on paired runs of linear (`biased`) and `baseline` ensembles."""
    ambiguity = ratio_interval(biased.ambiguity, baseline.ambiguity)
    error = ratio_interval(biased.uniform, baseline.uniform)
    return evaluate_claim(
        "C10",
        "ratio of the ambiguity of straight lines to that of networks",
        "can be small",
        len(biased),
        {
            "agree more": Condition(ambiguity, *SMALLER),
            "err more": Condition(error, *LARGER),
        },
    )


def active_claims(errors: Array) -> list[Claim]:
    """Evaluate C8 and C9 on `ActiveRuns.errors`, of shape (2, runs, 50).

    Runs that all plateau at one error also have a low scatter. So C9 also requires a
    final active error under `CONVERGED`, and no higher than the passive one.
    """
    runs, examples = errors.shape[1:]
    if examples != 50:
        raise ValueError(f"C8 and C9 need runs of 50 examples; got {examples}")

    def average_errors(first: int, last: int) -> Array:
        return errors[:, :, first - 1 : last].mean(axis=2)

    curves = errors[:, :, 4:]  # from five examples on
    scatter = np.abs(curves - curves.mean(axis=1, keepdims=True)).mean(axis=2)
    final = average_errors(41, 50)
    error_conditions = {
        "halved at 15 to 25": Condition(
            ratio_interval(*average_errors(15, 25)), 0, 0.5
        ),
        "lower over 5 to 50": Condition(
            ratio_interval(*average_errors(5, 50)), *SMALLER
        ),
    }
    scatter_conditions = {
        "less scatter": Condition(ratio_interval(*scatter), *SMALLER),
        "wave learned": Condition(mean_interval(final[0]), -np.inf, CONVERGED),
        "no worse at the end": Condition(ratio_interval(*final), 0, ABOUT_EQUAL[1]),
    }
    return [
        evaluate_claim(
            "C8",
            "ratio of active to passive error at 15 to 25 examples",
            "under 0.5*",
            runs,
            error_conditions,
            first_is_effect_size=True,
        ),
        evaluate_claim(
            "C9",
            "ratio of active to passive distance from the mean curve",
            "under 1",
            runs,
            scatter_conditions,
        ),
    ]
