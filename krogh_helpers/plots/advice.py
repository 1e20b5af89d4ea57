"""The figure of an `Advice`."""

from __future__ import annotations  # so that `inspect.signature` does not resolve them

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from .._validation import Indices
from .style import GREEN, RED, apply_style, intervals, legend

if TYPE_CHECKING:
    from ..sheets.advice import Advice
    from ..sheets.outcome import Outcome

_EFFECT_COUNT = 3


@apply_style
def advice_figure(advice: Advice) -> Figure:
    """Draw each modelled target's fit, the picks, and the effects of the leading inputs."""
    outcomes = [outcome for outcome in advice.outcomes.values() if outcome.model]
    if not outcomes:
        raise ValueError("there is no model to draw; measure more rows first")
    figure = plt.figure(figsize=(7, 6 * len(outcomes)))
    rows = figure.subfigures(2 * len(outcomes), height_ratios=[3, 2] * len(outcomes))
    for outcome, (top, bottom) in zip(
        outcomes, np.reshape(np.array(rows), (-1, 2)), strict=True
    ):
        _draw_outcome(top, bottom, outcome, advice.positions)
    legend(figure, 4)
    return figure


def _draw_outcome(
    top: SubFigure, bottom: SubFigure, outcome: Outcome, picks: Indices
) -> None:
    name = _escape_math(outcome.measured.name)
    left, *right = top.subplots(1, 2 if len(picks) else 1, squeeze=False)[0]
    _draw_fit(left, outcome)
    left.set(xlabel=f"measured {name}", ylabel="held-out prediction")
    if right and (candidates := outcome.predictions) is not None:
        for rows, style in (
            (candidates, {"label": "candidates", "s": 8, "color": "0.65"}),
            (
                candidates.iloc[picks],
                {"label": "picks", "s": 45, "color": RED, "marker": "^"},
            ),
        ):
            right[0].scatter(
                rows.prediction, rows.ambiguity**0.5, rasterized=True, **style
            )
        right[0].set(xlabel=f"predicted {name}", ylabel="√ambiguity")

    ranking = (
        outcome.inputs.columns
        if outcome.importance is None
        else outcome.importance.index
    )
    leading = ranking[:_EFFECT_COUNT]
    axes = bottom.subplots(1, len(leading), sharey=True, squeeze=False)[0]
    for ax, column in zip(axes, leading, strict=True):
        _draw_effect(ax, outcome.effect(column))
        ax.set_xlabel(_escape_math(column))
    axes[0].set_ylabel(f"mean predicted {name}")


def _draw_fit(ax: Axes, outcome: Outcome) -> None:
    """Plot the out-of-fold predictions against the labels as typed."""
    assert outcome.model is not None
    labels, predictions = (
        outcome.measured.to_numpy(),
        outcome.model.holdout_predictions_,
    )
    outliers = outcome.model.doubted_
    ax.plot(*[[labels.min(), labels.max()]] * 2, color="0.6", linewidth=1)
    ax.scatter(labels, predictions, s=14, label="measured")
    if len(outliers):
        x, y = labels[outliers], predictions[outliers]
        ax.scatter(x, y, 70, facecolor="none", edgecolor=RED, label="outliers")
    if outcome.model.scale_ == "log" and labels.min() > 0:
        ax.set(xscale="log", yscale="log")


def _draw_effect(ax: Axes, effect: pd.DataFrame) -> None:
    """Draw a curve for numbers or bars for categories, with the members' spread."""
    low, high = effect.prediction - effect.spread, effect.prediction + effect.spread
    if effect.index.dtype.kind in "if":
        ax.plot(effect.prediction.sort_index(), color=GREEN)
        ax.fill_between(
            effect.index, low, high, color=GREEN, alpha=0.2, label="members' spread"
        )
    else:
        positions = range(len(effect))
        intervals(ax, positions, np.c_[effect.prediction, low, high], "o", color=GREEN)
        ax.set_xticks(
            positions,
            [_escape_math(str(category)[:12]) for category in effect.index],
            rotation=90,
        )


def _escape_math(text: object) -> str:
    """Escape a user's text, so that a dollar sign starts no equation."""
    return str(text).replace("$", r"\$")
