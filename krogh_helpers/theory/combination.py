"""Hashem's least-squares combinations of members."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._validation import Array, as_predictions, as_targets, iter_sample_chunks


def linear_combination(
    predictions: ArrayLike,
    targets: ArrayLike,
    intercept: bool = False,
    sum_to_one: bool = False,
) -> tuple[Array, float | Array]:
    """The weights and constant with the least squared error on labelled samples.

    Weights may be negative. Where members are collinear, to within the single
    precision of a network, the solution nearest to the plain mean is returned, so
    copies of a member share its weight.

    Parameters
    ----------
    predictions
        Shape (members, samples) or (members, samples, outputs), on samples that the
        members did not train on.
    intercept
        Fit a constant, one for each output. Without it the constant is zero.
    sum_to_one
        Constrain the weights to sum to one.

    Examples
    --------
    >>> weights, constant = linear_combination([[0, 1, 2]], [1, 3, 5], intercept=True)
    >>> weights.round(6), round(constant, 6)
    (array([2.]), 1.0)
    """
    outputs = as_predictions(predictions)
    truth = as_targets(targets, predictions)
    member_count = len(outputs)
    means, target_mean = outputs.mean(axis=1), truth.mean(axis=0)
    # Reduce the samples to the R of a QR decomposition, which has the same solution.
    r_factor: Any = np.empty((0, member_count + 1))
    sum_of_squares = 0.0
    for chunk in iter_sample_chunks(outputs):
        centred = outputs[:, chunk] - means[:, None]
        sum_of_squares += np.einsum("mso,mso->", centred, centred)  # no BLAS threads
        features = centred if intercept else outputs[:, chunk]
        design = features.reshape(member_count, -1).T
        response = (truth[chunk] - intercept * target_mean).ravel()
        rows = np.vstack([r_factor, np.c_[design, response - design.mean(axis=1)]])
        # LAPACK's recursive QR, which is the quickest on tall matrices.
        factored = linalg.lapack.dgeqrt(min(32, *rows.shape), rows)[0]
        r_factor = np.triu(factored[: member_count + 1])
    design, residuals = r_factor[:, :-1], r_factor[:, -1]
    # Solve for the step away from the plain mean, in the directions allowed.
    directions = linalg.helmert(member_count).T if sum_to_one else np.eye(member_count)
    left, singular, right = np.linalg.svd(design @ directions, full_matrices=False)
    tolerance = max(1e-6 * sum_of_squares**0.5, 1e-14 * np.linalg.norm(outputs))
    is_kept = singular > tolerance
    step = right[is_kept].T @ ((residuals @ left)[is_kept] / singular[is_kept])
    weights = 1 / member_count + directions @ step
    constant = target_mean - weights @ means if intercept else np.zeros(truth.shape[1])
    return weights, float(constant[0]) if len(constant) == 1 else constant
