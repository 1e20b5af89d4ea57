"""Test the hypotheses in `design`: fix the members, and vary the labels that score them.

Scoring rows are drawn with replacement from the test rows, which thus are the whole
population. So any number can be drawn, and the true errors are exact.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import krogh_helpers as kh
from krogh_helpers._validation import Array, Indices
from krogh_helpers.paper.proposals import MEMBER_TYPES, fit_and_predict

from ..jobs import FIRST_SEED, Job
from .design import HOLDOUT_RUN_COUNT, MEMBER_COUNT, sample_runs
from .holdouts import compute_errors, fit_stacking_weights, make_disjoint_masks

TRAINING_LABEL_COUNT = 100
SCORING_BUDGETS = (25, 100, 400, 1600)


def evaluate_scoring(
    data_directory: Path, problem: str, members: str, labels: int
) -> Job:
    """Return estimates and test errors, when `labels` new labels score the members."""
    x, y = sample_runs(problem, data_directory, HOLDOUT_RUN_COUNT)
    known, test = slice(TRAINING_LABEL_COUNT), slice(TRAINING_LABEL_COUNT, None)
    held_out = make_disjoint_masks(TRAINING_LABEL_COUNT)
    outputs = fit_and_predict(
        MEMBER_TYPES[members], x, y[:, known], held_out, FIRST_SEED
    )
    rng = np.random.default_rng([FIRST_SEED, labels])
    runs = [
        _score_members(predictions, targets, rng.integers(len(targets), size=labels))
        for predictions, targets in zip(outputs[..., test], y[:, test], strict=True)
    ]
    return pd.DataFrame(runs).to_dict("list")


def _score_members(
    predictions: Array, targets: Array, rows: Indices
) -> dict[str, float]:
    scored, labels = predictions[:, rows], targets[rows]
    disjoint = kh.holdout_errors(scored, labels, make_disjoint_masks(len(rows))[0])
    on_scored, on_all = kh.decompose(scored, labels), kh.decompose(predictions, targets)
    shared = on_scored.member_errors
    noise = on_scored.member_ambiguities - on_all.member_ambiguities
    noise -= noise.max()  # keeps the errors non-negative; a shift changes no weight
    weights = {
        "uniform": np.full(MEMBER_COUNT, 1 / MEMBER_COUNT),
        "paper": kh.optimal_weights(disjoint, predictions),
        "shared paper": kh.optimal_weights(shared, predictions),
        "shared corrected": kh.optimal_weights(shared - noise, predictions),
        "shared stacking": fit_stacking_weights(scored, labels),
        "oracle": fit_stacking_weights(predictions, targets),
    }
    return compute_errors(weights, predictions, targets) | {
        "equation 10": kh.estimate_error(disjoint, predictions),
        "member CV": float(disjoint.mean()),
        # Added after the main results: the ensemble's own error on the scoring rows.
        "direct": on_scored.error,
    }
