"""Train the members of many independent runs as one stack of networks."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import Array
from ..networks import Members, Recipe, train

#: A member has diverged if a weight is NaN, or this many times the largest label.
#: Other weights stay near ten. Outputs cannot be used, since huge weights can cancel.
MAX_WEIGHT_RATIO = 1000


def predict_runs(networks: Members, x: Array) -> Array:
    """Outputs (runs, members, points) for `x` shaped as in `train_runs`."""
    member_inputs = np.repeat(x, len(networks) // len(x), axis=0)
    outputs = networks.predict(np.atleast_3d(member_inputs))
    return outputs.reshape(len(x), -1, x.shape[1])


def train_runs(
    recipe: Recipe,
    x: Array,
    y: Array,
    held_out: NDArray[np.bool_],
    rng: np.random.Generator,
    **options: Any,
) -> Members:
    """Train every run's members at once; `held_out` is (runs, members, examples).

    `x` and `y` are (runs, examples); `x` may have a last axis of inputs. `options` go
    to `train`. A stack takes its batches at the same positions, so each member gets
    its examples in an order of its own. That keeps the members independent, unless
    they are to be coupled.
    """
    order = rng.random(held_out.shape).argsort(axis=2)
    if "negative_correlation" in options:
        order.sort(axis=2)
        options["ensemble_size"] = held_out.shape[1]

    run_index = np.arange(len(x))[:, None, None]
    shape = (-1, x.shape[1])
    inputs = x[run_index, order].reshape(*shape, x[0, 0].size)
    masks = np.take_along_axis(held_out, order, axis=2).reshape(shape)
    targets = y[run_index, order].reshape(*shape, 1)
    return train(recipe, inputs, targets, masks, random_state=rng, **options)


def zero_diverged_members(
    networks: Members, y: Array
) -> tuple[Members, NDArray[np.bool_]]:
    """Return the networks with diverged ones zeroed, and their mask (runs, members).

    `y` holds their labels, (runs, examples). Infinite outputs cannot be averaged, so
    such a member stays in its ensemble as one that has learned nothing.
    """
    max_weights = np.max([np.abs(w).max(axis=(1, 2)) for w in networks.weights], axis=0)
    diverged = ~(max_weights <= MAX_WEIGHT_RATIO * max(np.abs(y).max(), 1))
    if diverged.any():
        mask = diverged.reshape(-1, 1, 1)
        weights = [np.where(mask, np.float32(0), w) for w in networks.weights]
        networks = replace(networks, weights=weights)
    return networks, diverged.reshape(len(y), -1)
