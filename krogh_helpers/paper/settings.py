"""The paper's set-up, our choices where its text is silent, and their validation.

The choices were fixed on seed 1000. Results are reported on seed 0.
"""

import numpy as np

from .._validation import check_integer
from ..networks import Architecture, Recipe
from .targets import Noise, Wave, check_target, square_wave

#: A seed, or a seed and further numbers that name an independent stream of it.
Stream = int | tuple[int, ...]

MEMBERS = 5
EXAMPLES = 200
TEST_INPUTS = 1000
CANDIDATES = 800
HOLDOUT = 40

#: A member has converged if its training error is under a tenth of the wave's variance.
CONVERGED = 0.1

#: 1994-style training: one example a step, 400 epochs of the 200 examples.
BACKPROP = Recipe(
    architecture=Architecture(output_activation="tanh"),
    optimizer="sgd",
    learning_rate=0.1,
    steps=400 * EXAMPLES,
    batch_size=1,
    initial_spread=0.3,
)

#: Modern training: full-batch Adam and a linear output.
ADAM = Recipe(optimizer="adam", learning_rate=0.03, steps=4000)

#: No hidden layer: every member is a straight line, and they share that bias.
STRAIGHT = Recipe(architecture=Architecture(hidden=()))


def check_settings(
    runs: int,
    *,
    seed: Stream = 0,
    wave: Wave = square_wave,
    members: int = MEMBERS,
    examples: int = EXAMPLES,
    noise: Noise = 0.0,
    recipe: Recipe = BACKPROP,
    x_max: float = 4,
) -> None:
    """Raise an error that names the first invalid setting.

    `examples` must be at least 10, since the chapters hold out a tenth or a fifth.
    `x_max` is the largest absolute input. The rest are as in `train_ensembles`.
    """
    check_integer("runs", runs, 1)
    check_integer("members", members, 2)
    check_integer("examples", examples, 10)
    for part in seed if isinstance(seed, tuple | list) else [seed]:
        check_integer("seed", part, 0)
    x = np.linspace(-x_max, x_max, TEST_INPUTS + 2)[1:-1].reshape(2, -1)
    check_target(wave, noise, x, recipe)
