"""The hyperparameters that the paper's text omits, and a quasi-random sample of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import qmc

from .._validation import check_integer
from ..networks import Architecture, Recipe
from .settings import EXAMPLES
from .targets import Wave, square_wave

# The ranges were fixed before the survey. A pilot on seed 1000 looked only at the
# level of the error, to leave out learning rates that are far too low or high.

#: Up to 8, the wave always jumps within Figure 3's inputs, -2 to 2.
PERIOD = (3.0, 8.0)
OUTPUTS = ("tanh", "linear")
MOMENTA = (0.0, 0.5, 0.9)
#: These are sampled log-uniformly. Rates for single examples are then
#: multiplied by 1 - momentum, since momentum lengthens their steps by as much.
RATE = {"example": (0.01, 0.15), "batch": (0.0003, 0.003)}
EPOCHS = {"example": (200, 1600), "batch": (1000, 6000)}
INITIAL_SPREAD = (0.1, 1.0)
THRESHOLD = (0.03, 0.3)


@dataclass(frozen=True, kw_only=True)
class SetUp:
    """The target and hyperparameters not in the paper's text. Defaults are the report's.

    Attributes
    ----------
    period, shift
        Of the square wave, which jumps up at `shift`.
    output
        The output unit's activation. Hidden units are always tanh.
    step
        Whether a step follows one ``"example"``, or the summed error of the whole
        ``"batch"`` of them.
    rate, momentum, initial_spread
        As in `Recipe`.
    epochs
        Passes over the 200 examples. Figure 3 keeps the number of steps fixed, at
        this many passes over 25 examples.
    threshold
        The training error under which a member has converged.
    restart
        Whether Figure 3's networks are reinitialized after each example.
    """

    period: float = 4.0
    shift: float = 0.0
    output: str = "tanh"
    step: str = "example"
    rate: float = 0.1
    momentum: float = 0.0
    initial_spread: float = 0.3
    epochs: int = 400
    threshold: float = 0.1
    restart: bool = True

    def __post_init__(self) -> None:
        if self.step not in RATE:
            raise ValueError(f"step must be 'example' or 'batch'; got {self.step!r}")
        if not self.period > 0:
            raise ValueError(f"period must be positive; got {self.period!r}")
        check_integer("epochs", self.epochs, 1)

    @property
    def wave(self) -> Wave:
        """The target."""
        return partial(square_wave, period=self.period, shift=self.shift)

    def jumps(self) -> list[float]:
        """Return the positions of the jumps within Figure 3's inputs, -2 to 2."""
        half = self.period / 2
        positions = np.arange((self.shift + 2) % half - 2, 2, half)
        return positions[positions > -2].tolist()

    def recipe(self, examples: int = EXAMPLES) -> Recipe:
        """Return gradient descent for `epochs` passes over this many examples."""
        recipe = Recipe(
            architecture=Architecture(output_activation=self.output),
            optimizer="sgd",
            learning_rate=self.rate,
            momentum=self.momentum,
            initial_spread=self.initial_spread,
        )
        if self.step == "batch":
            return replace(recipe, steps=self.epochs, reduction="sum")
        return replace(recipe, steps=self.epochs * examples, batch_size=1)


def draw_setups(count: int) -> list[SetUp]:
    """Return the first `count` points of a scrambled Sobol sequence over the ranges."""
    count = check_integer("count", count, 1)
    points = qmc.Sobol(10, rng=0).random_base2((count - 1).bit_length())
    return [_make_setup(point.tolist()) for point in points[:count]]


def _make_setup(point: list[float]) -> SetUp:
    """Map a point of the unit cube to a set-up, with rounded values."""
    (
        step_quantile,
        output,
        momentum_quantile,
        restart,
        period_quantile,
        phase,
        *scales,
    ) = point
    rate_quantile, epochs, spread, threshold = scales
    step = "example" if step_quantile < 0.5 else "batch"
    momentum = MOMENTA[int(momentum_quantile * len(MOMENTA))]
    period = float(np.interp(period_quantile, (0, 1), PERIOD))
    rate = _map_to_log_range(rate_quantile, RATE[step])
    if step == "example":
        rate *= 1 - momentum
    return SetUp(
        period=round(period, 2),
        shift=round(phase * period / 2, 2),  # the other half only flips the sign
        output=OUTPUTS[int(output * len(OUTPUTS))],
        step=step,
        rate=float(f"{rate:.3g}"),
        momentum=momentum,
        initial_spread=round(_map_to_log_range(spread, INITIAL_SPREAD), 2),
        epochs=round(_map_to_log_range(epochs, EPOCHS[step])),
        threshold=round(_map_to_log_range(threshold, THRESHOLD), 3),
        restart=restart < 0.5,
    )


def _map_to_log_range(quantile: float, bounds: tuple[float, float]) -> float:
    low, high = bounds
    return low * (high / low) ** quantile
