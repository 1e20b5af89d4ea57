"""Standard test functions for optimization, scaled to the unit cube.

Each takes points of shape (row_count, input_count) and returns values to minimize.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from krogh_helpers._validation import Array


def evaluate_branin(unit: Array) -> Array:
    """Branin's function on [-5, 10] × [0, 15], with three global minima."""
    a, b = (15 * unit - [5, 0]).T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def evaluate_camel(unit: Array) -> Array:
    """The six-hump camel function on [-3, 3] × [-2, 2]."""
    a, b = ((2 * unit - 1) * [3, 2]).T
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


# By input count: the sharpness of four wells along each input, and their centres × 10⁴.
_HARTMANN = {
    3: (
        [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    ),
    6: (
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ],
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ],
    ),
}


def evaluate_hartmann(unit: Array) -> Array:
    """Hartmann's function of three or six inputs."""
    sharpness, centres = map(np.array, _HARTMANN[unit.shape[1]])
    distances = (sharpness * (unit[:, None] - centres / 1e4) ** 2).sum(axis=2)
    return -np.exp(-distances) @ [1, 1.2, 3, 3.2]


def evaluate_ackley(unit: Array) -> Array:
    """Ackley's function on [-5, 10], so that the minimum is off centre."""
    x = 15 * unit - 5
    funnel = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
    return 20 + np.e - funnel - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


def evaluate_rosenbrock(unit: Array) -> Array:
    """Rosenbrock's function on [-2.048, 2.048]."""
    x = 2.048 * (2 * unit - 1)
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(axis=1)


def evaluate_piston(unit: Array) -> Array:
    """The cycle time of a piston, negated. Its best point is a corner."""
    low = np.array([30, 0.005, 0.002, 1000, 90_000, 290, 340])
    high = np.array([60, 0.02, 0.01, 5000, 110_000, 296, 360])
    mass, area, v_0, k, p_0, t_a, t_0 = (low + (high - low) * unit).T
    force, energy = p_0 * area + 19.62 * mass - k * v_0 / area, p_0 * v_0 * t_a / t_0
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * energy) - force)
    return -2 * np.pi * np.sqrt(mass / (k + area**2 * energy / volume**2))


def evaluate_levy(unit: Array) -> Array:
    """Levy's function on [-10, 10]."""
    w = 1 + (20 * unit - 11) / 4
    inner = (w[:, :-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:, :-1] + 1) ** 2)
    last = (w[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[:, -1]) ** 2)
    return np.sin(np.pi * w[:, 0]) ** 2 + inner.sum(axis=1) + last


def evaluate_styblinski_tang(unit: Array) -> Array:
    """The Styblinski–Tang function on [-5, 5]."""
    x = 10 * unit - 5
    return (x**4 - 16 * x**2 + 5 * x).sum(axis=1) / 2


def evaluate_friedman(unit: Array) -> Array:
    """Friedman's function of five inputs, negated."""
    a, b, c, d, e = unit.T
    return -(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)


def evaluate_borehole(unit: Array) -> Array:
    """The flow of water through a borehole, negated. Its best point is a corner."""
    low = np.array([0.05, 100, 63_070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50_000, 115_600, 1110, 116, 820, 1680, 12_045])
    r_w, r, t_u, h_u, t_l, h_l, length, k_w = (low + (high - low) * unit).T
    log_ratio = np.log(r / r_w)
    resistance = 1 + 2 * length * t_u / (log_ratio * r_w**2 * k_w) + t_u / t_l
    return -2 * np.pi * t_u * (h_u - h_l) / (log_ratio * resistance)


class Problem(NamedTuple):
    """A function, and optionally an operator and a total for the sum of its inputs."""

    evaluate: Callable[[Array], Array]
    input_count: int
    operator: Literal["=", "<="] | None = None
    total: float = np.inf


#: The search rule was chosen on these.
TUNING = {
    "Branin": Problem(evaluate_branin, 2),
    "Hartmann 3": Problem(evaluate_hartmann, 3),
    "Ackley": Problem(evaluate_ackley, 5),
    "Rosenbrock": Problem(evaluate_rosenbrock, 6),
    "piston": Problem(evaluate_piston, 7),
}
#: These were first run after the rule was fixed.
REPORTED = {
    "six-hump camel": Problem(evaluate_camel, 2),
    "Levy": Problem(evaluate_levy, 4),
    "Friedman": Problem(evaluate_friedman, 5, "<=", 2.5),
    "Styblinski-Tang": Problem(evaluate_styblinski_tang, 5, "=", 2.0),
    "Hartmann 6": Problem(evaluate_hartmann, 6),
    "borehole": Problem(evaluate_borehole, 8),
}
PROBLEMS = TUNING | REPORTED
