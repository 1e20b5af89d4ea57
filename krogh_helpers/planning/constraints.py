"""Parse linear constraints on the inputs and limits on a target, and test rows."""

import ast
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import Array
from .ranges import count_decimals

type Limit = tuple[float, float]
# Coefficients by column. The key None holds the constant term.
type _Terms = dict[Hashable, float]

TOLERANCE = 1e-10  # relative to the size of the terms; 0.1 + 0.2 equals 0.3
_MAX_ROUNDING = 0.02  # relative too; small whole numbers are counts, and not rounded
_SAMPLE_SIZE = 1000  # values; a limit on time
_MAX_MAGNITUDE = 1e100  # products with a column's values must not overflow
_OPERAND = re.compile(
    r"`[^`]+`|[^\W\d]\w*"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?P<percent>%)?"
)
_SYNTAX = (
    "expected a form such as 'a + 2 * b <= 10', with =, <= or >=, and backticks around "
    "a name that has spaces or symbols"
)


@dataclass(frozen=True)
class Constraint:
    """``low <= sum(coefficient * column) <= high``, declared as `text`."""

    text: str
    coefficients: dict[Hashable, float]
    low: float
    high: float

    def __str__(self) -> str:
        return self.text

    @property
    def is_equality(self) -> bool:
        """Whether the sum has one allowed value."""
        return self.low == self.high


def parse_constraints(
    texts: str | Iterable[str] | None,
    resolve_name: Callable[[str], Hashable],
    targets: Collection[Hashable] = (),
) -> tuple[list[Constraint], dict[Hashable, Limit]]:
    """Return the constraints on inputs, and (low, high) for each limited target.

    `resolve_name` maps a name as typed to its column, or raises ValueError.
    """
    constraints: list[Constraint] = []
    limits: dict[Hashable, Limit] = {}
    for text in [texts] if isinstance(texts, str) else texts or ():
        try:
            for constraint in _parse_comparisons(text, resolve_name):
                if any(name in targets for name in constraint.coefficients):
                    limits |= _intersect_limits(constraint, limits)
                else:
                    constraints.append(constraint)
        except ValueError as error:
            raise ValueError(f"constraint {text!r}: {error}") from None
    return constraints, limits


def find_feasible_rows(
    table: pd.DataFrame, constraints: Iterable[Constraint], is_rounded: bool = False
) -> NDArray[np.bool_]:
    """Return a mask of the rows that satisfy all constraints. NaN satisfies none.

    If the table `is_rounded`, as recorded values are, 33.3 + 33.3 + 33.3 equals 100.
    """
    is_feasible = np.ones(len(table), bool)
    for constraint in constraints:
        for name in constraint.coefficients:
            if name not in table or not pd.api.types.is_numeric_dtype(table[name]):
                raise ValueError(
                    f"constraint {constraint.text!r}: {name!r} is not a numeric input"
                )
        values = table[list(constraint.coefficients)].to_numpy(float)
        coefficients = np.array(list(constraint.coefficients.values()))
        sums, sizes = values @ coefficients, np.abs(values) @ np.abs(coefficients)
        tolerances = TOLERANCE * sizes
        if is_rounded and constraint.is_equality:
            tolerances += compute_rounding_error(values, coefficients)
        violations = np.abs(sums - sums.clip(constraint.low, constraint.high))
        is_feasible &= violations <= tolerances
    return is_feasible


def compute_rounding_error(values: Array, coefficients: Array) -> float:
    """Return how far rounding to each column's decimals can move ``values @ coefficients``."""
    values = np.nan_to_num(values)
    steps = [
        10.0 ** -max(map(count_decimals, np.unique(v)[:_SAMPLE_SIZE])) for v in values.T
    ]
    size = np.median(np.abs(values) @ np.abs(coefficients))
    return float(min(np.abs(coefficients) @ steps / 2, _MAX_ROUNDING * size))


def filter_candidates(
    table: pd.DataFrame, constraints: Sequence[Constraint]
) -> NDArray[np.bool_]:
    """Return `find_feasible_rows`, but raise ValueError if it excludes every row."""
    is_feasible = find_feasible_rows(table, constraints)
    if len(table) and not is_feasible.any():
        conflict = describe_conflict(
            constraints, lambda subset: bool(find_feasible_rows(table, subset).any())
        )
        raise ValueError(f"none of the {len(table)} candidates satisfies {conflict}")
    return is_feasible


def describe_conflict(
    constraints: Sequence[Constraint],
    is_satisfiable: Callable[[list[Constraint]], bool],
) -> str:
    """Name a subset of infeasible `constraints` from which none can be omitted."""
    conflict = list(constraints)
    for constraint in constraints:
        others = [other for other in conflict if other is not constraint]
        if others and not is_satisfiable(others):
            conflict = others
    texts = dict.fromkeys(repr(constraint.text) for constraint in conflict)
    return f"the constraint {' together with '.join(texts)}"


