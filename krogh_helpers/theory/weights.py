"""The weights that minimise equation 14."""

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array, as_member_values, as_predictions, iter_sample_chunks
from .simplex import minimise_on_simplex


def optimal_weights(
    member_errors: ArrayLike, predictions: ArrayLike, shrinkage: float = 0.0
) -> Array:
    """Weights, not negative and summing to one, that minimise equation 14.

    Without shrinkage they meet equation 12 to 1e-8 of the error. The minimum itself
    is no estimate of that error: the weights have been fitted to the noise in
    `member_errors`.

    Parameters
    ----------
    member_errors
        An estimate of each member's mean squared error, such as its hold-out error.
        A Series is aligned with the index of a DataFrame of `predictions`.
    predictions
        On unlabeled inputs: (members, samples) or (members, samples, outputs).
    shrinkage
        How far to move the solution toward uniform weights, from 0 to 1.

    Examples
    --------
    Members at -1 and 3 around a target of 0 cancel at weights of 3/4 and 1/4.

    >>> optimal_weights([1.0, 9.0], [[-1.0], [3.0]]).round(6)
    array([0.75, 0.25])
    """
    outputs = as_predictions(predictions)
    errors = as_member_values("member_errors", member_errors, predictions)
    if not 0 <= shrinkage <= 1:
        raise ValueError(f"shrinkage must be from 0 to 1; got {shrinkage!r}")
    # Equation 14 is unchanged by a shift common to all members. Measuring from the
    # best one keeps an offset, or an outlying member, from causing cancellation.
    best, products = errors.argmin(), np.zeros((len(errors), len(errors)))
    for chunk in iter_sample_chunks(outputs):
        centered = (outputs[:, chunk] - outputs[best, chunk]).reshape(len(errors), -1)
        products += centered @ centered.T / outputs[0].size
    weights = minimise_on_simplex(errors - products.diagonal(), products)
    return (1 - shrinkage) * weights + shrinkage / len(errors)
