import numpy as np
import pandas as pd
import pytest

from krogh_helpers.planning.constraints import filter_candidates, parse_constraints
from krogh_helpers.sheets.names import find_column

COLUMNS = ["a", "b", "Flow Rate", "T<=5 (°C)", "lambda", "µ", "cost", "yield"]
INF = np.inf


def parse_texts(texts):
    return parse_constraints(
        texts, lambda name: find_column(name, COLUMNS), ["cost", "yield"]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a+b=100", [({"a": 1, "b": 1}, 100, 100)]),
        (" A == 2*b ", [({"a": 1, "b": -2}, 0, 0)]),
        ("-(a - 1) / 4 + b * .5 >= 1e1", [({"a": -0.25, "b": 0.5}, 9.75, INF)]),
        ("`flow rate` + FLOWRATE ≤ 5%", [({"Flow Rate": 2}, -INF, 5)]),
        ("`T<=5 (°C)` <= 007", [({"T<=5 (°C)": 1}, -INF, 7)]),
        ("lambda − µ + a - a ≥ 0", [({"lambda": 1, "µ": -1}, 0, INF)]),
        ("1 <= a <= 2", [({"a": -1}, -INF, -1), ({"a": 1}, -INF, 2)]),
    ],
)
def test_parse_constraints_collects_linear_terms(text, expected):
    constraints, limits = parse_texts(text)
    assert [(c.coefficients, c.low, c.high) for c in constraints] == expected
    assert limits == {}


def test_parse_constraints_intersects_limits_on_each_target():
    texts = ["2 * Cost <= 6.4", "50 <= yield <= 90", "-yield <= -60"]
    assert parse_texts(texts) == ([], {"cost": (-INF, 3.2), "yield": (60, 90)})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a form"),
        ("a + b", "expected a form"),
        ("a < 3", "with =, <= or >="),
        ("a =< 3", "expected a form"),
        ("a != 3", "expected a form"),
        ("a <= ", "expected a form"),
        ("2a <= 3", "expected a form"),
        ("a <= 3,5", "expected a form"),
        ("flow rate <= 3", "backticks"),
        ("`flow rate <= 3", "backticks"),
        ("print(a) = 1", "expected a form"),
        ("a.real = 1", "expected a form"),
        (5, "expected a form"),
        ("a * b <= 3", "must be linear"),
        ("a ** 2 <= 3", "must be linear"),
        ("1 / a <= 3", "must be linear"),
        ("a / 0 <= 3", "must be linear"),
        ("a <= 1e999", "must be finite"),
        ("a - a = 0", "no column"),
        ("z <= 3", "no column 'z'"),
        ("cost + a <= 3", "no other column"),
        ("cost = 3", "cannot be held at one value"),
        ("4 <= cost <= 3", "contradicts"),
    ],
)
def test_malformed_constraint_error_is_one_line_that_quotes_it(text, cause):
    with pytest.raises(ValueError, match=cause) as error:
        parse_texts(["b >= 0", text])
    assert str(error.value).startswith(f"constraint {text!r}: ")
    assert "\n" not in str(error.value)


def test_filter_candidates_ignores_binary_rounding_and_excludes_missing_values():
    table = pd.DataFrame({"a": [0.1, 0.1, np.nan, 0.3], "b": [0.2, 0.2001, 0.3, 0]})
    constraints, _ = parse_texts(["a + b = 0.3", "b >= 0"])
    assert filter_candidates(table, constraints).tolist() == [True, False, False, True]


def test_filter_candidates_names_constraint_that_excludes_every_row():
    table = pd.DataFrame({"a": [1, 2], "b": [3, 4], "µ": ["x", "y"]})
    with pytest.raises(ValueError, match=r"none of the 2 .* constraint 'b >= 5'$"):
        filter_candidates(table, parse_texts(["a <= 1", "b >= 5"])[0])
    with pytest.raises(ValueError, match="'µ <= 1': 'µ' is not a numeric input"):
        filter_candidates(table, parse_texts("µ <= 1")[0])


@pytest.mark.parametrize(
    ("text", "coefficient", "high"),
    [
        ("dye <= 8% * wax", -0.08, 0),
        ("dye <= wax * 2 * 4%", -0.08, 0),
        ("dye <= 2 * 4% * wax", -0.08, 0),
        ("dye <= wax * (100% - 8%)", -0.92, 0),
        ("dye <= wax / 50%", -2, 0),
        ("dye <= 50% * (wax + 6%) + 1%", -0.5, 4),
    ],
)
def test_percentage_is_a_fraction_only_in_a_factor_of_a_column(text, coefficient, high):
    (constraint,), _ = parse_constraints(text, str)
    assert constraint.coefficients == pytest.approx({"dye": 1, "wax": coefficient})
    assert constraint.high == pytest.approx(high)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dye <= 8% * 50", "ambiguous"),
        ("1e308 * dye <= 1", "magnitudes"),
        ("1e90 * dye * 1e90 <= 1", "magnitudes"),
        ("dye / 1e999 + wax <= 1", "magnitudes"),
        ("1e-999 * dye + wax <= 1", "magnitudes"),
    ],
)
def test_ambiguous_or_overflowing_number_is_an_error(text, message):
    with pytest.raises(ValueError, match=message):
        parse_constraints(text, str)
