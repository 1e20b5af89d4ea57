"""The search space: a range for each input, and linear constraints among them."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.stats import qmc

from .._validation import Array, Indices
from .constraints import Constraint, describe_conflict, find_feasible_rows
from .mixtures import infer_mixtures
from .polytope import Polytope
from .ranges import Choices, Interval, Range, RangeSpec, count_decimals, make_range

_GLOBAL_COUNT, _LOCAL_COUNT = 4096, 2048  # candidates anywhere, and near the best rows
_RADII = (0.4, 0.2, 0.08, 0.03)  # of the local candidates, as shares of each range
_MOVED_SHARES = (0.3, 0.6, 1.0)  # of a local candidate's inputs; the others stay
_OVERSHOOT = 0.03  # draws beyond the boundary are moved onto it, where many optima are
_ROUNDING_ATTEMPTS = 30


@dataclass(frozen=True)
class SearchSpace:
    """The rows that may be suggested.

    Attributes
    ----------
    constraints, mixtures
        All constraints, and those among them that were inferred from measured rows.
    remainders
        Columns of an equality that are neither varied nor held. They have ranges, so
        that they can complete its sum, but are no inputs.
    """

    ranges: dict[Hashable, Range]
    constraints: Sequence[Constraint] = ()
    mixtures: Sequence[Constraint] = ()
    remainders: Sequence[Hashable] = ()

    @property
    def log_inputs(self) -> dict[Hashable, float]:
        """The offset of each input on a logarithmic scale."""
        return {
            name: values.log_offset
            for name, values in self.ranges.items()
            if isinstance(values, Interval) and values.log_offset is not None
        }

    def to_unit(self, table: pd.DataFrame) -> Array:
        """Return positions in [0, 1] along the ranges that `table` has as columns."""
        names = [name for name in self.ranges if name in table]
        return np.column_stack(
            [self.ranges[name].to_unit(table[name]) for name in names]
        )

    def compute_positions(self, table: pd.DataFrame, candidates: Indices) -> Array:
        """Return (rows, inputs), in units of each input's extent over the `candidates`.

        Listed values lie 1 apart, as does a missing value from any other.
        """
        ranges = [values for name, values in self.ranges.items() if name in table]
        positions = self.to_unit(table)
        for column, values in zip(positions.T, ranges, strict=True):
            if isinstance(values, Choices):
                column *= values.count
            else:
                column[:] = (column - column[candidates].min()) / (
                    np.ptp(column[candidates]) or 1
                )
        return np.nan_to_num(positions, nan=-1)

    def draw_candidates(self, best: pd.DataFrame) -> pd.DataFrame:
        """Return distinct feasible rows, denser near the rows `best`; all, if few."""
        candidates = self._draw_rows(best)
        if candidates.empty:
            conflict = describe_conflict(
                self.constraints,
                lambda subset: (
                    len(replace(self, constraints=subset)._draw_rows(best)) > 0
                ),
            )
            if any(repr(mixture.text) in conflict for mixture in self.mixtures):
                conflict += (
                    ", which holds in every measured row; to replace it, declare a "
                    "constraint on that sum"
                )
            raise ValueError(f"no values in these ranges and steps satisfy {conflict}")
        return candidates.drop_duplicates(ignore_index=True)

    def _draw_rows(self, best: pd.DataFrame) -> pd.DataFrame:
        ranges, rng = self.ranges, np.random.default_rng(len(best))
        row_count = math.prod(values.count for values in ranges.values())
        if row_count <= _GLOBAL_COUNT + _LOCAL_COUNT and not self.log_inputs:
            levels = [values.list_values() for values in ranges.values()]
            table = pd.MultiIndex.from_product(levels, names=ranges).to_frame(
                index=False
            )
        else:
            sobol = qmc.Sobol(len(ranges), rng=0).random(_GLOBAL_COUNT)
            positions = _expand_points(sobol)
            if len(best):
                positions = np.vstack(
                    [positions, _perturb_points(self.to_unit(best), rng)]
                )
            columns = zip(ranges.items(), positions.T, strict=True)
            table = pd.DataFrame({name: r.from_unit(u) for (name, r), u in columns})
            if self.constraints:
                table = _move_into_region(table, ranges, self.constraints, rng)
        return table[find_feasible_rows(table, self.constraints)]


def build_search_space(
    specs: Mapping[Hashable, RangeSpec],
    measured: pd.DataFrame,
    constraints: Sequence[Constraint] = (),
    held: Iterable[Hashable] = (),
    error_hint: str = "vary it",
) -> SearchSpace:
    """Return the space in which `specs` vary and `held` keep their last measured values.

    `measured` has the parsed values of the rows tried so far. It may have further
    columns, since one may be the remainder of a mixture. `error_hint` ends the message
    about a constraint on any other column.
    """
    ranges = {
        name: make_range(name, spec, measured.get(name, pd.Series(dtype=float)))
        for name, spec in specs.items()
    }
    for name in held:
        if measured[name].isna().all():
            raise ValueError(f"{name!r} has no measured value to hold; vary it")
        ranges[name] = Choices((measured[name].dropna().iloc[-1],))
    mixtures = [
        mixture
        for mixture in infer_mixtures(measured)
        if mixture.coefficients.keys() & ranges.keys()
        and not any(_is_sum_of(constraint, mixture) for constraint in constraints)
    ]
    equalities = [c for c in [*constraints, *mixtures] if c.is_equality]
    remainders = {
        name: make_range(name, None, measured[name])
        for name in _list_columns(equalities)
        if name not in ranges and name in measured and measured[name].nunique() > 1
    }
    ranges |= remainders
    for constraint in constraints:
        _check_columns(constraint, ranges, error_hint)
    for equality in equalities:
        ranges |= _refine_step(equality, ranges, specs)
    return SearchSpace(ranges, [*constraints, *mixtures], mixtures, list(remainders))


def _is_sum_of(constraint: Constraint, mixture: Constraint) -> bool:
    """Test whether `constraint` gives all parts of `mixture` one coefficient."""
    coefficients = {constraint.coefficients.get(name) for name in mixture.coefficients}
    return len(coefficients) == 1 and None not in coefficients


def _list_columns(constraints: Iterable[Constraint]) -> list[Hashable]:
    return list(dict.fromkeys(name for c in constraints for name in c.coefficients))


def _check_columns(
    constraint: Constraint, ranges: Mapping[Hashable, Range], error_hint: str
) -> None:
    for name in constraint.coefficients:
        prefix = f"constraint {constraint.text!r}: {name!r}"
        if name not in ranges:
            raise ValueError(
                f"{prefix} is neither a varied input nor an outcome; {error_hint}"
            )
        listed = getattr(ranges[name], "values", ())
        if not all(isinstance(value, Real) for value in listed):
            raise ValueError(f"{prefix} is not a numeric input")


def _refine_step(
    equality: Constraint,
    ranges: Mapping[Hashable, Range],
    specs: Mapping[Hashable, RangeSpec],
) -> dict[Hashable, Interval]:
    """Give the widest input without a declared step the decimals to complete the sum."""
    numbers, adjustable = [equality.low], {}
    for name in equality.coefficients:
        match ranges[name], specs.get(name):
            case Choices(values), _:
                numbers += values
            case Interval(low, _, step) as interval, spec:
                numbers += [low, step]
                if not (isinstance(spec, tuple) and len(spec) == 3):
                    adjustable[name] = interval
    if not adjustable:
        return {}
    name = max(adjustable, key=lambda n: adjustable[n].high - adjustable[n].low)
    step = min(adjustable[name].step, 10.0 ** -max(map(count_decimals, numbers)))
    return {name: replace(adjustable[name], step=step)}


def _build_polytope(
    ranges: Mapping[Hashable, Range], constraints: Sequence[Constraint]
) -> Polytope:
    """Return the feasible region, over the columns of `_list_columns(constraints)`."""
    names = _list_columns(constraints)
    ends = [
        (r.low, r.high) if isinstance(r, Interval) else (min(r.values), max(r.values))
        for r in map(ranges.__getitem__, names)
    ]
    matrix = [[c.coefficients.get(name, 0.0) for name in names] for c in constraints]
    low, high = np.array(ends, float).T
    sum_low, sum_high = np.array([(c.low, c.high) for c in constraints]).T
    return Polytope(low, high, np.array(matrix), sum_low, sum_high)


def _expand_points(points: Array) -> Array:
    centre = points.mean(axis=0)
    return centre + (1 + 2 * _OVERSHOOT) * (points - centre)


def _perturb_points(centres: Array, rng: np.random.Generator) -> Array:
    """Return `_LOCAL_COUNT` normal draws around `centres`, in unit coordinates."""
    centres = rng.choice(np.nan_to_num(centres, nan=0.5), _LOCAL_COUNT)
    is_moved = rng.random(centres.shape) < rng.choice(_MOVED_SHARES, (_LOCAL_COUNT, 1))
    moves = is_moved * rng.normal(size=centres.shape)
    return centres + rng.choice(_RADII, (_LOCAL_COUNT, 1)) * moves


def _move_into_region(
    table: pd.DataFrame,
    ranges: Mapping[Hashable, Range],
    constraints: Sequence[Constraint],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return `table` with its global rows redrawn in the region, and the rest projected."""
    names, polytope = _list_columns(constraints), _build_polytope(ranges, constraints)
    if polytope.is_empty:
        return table[:0]
    points = table[names].to_numpy(float, copy=True)
    scales = np.tile(polytope.high - polytope.low, (len(points), 1))
    uniform = _expand_points(polytope.sample_points(_GLOBAL_COUNT, rng))
    for index, name in enumerate(names):
        match ranges[name]:
            case Interval(log_offset=None):
                points[:_GLOBAL_COUNT, index] = uniform[:, index]
            case Interval(log_offset=offset):  # moves in proportion to its value
                scales[:, index] = points[:, index] + offset
    points = polytope.project_points(points, scales)

    table = table.copy()
    rounded = np.empty_like(points)
    indices = np.arange(len(points))
    for attempt in range(_ROUNDING_ATTEMPTS):
        rounded[indices] = _round_points(
            points[indices], [ranges[n] for n in names], polytope, attempt / 4, rng
        )
        trial = pd.DataFrame(dict(zip(names, rounded[indices].T, strict=True)))
        indices = indices[~find_feasible_rows(trial, constraints)]
        if not len(indices):
            break
    table[names] = rounded
    return table


