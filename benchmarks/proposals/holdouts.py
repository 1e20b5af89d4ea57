"""The two proposals that use hold-outs: the error estimate and the weights.

The rows after the labelled ones are both the unlabeled inputs and the test rows, as in
the paper's Figure 2. Each measurement is a list with a value for each run.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import nnls

import krogh_helpers as kh
from krogh_helpers._validation import Array
from krogh_helpers.paper.proposals import MEMBER_TYPES, fit_and_predict

from ..jobs import FIRST_SEED, Job
from .design import HOLDOUT_RUN_COUNT, MEMBER_COUNT, sample_runs


def make_disjoint_masks(label_count: int) -> NDArray[np.bool_]:
    """Return the paper's hold-outs, (runs, members, labels). Rows are already shuffled."""
    masks = np.arange(label_count) % MEMBER_COUNT == np.arange(MEMBER_COUNT)[:, None]
    return np.tile(masks, (HOLDOUT_RUN_COUNT, 1, 1))


def fit_stacking_weights(predictions: Array, targets: Array) -> Array:
    """Return the least-squares weights that are non-negative and sum to one.

    Equation 14 is exactly that squared error when both its terms use the same rows.
    """
    return kh.optimal_weights(
        np.square(predictions - targets).mean(axis=1), predictions
    )


def compute_errors(
    weights_by_method: dict[str, Array], predictions: Array, targets: Array
) -> dict[str, float]:
    """Return the mean squared error of each method's combination of `predictions`."""
    return {
        method: float(np.square(weights @ predictions - targets).mean())
        for method, weights in weights_by_method.items()
    }


def evaluate_estimates(
    data_directory: Path, problem: str, members: str, labels: int
) -> Job:
    """Return the uniform ensemble's true error, and three estimates of it."""
    x, y = sample_runs(problem, data_directory, HOLDOUT_RUN_COUNT)
    recipes, held_out = MEMBER_TYPES[members], make_disjoint_masks(labels)
    known, test = slice(labels), slice(labels, None)
    outputs = fit_and_predict(recipes, x, y[:, known], held_out, FIRST_SEED)
    squared = np.square(outputs[..., known] - y[:, None, known])
    member_error = squared.mean(axis=(1, 2), where=held_out)
    ambiguity = outputs[..., test].var(axis=1).mean(axis=1)

    # Each outer fold is withheld from a new ensemble, which splits the other rows.
    nested = np.empty((len(y), labels))
    for fold, is_outer in enumerate(held_out[0]):
        masks = np.ones_like(held_out)
        masks[..., ~is_outer] = make_disjoint_masks(int(np.sum(~is_outer)))
        seed = FIRST_SEED + 1 + fold
        inner = fit_and_predict(recipes, x[:, known], y[:, known], masks, seed)
        nested[:, is_outer] = inner.mean(axis=1)[:, is_outer]

    measurements = {
        "truth": np.square(outputs.mean(axis=1) - y)[:, test].mean(axis=1),
        "equation 10": member_error - ambiguity,
        "member CV": member_error,
        "nested CV": np.square(nested - y[:, known]).mean(axis=1),
    }
    return {name: values.tolist() for name, values in measurements.items()}


def evaluate_weights(
    data_directory: Path, problem: str, members: str, labels: int
) -> Job:
    """Return the test error of each weighting, with disjoint and with shared hold-outs.

    With disjoint hold-outs, stacking uses all labelled rows, although each member has
    trained on four fifths of them. With a shared hold-out, it uses that alone.
    """
    x, y = sample_runs(problem, data_directory, HOLDOUT_RUN_COUNT)
    disjoint = make_disjoint_masks(labels)
    designs = {"": disjoint, "shared ": disjoint[:, [0] * MEMBER_COUNT]}
    tables = []
    for prefix, held_out in designs.items():
        recipes = MEMBER_TYPES[members]
        outputs = fit_and_predict(recipes, x, y[:, :labels], held_out, FIRST_SEED)
        runs = map(_compare_weights, outputs, y, held_out, strict=True)
        tables.append(pd.DataFrame(runs).add_prefix(prefix))
    return pd.concat(tables, axis=1).to_dict("list")


def _compare_weights(
    outputs: Array, targets: Array, held_out: NDArray[np.bool_]
) -> dict[str, float]:
    known, test = np.split(outputs, [held_out.shape[1]], axis=1)
    labels, test_targets = np.split(targets, [held_out.shape[1]])
    errors = kh.holdout_errors(known, labels, held_out)
    is_scored = held_out.any(axis=0)
    weights = {
        "uniform": np.full(MEMBER_COUNT, 1 / MEMBER_COUNT),
        "paper": kh.optimal_weights(errors, test),
        "half shrunk": kh.optimal_weights(errors, test, 0.5),
        "stacking": fit_stacking_weights(known[:, is_scored], labels[is_scored]),
        "NNLS": nnls(known[:, is_scored].T, labels[is_scored])[0],
        "oracle": fit_stacking_weights(test, test_targets),
    }
    return compute_errors(weights, test, test_targets)
