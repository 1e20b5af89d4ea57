"""The members and the decision rules of the study of the paper's three proposals.

The study itself is in the repository's `benchmarks/proposals`.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import Array
from ..networks import Recipe, train
from ..theory.statistics import Interval, mean_interval

_STABLE = Recipe(steps=200, weight_decay=0.3, initial_spread=0.25, anneal=True)
_UNSTABLE = Recipe(steps=400, initial_spread=0.5, anneal=True)
#: The recipes of an ensemble's five members, which have the paper's architecture.
MEMBER_TYPES = {
    "stable": [_STABLE] * 5,
    "unstable": [_UNSTABLE] * 5,
    "unequal": [_STABLE] * 3 + [replace(_STABLE, steps=5)] * 2,
}
#: For each study, the pairs (proposal, alternative) that decide its verdict.
COMPARISONS = {
    "estimates": [("equation 10", "member CV"), ("equation 10", "nested CV")],
    "weights": [
        ("paper", "uniform"),
        ("paper", "stacking"),
        ("shared paper", "shared stacking"),
    ],
    "queries": [
        ("ambiguity", "random"),
        ("ambiguity", "space-filling"),
        ("ambiguity", "farthest point"),
        ("ambiguity", "batch rule"),
    ],
}
#: Two methods tie if the interval of their ratio lies within this factor of one.
TIE_FACTOR = 1.05


def fit_and_predict(
    recipes: Sequence[Recipe],
    x: Array,
    y: Array,
    held_out: NDArray[np.bool_],
    seed: int | Sequence[int],
) -> Array:
    """Train an ensemble for each run, and return its outputs: (runs, members, rows).

    `x` is (runs, rows, inputs). Its leading rows have the labels `y`, (runs, labels),
    and `held_out` is (runs, members, labels). Each member standardizes the targets
    that it trains on.
    """
    rng, (run_count, label_count) = np.random.default_rng(seed), y.shape
    outputs = []
    for recipe, group in groupby(range(len(recipes)), recipes.__getitem__):
        members = list(group)
        masks = held_out[:, members].reshape(-1, label_count)
        inputs, targets = (np.repeat(a, len(members), axis=0) for a in (x, y))
        mean = targets.mean(axis=1, keepdims=True, where=~masks)
        std = targets.std(axis=1, keepdims=True, where=~masks) + 1e-12
        standardized = ((targets - mean) / std)[..., None]
        networks = train(
            recipe, inputs[:, :label_count], standardized, masks, random_state=rng
        )
        predictions = mean + std * networks.predict(inputs)
        outputs.append(predictions.reshape(run_count, len(members), -1))
    return np.concatenate(outputs, axis=1)


def compare_over_problems(numerator: pd.Series, denominator: pd.Series) -> Interval:
    """The geometric mean of paired ratios, with a 95% t interval over problems.

    Both series have an index level "problem". A problem counts once, with the
    geometric mean of its ratios.
    """
    log_ratios = np.log(numerator / denominator).groupby("problem").mean(skipna=False)
    return Interval(*map(float, np.exp(mean_interval(log_ratios))))


def classify_ratio(ratio: Interval) -> str:
    """Return the result for a proposal, from its loss divided by an alternative's."""
    if ratio.high < 1:
        return "wins"
    if ratio.low > 1:
        return "loses"
    is_tie = ratio.low > 1 / TIE_FACTOR and ratio.high < TIE_FACTOR
    return "ties" if is_tie else "inconclusive"


def decide_verdict(results: pd.DataFrame) -> str:
    """Return the verdict from `classify_ratio` results, (alternatives, member types)."""
    is_beaten = (results == "loses").any()
    if is_beaten.all():
        return "use an alternative"
    if is_beaten.any():
        return "depends on the members"
    return "use it" if (results == "wins").any(axis=None) else "no evidence either way"
