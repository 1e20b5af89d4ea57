"""Active against passive learning on the square wave: Figure 3."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import Array, check_integer
from ..networks import Recipe
from ..theory.queries import most_ambiguous
from .runs import predict_runs, train_runs, zero_diverged_members
from .settings import BACKPROP, CANDIDATES, MEMBERS, TEST_INPUTS, Stream, check_settings
from .targets import Noise, Wave, make_labels, square_wave

#: 1994-style training, with 10,000 steps for the 1 to 50 examples.
ACTIVE_RECIPE = replace(BACKPROP, steps=10_000)


@dataclass(frozen=True)
class ActiveRuns:
    """Paired runs. Index 0 on the first axis of `x` and `errors` is active, 1 passive.

    `wave` is the target, without noise.

    Attributes
    ----------
    x
        The examples in the order they were added, (2, runs, examples).
    errors
        The ensemble's test error after each example, with the same shape.
    grid, outputs
        The test inputs, and the first active run on them: (examples, members, grid).
    diverged
        How many members diverged in each training, shaped as `errors`. They output zero.
    """

    x: Array
    errors: Array
    grid: Array
    outputs: Array
    wave: Wave
    diverged: NDArray[np.int_]


def active_runs(
    runs: int = 40,
    examples: int = 50,
    *,
    recipe: Recipe = ACTIVE_RECIPE,
    wave: Wave = square_wave,
    members: int = MEMBERS,
    noise: Noise = 0.0,
    restart: bool = True,
    seed: Stream = 0,
    progress: Callable[[Any], Any] = iter,
) -> ActiveRuns:
    """Grow training sets on -2 to 2 from one example, by ambiguity and at random.

    All runs start from the same example. The members train on all of a run's
    examples, and an active run adds the most ambiguous of 800 fresh inputs.

    Parameters
    ----------
    noise
        The standard deviation of label noise, or a function that gives it at each
        input. Test errors exclude it.
    restart
        Train from new weights after each example, rather than from the last ones.
    progress
        Wraps the loop over examples, as `tqdm` does.
    """
    check_integer("examples", examples, 1)
    task: dict[str, Any] = {"wave": wave, "noise": noise}
    check_settings(runs, seed=seed, members=members, recipe=recipe, x_max=2, **task)
    grid = -2 + 4 * (np.arange(TEST_INPUTS) + 0.5) / TEST_INPUTS

    # The first half of the rows are the active runs; queries overwrite their inputs.
    rng = np.random.default_rng(np.append(seed, 3))
    x = rng.uniform(-2, 2, (2 * runs, examples))
    x[:, 0] = x[0, 0]
    normal = rng.normal(size=x.shape)
    errors, diverged = np.empty(x.shape), np.empty(x.shape, int)
    outputs, start = [], None
    for n in progress(range(1, examples + 1)):
        inputs = x[:, :n]
        labels = make_labels(wave, noise, inputs, normal[:, :n])
        held_out = np.zeros((2 * runs, members, n), dtype=bool)
        trained = train_runs(recipe, inputs, labels, held_out, rng, start=start)
        start = None if restart else trained
        networks, is_diverged = zero_diverged_members(trained, labels)
        test_outputs = networks.predict(grid[:, None]).reshape(2 * runs, members, -1)
        errors[:, n - 1] = np.square(test_outputs.mean(axis=1) - wave(grid)).mean(
            axis=1
        )
        diverged[:, n - 1] = is_diverged.sum(axis=1)
        outputs.append(test_outputs[0].copy())
        if n < examples:
            candidates = rng.uniform(-2, 2, (2 * runs, CANDIDATES))
            for run, predictions in enumerate(
                predict_runs(networks, candidates)[:runs]
            ):
                x[run, n] = candidates[run, most_ambiguous(predictions)[0]]
    paired_shape = (2, runs, examples)
    return ActiveRuns(
        x.reshape(paired_shape),
        errors.reshape(paired_shape),
        grid,
        np.array(outputs),
        wave,
        diverged.reshape(paired_shape),
    )
