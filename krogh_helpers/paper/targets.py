"""The function to be learned, and noisy labels for it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._validation import Array, as_finite_array
from ..networks import Recipe

Wave = Callable[[Array], Array]

#: The standard deviation of label noise: a number, or a function of the input.
Noise = float | Wave

#: The ranges of Keras's bounded activations.
OUTPUT_RANGES = {
    "tanh": (-1, 1),
    "softsign": (-1, 1),
    "sigmoid": (0, 1),
    "hard_sigmoid": (0, 1),
    "relu": (0, np.inf),
    "softplus": (0, np.inf),
    "exponential": (0, np.inf),
}


def square_wave(x: ArrayLike, period: float = 4.0, shift: float = 0.0) -> Array:
    """A wave of ±1 that jumps up at `shift`.

    Examples
    --------
    >>> square_wave([-3, -1, 1, 3])
    array([ 1., -1.,  1., -1.])
    """
    return np.where((np.asarray(x) - shift) % period < period / 2, 1.0, -1.0)


def check_target(wave: Wave, noise: Noise, x: Array, recipe: Recipe) -> None:
    """Raise unless `noise` is valid and the networks can output `wave(x)`."""
    try:
        values = wave(x)
    except (TypeError, ValueError) as error:
        raise TypeError(
            "wave must be a function of an array of inputs, such as np.sin; got "
            f"{wave!r}. Wrap a function of one number in np.vectorize"
        ) from error
    values = as_finite_array("the values of wave", values)
    if values.shape != x.shape:
        raise ValueError(
            f"wave must return one value for each input, shape {x.shape}; "
            f"got {values.shape}"
        )
    activation = recipe.architecture.output_activation
    low, high = OUTPUT_RANGES.get(activation, (-np.inf, np.inf))
    if values.min() < low or values.max() > high:
        raise ValueError(
            f"wave runs from {values.min():.3g} to {values.max():.3g}, but a {activation} "
            f"output unit reaches only {low} to {high}. Scale the wave, or use a "
            "recipe with output_activation='linear', such as paper.ADAM"
        )
    noise_std = as_finite_array("noise", noise(x) if callable(noise) else noise)
    if noise_std.min() < 0:
        raise ValueError(f"noise must not be negative; got {noise_std.min()}")


def make_labels(wave: Wave, noise: Noise, x: Array, normal: Array) -> Array:
    """Return `wave(x)` plus the standard `normal` draws scaled by `noise`."""
    return wave(x) + (noise(x) if callable(noise) else noise) * normal
