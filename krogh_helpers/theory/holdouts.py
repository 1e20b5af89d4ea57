"""Which examples each member holds out, and its error on them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import (
    Array,
    Seed,
    align_labels,
    as_predictions,
    as_targets,
    check_integer,
)


def holdout_masks(
    n_samples: int, n_members: int, size: int, random_state: Seed = None
) -> NDArray[np.bool_]:
    """Hold out `size` samples for each member, with the least total overlap.

    The samples are shuffled onto a circle, and the members take evenly spaced arcs
    of it. No two overlap while ``n_members * size <= n_samples``. Beyond that, the
    numbers of members that hold out any two samples differ by at most one.

    Returns
    -------
    ndarray
        Boolean, shape (members, samples). True is held out.

    Examples
    --------
    >>> masks = holdout_masks(6, 3, 2, random_state=0)
    >>> masks.sum(axis=1), masks.sum(axis=0)
    (array([2, 2, 2]), array([1, 1, 1, 1, 1, 1]))
    """
    n_samples = check_integer("n_samples", n_samples, 1)
    n_members = check_integer("n_members", n_members, 1)
    size = check_integer("size", size, 0, n_samples)
    circle = np.tile(np.random.default_rng(random_state).permutation(n_samples), 2)
    masks = np.zeros((n_members, n_samples), dtype=bool)
    for member, mask in enumerate(masks):
        start = member * n_samples // n_members
        mask[circle[start : start + size]] = True
    return masks


def holdout_errors(
    predictions: ArrayLike, targets: ArrayLike, held_out: ArrayLike
) -> Array:
    """Each member's mean squared error on the samples that it holds out.

    Examples
    --------
    >>> holdout_errors([[1.0, 5.0], [5.0, 2.0]], [0.0, 0.0], np.eye(2, dtype=bool))
    array([1., 4.])
    """
    outputs = as_predictions(predictions)
    truth = as_targets(targets, predictions)
    by_sample = np.transpose(align_labels("held_out", held_out, predictions, 0))
    masks = np.asarray(align_labels("held_out", by_sample, predictions, 1)).T
    if masks.dtype != bool or masks.shape != outputs.shape[:2]:
        raise ValueError(
            f"held_out must be boolean with shape {outputs.shape[:2]}; "
            f"got {masks.dtype} with shape {masks.shape}"
        )
    if not masks.any(axis=1).all():
        raise ValueError(
            "held_out must hold out at least one sample for every member; "
            f"got none for member {masks.any(axis=1).argmin()}"
        )
    pairs = zip(outputs, masks, strict=True)
    return np.array(
        [np.square(output[mask] - truth[mask]).mean() for output, mask in pairs]
    )
