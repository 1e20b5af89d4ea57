"""Standard test functions for surrogates of simulations, on the unit cube."""

from collections.abc import Callable

import numpy as np

from krogh_helpers._validation import Array

from . import functions

NOISE_SHARE = 0.05  # of a function's standard deviation, in its noisy version


def _scale_inputs(unit: Array, low: list[float], high: list[float]) -> Array:
    return (low + np.subtract(high, low) * unit).T


def evaluate_franke(unit: Array) -> Array:
    """Franke's sum of four exponentials."""
    a, b = 9 * unit.T
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def evaluate_ishigami(unit: Array) -> Array:
    """Ishigami's function on [-π, π]."""
    a, b, c = np.pi * (2 * unit.T - 1)
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def evaluate_impedance(unit: Array) -> Array:
    """The impedance of an alternating-current circuit: Friedman's second function."""
    resistance, frequency, inductance, capacitance = _scale_inputs(
        unit, [0, 40 * np.pi, 0, 1], [100, 560 * np.pi, 1, 11]
    )
    return np.hypot(resistance, frequency * inductance - 1 / (frequency * capacitance))


def evaluate_otl_circuit(unit: Array) -> Array:
    """The midpoint voltage of an output-transformerless push-pull circuit."""
    r_b1, r_b2, r_f, r_c1, r_c2, beta = _scale_inputs(
        unit, [50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]
    )
    base, gain = 12 * r_b2 / (r_b1 + r_b2), beta * (r_c2 + 9)
    return ((base + 0.74 + 0.74 * r_f / r_c1) * gain + 11.35 * r_f) / (gain + r_f)


def evaluate_currin(unit: Array) -> Array:
    """Currin's exponential function."""
    a, b = unit.T
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return -np.expm1(-0.5 / b) * ratio


def evaluate_goldstein_price(unit: Array) -> Array:
    """The Goldstein–Price function on [-2, 2], which spans five decades."""
    a, b = 4 * unit.T - 2
    first = 19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return (1 + (a + b + 1) ** 2 * first) * (30 + (2 * a - 3 * b) ** 2 * second)


def evaluate_dette_pepelyshev(unit: Array) -> Array:
    """Dette and Pepelyshev's curved function."""
    a, b, c = unit.T
    valley = 4 * (a - 2 + 8 * b - 8 * b**2) ** 2
    return valley + (3 - 4 * b) ** 2 + 16 * np.sqrt(c + 1) * (2 * c - 1) ** 2


def evaluate_park(unit: Array) -> Array:
    """Park's first function."""
    a, b, c, d = unit.T
    root = (np.sqrt(a**2 + (b + c**2) * d) - a) / 2
    return root + (a + 3 * d) * np.exp(1 + np.sin(c))


def evaluate_sobol_g(unit: Array) -> Array:
    """Sobol's g-function, which has a kink in every input."""
    offsets = np.arange(unit.shape[1]) / 2
    return ((np.abs(4 * unit - 2) + offsets) / (1 + offsets)).prod(axis=1)


def evaluate_gramacy_lee(unit: Array) -> Array:
    """Gramacy and Lee's function of six inputs, two of which are inert."""
    a, b, c, d = unit.T[:4]
    return np.exp(np.sin((0.9 * (a + 0.48)) ** 10)) + b * c + d


def evaluate_robot_arm(unit: Array) -> Array:
    """The reach of an arm of four segments."""
    angles, lengths = 2 * np.pi * unit[:, :4].cumsum(axis=1), unit[:, 4:]
    return np.abs((lengths * np.exp(1j * angles)).sum(axis=1))


def evaluate_wing_weight(unit: Array) -> Array:
    """The weight of a light aircraft's wing."""
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = (
        _scale_inputs(
            unit,
            [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
            [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
        )
    )
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * (100 * thickness / cosine) ** -0.3
    size = area**0.758 * fuel**0.0035 * (load * gross) ** 0.49
    return 0.036 * shape * size * pressure**0.006 * taper**0.04 + area * paint


type Simulation = tuple[Callable[[Array], Array], int]

#: Each function and its input count. The model's settings were chosen on these.
TUNING: dict[str, Simulation] = {
    "Branin": (functions.evaluate_branin, 2),
    "Franke": (evaluate_franke, 2),
    "Hartmann 3": (functions.evaluate_hartmann, 3),
    "Ishigami": (evaluate_ishigami, 3),
    "impedance": (evaluate_impedance, 4),
    "Ackley": (functions.evaluate_ackley, 5),
    "Rosenbrock": (functions.evaluate_rosenbrock, 6),
    "OTL circuit": (evaluate_otl_circuit, 6),
    "piston": (lambda unit: -functions.evaluate_piston(unit), 7),
}
#: These were first run after the settings were fixed.
REPORTED: dict[str, Simulation] = {
    "Currin": (evaluate_currin, 2),
    "six-hump camel": (functions.evaluate_camel, 2),
    "Goldstein-Price": (evaluate_goldstein_price, 2),
    "Dette-Pepelyshev": (evaluate_dette_pepelyshev, 3),
    "Park": (evaluate_park, 4),
    "Friedman": (lambda unit: -functions.evaluate_friedman(unit), 5),
    "Sobol g": (evaluate_sobol_g, 5),
    "Gramacy-Lee": (evaluate_gramacy_lee, 6),
    "Hartmann 6": (functions.evaluate_hartmann, 6),
    "borehole": (lambda unit: -functions.evaluate_borehole(unit), 8),
    "robot arm": (evaluate_robot_arm, 8),
    "wing weight": (evaluate_wing_weight, 10),
}


def sample_simulation(
    name: str, seed: int, row_count: int, is_noisy: bool
) -> tuple[Array, Array, Array]:
    """Return uniform random inputs, their labels, and the function's exact values."""
    evaluate, input_count = (TUNING | REPORTED)[name]
    rng = np.random.default_rng(seed)
    x = rng.random((row_count, input_count))
    values = evaluate(x)
    noise = rng.normal(0, is_noisy * NOISE_SHARE * values.std(), row_count)
    return x, values + noise, values