def _round_points(
    points: Array,
    ranges: Sequence[Range],
    polytope: Polytope,
    jitter: float,
    rng: np.random.Generator,
) -> Array:
    """Move up to `jitter` steps, round, and solve the equalities for pivot inputs."""
    widths = polytope.high - polytope.low
    steps = widths / np.maximum([values.count - 1 for values in ranges], 1)
    points = points + jitter * steps * rng.uniform(-1, 1, points.shape)
    for index, values in enumerate(ranges):
        points[:, index] = values.round_values(points[:, index])

    is_equality = polytope.sum_low == polytope.sum_high
    matrix, totals = polytope.matrix[is_equality], polytope.sum_low[is_equality]
    # A wide range can absorb the rounding of the others, and a fine step can match it.
    weighted = matrix * widths * rng.lognormal(size=len(widths))
    if jitter and rng.random() < 0.5:
        weighted /= np.linalg.norm(matrix * steps, axis=0).clip(1e-100) ** 2
    pivots = linalg.qr(weighted, pivoting=True)[2][: np.linalg.matrix_rank(weighted)]
    shortfalls = totals - points @ matrix.T
    points[:, pivots] += shortfalls @ np.linalg.pinv(matrix[:, pivots]).T
    for index in pivots:
        match ranges[index]:
            case Interval() as interval:
                points[:, index] = interval.round_to_step(points[:, index])
            case choices:
                points[:, index] = choices.round_values(points[:, index])
    return points