def _parse_comparisons(
    text: str, resolve_name: Callable[[str], Hashable]
) -> list[Constraint]:
    """Return one constraint for each operator in `text`, so two for "1 <= a <= 2"."""
    if not isinstance(text, str):
        raise ValueError(_SYNTAX)
    sides = re.split(r"(<=|>=|==|[=≤≥])(?=[^`]*(?:`[^`]*`[^`]*)*$)", text)
    if len(sides) == 1:
        raise ValueError(_SYNTAX)
    terms = [_parse_side(side, resolve_name) for side in sides[::2]]
    constraints = []
    for left, operator, right in zip(terms, sides[1::2], terms[1:], strict=False):
        difference = _add_terms(left, _scale_terms(right, -1))
        bound = 0.0 - difference.pop(None, 0.0)
        coefficients = {name: value for name, value in difference.items() if value}
        if not coefficients:
            raise ValueError("it depends on no column")
        low = -np.inf if operator in ("<=", "≤") else bound
        high = np.inf if operator in (">=", "≥") else bound
        constraints.append(Constraint(text.strip(), coefficients, low, high))
    return constraints


def _parse_side(text: str, resolve_name: Callable[[str], Hashable]) -> _Terms:
    """Parse a linear expression. Python's parser gives the tree; nothing is executed."""
    operands: list[re.Match[str]] = []

    def replace_operand(match: re.Match[str]) -> str:
        """Substitute an index, since a column may be named `yield` or `flow rate`."""
        operands.append(match)
        return f" {len(operands) - 1} "

    def has_column(node: ast.expr) -> bool:
        leaves = (leaf for leaf in ast.walk(node) if isinstance(leaf, ast.Constant))
        return any(not operands[cast(int, leaf.value)]["number"] for leaf in leaves)

    def collect_terms(node: ast.expr, percent: float | None = 1.0) -> _Terms:
        """`percent` is the value of 1%: 1 as in a column, but 0.01 in a column's factor."""
        match node:
            case ast.Constant(int(index)) if operands[index]["number"]:
                return {None: _parse_number(operands[index], percent)}
            case ast.Constant(int(index)):
                return {resolve_name(operands[index][0].strip("`")): 1.0}
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, child):
                factor = -1 if isinstance(sign, ast.USub) else 1
                return _scale_terms(collect_terms(child, percent), factor)
            case ast.BinOp(left, operator, right):
                if isinstance(operator, ast.Mult | ast.Div) and percent == 1:
                    percent = 0.01 if has_column(node) else None
                first, second = (
                    collect_terms(side, 1.0 if has_column(side) else percent)
                    for side in (left, right)
                )
                return _apply_operator(first, operator, second)
        raise ValueError(_SYNTAX)

    source = _OPERAND.sub(replace_operand, text).replace("−", "-")
    if not re.fullmatch(r"[-+*/()\d\s]+", source):
        raise ValueError(_SYNTAX)
    try:
        return collect_terms(ast.parse(" ".join(source.split()), mode="eval").body)
    except SyntaxError, RecursionError:
        raise ValueError(_SYNTAX) from None


def _parse_number(operand: re.Match[str], percent: float | None) -> float:
    value = float(operand["number"])
    if re.match(r"[0.]*[1-9]", operand["number"]):  # not zero, though it may underflow
        _check_magnitude(value)
    if not operand["percent"]:
        return value
    if percent is None:
        raise ValueError(
            f"{operand[0]} in a product of numbers is ambiguous; give the result"
        )
    return value * percent


def _check_magnitude(value: float) -> None:
    if not 1 / _MAX_MAGNITUDE <= abs(value) <= _MAX_MAGNITUDE:
        raise ValueError(
            "its numbers must be finite, with magnitudes from 1e-100 to 1e100"
        )


def _apply_operator(left: _Terms, operator: ast.operator, right: _Terms) -> _Terms:
    match operator:
        case ast.Add():
            return _add_terms(left, right)
        case ast.Sub():
            return _add_terms(left, _scale_terms(right, -1))
        case ast.Mult() if left.keys() == {None}:
            return _scale_terms(right, left[None])
        case ast.Mult() if right.keys() == {None}:
            return _scale_terms(left, right[None])
        case ast.Div() if right.keys() == {None} and right[None]:
            return _scale_terms(left, 1 / right[None])
    raise ValueError("it must be linear: multiply or divide only by a nonzero number")


def _add_terms(left: _Terms, right: _Terms) -> _Terms:
    return {name: left.get(name, 0.0) + right.get(name, 0.0) for name in left | right}


def _scale_terms(terms: _Terms, factor: float) -> _Terms:
    scaled = {name: factor * value for name, value in terms.items()}
    for value in filter(None, scaled.values()):
        _check_magnitude(value)
    return scaled


def _intersect_limits(
    constraint: Constraint, limits: dict[Hashable, Limit]
) -> dict[Hashable, Limit]:
    """Return the limit that `constraint` and the earlier `limits` put on its target."""
    (target, coefficient), *others = constraint.coefficients.items()
    if others:
        raise ValueError("a limit on an outcome can name no other column")
    low, high = sorted([constraint.low / coefficient, constraint.high / coefficient])
    earlier_low, earlier_high = limits.get(target, (low, high))
    low, high = max(low, earlier_low), min(high, earlier_high)
    if low > high:
        raise ValueError(f"it contradicts an earlier limit on {target!r}")
    if low == high:
        raise ValueError(
            f"the outcome {target!r} cannot be held at one value; give it an interval "
            "with <= and >=, or aim at the value"
        )
    return {target: (low, high)}
