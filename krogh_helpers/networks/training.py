"""Train a stack of networks."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._runtime import check_not_forked
from .._validation import Seed
from .blocks import as_table, choose_block_size, get_block, pad_axis, run_for_each
from .members import Members
from .recipe import Recipe


def train(
    recipe: Recipe,
    x: ArrayLike,
    y: ArrayLike,
    held_out: ArrayLike,
    *,
    random_state: Seed = None,
    start: Members | None = None,
    negative_correlation: float = 0.0,
    ensemble_size: int | None = None,
    keep: Sequence[int] = (),
    progress: Callable[[float], Any] | None = None,
) -> Members:
    """Train one network for each row of `held_out`, all at once.

    Parameters
    ----------
    x
        Inputs, (rows, inputs); or (members, rows, inputs) to give each member its own.
    y
        Targets, (rows,) or (rows, outputs); or (members, rows, outputs).
    held_out
        Boolean, (members, rows). A member learns nothing from its True rows.
    start
        Members whose training continues, in place of new initial weights.
    negative_correlation
        λ, to train on mean member error minus λ times ambiguity. Above zero a row
        reaches the member that holds it out through the others, so hold-out errors
        are no longer test errors.
    ensemble_size
        With negative correlation, couple consecutive sets of this many members.
        The default couples them all.
    keep
        Steps after which to store the members in the result's `snapshots`.
    progress
        Called with each completed fraction of the work; the fractions sum to one.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 30)[:, None]
    >>> members = train(Recipe(steps=200), x, x[:, 0] ** 2, np.zeros((3, 30), bool))
    >>> members.predict(x).shape
    (3, 30)
    """
    from . import compiled
    from .backend import tf, use_cpu

    check_not_forked()
    tables = _prepare_tables(x, y, held_out)
    member_count, row_count, output_count = tables[1].shape
    group_size = (ensemble_size or member_count) if negative_correlation else 1
    if member_count % group_size:
        raise ValueError(
            f"ensemble_size must divide {member_count} members; got {group_size}"
        )
    if group_size > 1:
        _check_shared_rows(tables[0], group_size)
    if not all(0 < step <= recipe.steps for step in keep):
        raise ValueError(f"keep must list steps from 1 to {recipe.steps}; got {keep}")

    rng = np.random.default_rng(random_state)
    batches, rates = recipe.batches(row_count, rng), recipe.rates()
    batch_size = batches.shape[1]
    size = choose_block_size(recipe.architecture, member_count, batch_size, group_size)
    input_count = tables[0].shape[2]
    model = compiled.build_network(recipe.architecture, size, input_count, output_count)
    initial = model.sample_weights(rng, member_count, recipe)
    if start is not None:
        if [w.shape for w in start.weights] != [w.shape for w in initial]:
            raise ValueError("start must match the recipe, the data and held_out")
        initial = start.weights
    # Tables and step counts are padded to a few sizes, so that fits share a compilation.
    row_capacity = max(2048, 1 << row_count.bit_length())
    steps_per_call = 2000 if batch_size < 8 else 250
    stops = sorted({*range(0, recipe.steps, steps_per_call), *keep, recipe.steps})
    run_steps, optimizer_state = compiled.compile_training_loop(
        model,
        recipe.optimizer,
        recipe.momentum,
        recipe.reduction,
        group_size,
        tuple((row_capacity, min(len(t), size), t.shape[2]) for t in tables),
        (steps_per_call, batch_size),
        recipe.batch_size is None,
    )
    checkpoints = {
        step: [np.empty_like(w) for w in initial] for step in (*keep, recipe.steps)
    }
    offsets, cancelled = range(0, member_count, size), Event()

    @use_cpu()
    def train_block(offset: int) -> None:
        coefficients = [
            tf.constant(value, tf.float32)
            for value in (recipe.weight_decay, negative_correlation)
        ]
        block = [t if len(t) == 1 else get_block(t, offset, size) for t in tables]
        data = [tf.constant(pad_axis(t.swapaxes(0, 1), row_capacity)) for t in block]
        state = [tf.constant(get_block(w, offset, size)) for w in initial]
        state += optimizer_state
        for first, last in pairwise(stops):
            if cancelled.is_set():
                return
            schedule = [
                tf.constant(pad_axis(a[first:last], steps_per_call))
                for a in (batches, rates)
            ]
            step_count = tf.constant(last - first, tf.int32)
            state = run_steps(state, data, *schedule, step_count, *coefficients)
            for array, value in zip(checkpoints.get(last, ()), state, strict=False):
                array[offset : offset + size] = value.numpy()[: member_count - offset]
            if progress:
                progress((last - first) / recipe.steps / len(offsets))

    try:
        run_for_each(train_block, offsets, threads=True)
    finally:
        cancelled.set()
    snapshots = [Members(recipe.architecture, checkpoints[step]) for step in keep]
    return Members(recipe.architecture, checkpoints[recipe.steps], snapshots)


def _prepare_tables(
    x: ArrayLike, y: ArrayLike, held_out: ArrayLike
) -> list[NDArray[np.float32]]:
    """Return inputs, targets and mask as (members, rows, columns); shared inputs have 1."""
    held_out = np.asarray(held_out)
    if held_out.dtype != bool or held_out.ndim != 2 or not held_out.size:
        raise ValueError(
            "held_out must be boolean with shape (members, rows); "
            f"got {held_out.dtype} with shape {held_out.shape}"
        )
    member_count, row_count = held_out.shape
    y = np.asarray(y)
    x = as_table("x", x, member_count)
    y = as_table("y", y[:, None] if y.ndim == 1 else y, member_count)
    if not x.shape[1] == y.shape[1] == row_count:
        raise ValueError(
            "x, y and held_out must have the same number of rows; "
            f"got {x.shape[1]}, {y.shape[1]} and {row_count}"
        )
    mask = (~held_out).astype(np.float32)[..., None]
    return [x, np.where(mask > 0, y, np.float32(0)), mask]


def _check_shared_rows(x: NDArray[np.float32], group_size: int) -> None:
    if len(x) > 1 and (x != np.repeat(x[::group_size], group_size, axis=0)).any():
        raise ValueError("coupled members must have the same rows of x, in one order")
