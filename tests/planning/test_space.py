import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from krogh_helpers.planning.constraints import parse_constraints
from krogh_helpers.planning.mixtures import infer_mixtures
from krogh_helpers.planning.ranges import make_range
from krogh_helpers.planning.space import build_search_space

NO_ROWS = pd.DataFrame()


def build_space(specs, texts=(), measured=NO_ROWS, held=()):
    return build_search_space(specs, measured, parse_constraints(texts, str)[0], held)


def draw_rows(specs, texts=(), measured=NO_ROWS, best_count=0):
    return build_space(specs, texts, measured).draw_candidates(measured[:best_count])


def make_mixture(rng, part_count, row_count=12):
    parts = 100 * rng.dirichlet(np.ones(part_count), row_count)
    return pd.DataFrame(parts, columns=list("abcdefgh"[:part_count])).round(1)


@pytest.mark.parametrize(
    ("spec", "measured", "expected"),
    [
        (None, [0.1, 0.4, 0.2], [0.1, 0.2, 0.3, 0.4]),
        (None, [2, 5], [2, 3, 4, 5]),
        (None, [-2, 0], [-2, -1, 0]),
        ((0, 0.03), [0.01, 0.02], [0, 0.01, 0.02, 0.03]),
        ((0.5, 2, 0.7), [], [0.5, 1.2, 1.9]),
        ((1, 3), [], np.arange(10, 31) / 10),
        ((0.25, 8), [], np.arange(25, 801) / 100),
        ((0, 1000), [], np.arange(0, 1001, 10)),
        ([8, 2, 8], [1, 3], [8, 2]),
        (None, ["K", "Na", "K"], ["K", "Na"]),
    ],
)
def test_small_range_is_listed_at_sheet_precision(spec, measured, expected):
    table = draw_rows({"a": spec}, measured=pd.DataFrame({"a": measured}))
    assert table.a.tolist() == list(expected)


@pytest.mark.parametrize(
    ("spec", "measured", "cause"),
    [
        ((5, 5), [1], "is empty"),
        ((5, 1), [1], "is empty"),
        ((0, 1, 2), [1], "is empty"),
        ((0, 1, -1), [1], "is empty"),
        ([], [1], "must be"),
        (3, [1], "must be"),
        ((0, np.inf), [1], "two or three numbers"),
        (None, [1, 1], "no measured range"),
        ((0, 1), ["K"], "is categorical"),
    ],
)
def test_invalid_range_error_names_column(spec, measured, cause):
    with pytest.raises(ValueError, match=f"'a'.*{cause}"):
        make_range("a", spec, pd.Series(measured))


def test_large_space_is_sampled_uniformly_and_densely_near_best():
    measured = pd.DataFrame(np.full((1, 8), 0.777))
    table = draw_rows(dict.fromkeys(measured, (0, 1)), measured=measured, best_count=1)
    assert len(table) < 7000
    assert (table.min().max(), table.max().min()) == (0, 1)
    assert (table < 0.25).mean().min() > 0.15
    assert ((table - 0.777).abs().max(axis=1) < 0.1).sum() > 400


@pytest.mark.parametrize(
    ("spec", "measured", "is_logarithmic"),
    [
        ((1e-4, 50), [], True),
        ((0.02, 20), [3, 11, 17], True),
        (None, [0.03, 0.1, 0.3, 1, 3], True),
        (None, [0, 0.001, 0.01, 0.1, 1], True),
        ((1, 120), [], False),
        ((0, 5000), [], False),
        ((1, 5000, 1), [], False),
        ((-1, 5000), [1, 10, 100], False),
        (None, [0.0004, 0.31, 0.52, 0.77, 0.98], False),
    ],
)
def test_range_over_decades_is_logarithmic(spec, measured, is_logarithmic):
    values = make_range("a", spec, pd.Series(measured, dtype=float))
    assert bool(values.log_offset) == is_logarithmic
    ends = spec[:2] if spec else [min(measured), max(measured)]
    assert values.from_unit(np.array([-0.03, 1.03])).tolist() == list(ends)


@pytest.mark.parametrize("texts", [[], ["a + b + dose = 100"], ["a + 2 * dose <= 70"]])
def test_each_decade_gets_equal_share_of_candidates(texts):
    table = draw_rows({"dose": (2e-4, 20), "a": (0, 100), "b": (0, 100)}, texts)
    counts = np.histogram(np.log10(table.dose / 2e-4).clip(0, 5), 5, (0, 5))[0]
    assert counts / len(table) == pytest.approx(0.2, abs=0.04)
    assert (table.dose.min(), table.dose.max()) == (2e-4, 20)


@pytest.mark.parametrize("seed", range(10))
def test_random_constraints_hold_exactly_at_steps(seed):
    """In whole hundredths, so that the check itself has no rounding."""
    rng = np.random.default_rng(seed)
    names = list("abcdefgh"[: rng.integers(4, 9)])
    steps, lows = (
        rng.choice([1, 5, 10, 25], len(names)),
        rng.integers(-99, 99, len(names)),
    )
    highs, feasible = (
        lows + 200 * steps,
        lows + steps * rng.integers(40, 160, len(names)),
    )
    matrix = rng.integers(1, 6, (3, len(names))) * rng.choice([-1, 1], (3, len(names)))
    operators = ["=", rng.choice(["=", "<="]), ">="]
    texts = [
        " + ".join(
            f"{weight} * {name}" for weight, name in zip(row, names, strict=True)
        )
        + f" {operator} {row @ feasible / 100}"
        for row, operator in zip(matrix, operators, strict=True)
    ]
    specs = dict(zip(names, map(tuple, np.c_[lows, highs, steps] / 100), strict=True))
    measured = pd.DataFrame([highs / 100], columns=names)
    table = draw_rows(specs, texts, measured, best_count=seed % 2)

    hundredths = (100 * table.to_numpy()).round().astype(int)
    assert (table.to_numpy() == hundredths / 100).all()
    assert ((hundredths >= lows) & (hundredths <= highs)).all()
    assert ((hundredths - lows) % steps == 0).all()
    excess = (hundredths - feasible) @ matrix.T
    assert (excess[:, 0] == 0).all()
    assert (excess[:, 1] == 0 if operators[1] == "=" else excess[:, 1] <= 0).all()
    assert (excess[:, 2] >= 0).all()
    assert len(table) > 500


@pytest.mark.parametrize(
    "texts",
    [["{} = 100"], ["99.9 <= {} <= 100.1"], ["{} <= 100", "{} >= 100"]],
    ids=["equality", "thin band", "implied equality"],
)
def test_simplex_is_covered_uniformly_up_to_its_faces(texts):
    texts = [text.format("a + b + c + d + e + f") for text in texts]
    table = draw_rows(dict.fromkeys("abcdef", (0, 100, 0.1)), texts)
    assert len(table) > 3900
    for _, part in table.items():
        assert stats.kstest(part / 100, stats.beta(1, 5).cdf).statistic < 0.08
        assert part.min() == 0


def test_tiny_region_of_large_grid_is_found_whole():
    table = draw_rows(dict.fromkeys("abcd", (0, 1000, 1)), ["a + b + c + d <= 4"])
    expected = {row for row in itertools.product(range(5), repeat=4) if sum(row) <= 4}
    assert set(table.itertuples(index=False)) == expected


def test_constraint_covers_listed_and_held_inputs():
    specs = {"a": [5, 12.5, 40], "b": (0, 100), "c": (0, 100), "solvent": ["x", "y"]}
    measured = pd.DataFrame({"salt": [1, 2.25]})
    space = build_space(specs, ["a + b + c + salt = 100"], measured, held=["salt"])
    table = space.draw_candidates(NO_ROWS)
    assert table.eval("a + b + c").to_numpy() == pytest.approx(97.75)
    assert table.groupby(["a", "solvent"]).size().gt(40).sum() == 6


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a <= 9", "a + b >= 30"], r"the constraint 'a \+ b >= 30'$"),
        (["a + b = 7.25"], r"steps satisfy the constraint 'a \+ b = 7.25'$"),
        (["a >= 6", "c <= 5", "a + b <= 5"], r"'a >= 6' together with 'a \+ b <= 5'$"),
        (["a + z <= 5"], r"'a \+ z <= 5': 'z' is neither a varied input"),
        (["a + solvent <= 5"], "'solvent' is not a numeric input"),
    ],
)
@pytest.mark.parametrize("step", [1, 0.1])
def test_infeasible_constraint_is_named(texts, message, step):
    specs = dict.fromkeys("abc", (0, 10, step)) | {"solvent": ["x", "y"]}
    with pytest.raises(ValueError, match=message):
        draw_rows(specs, texts)


@pytest.mark.parametrize("part_count", range(2, 7))
@pytest.mark.parametrize("remainder_count", [0, 1])
def test_inferred_mixture_keeps_its_total(part_count, remainder_count):
    rng = np.random.default_rng(part_count)
    measured = make_mixture(rng, part_count)
    parts = list(measured)
    measured.iloc[0] = [100] + [0] * (part_count - 1)
    measured["heat"] = rng.integers(20, 90, 12)
    space = build_space(dict.fromkeys(measured.columns[remainder_count:]), (), measured)
    table = space.draw_candidates(measured[:2])

    assert list(map(str, space.mixtures)) == [f"{' + '.join(parts)} = 100"]
    assert space.remainders == parts[:remainder_count]
    assert table[parts].sum(axis=1).to_numpy() == pytest.approx(100)
    assert table.equals(table.round(1).clip(measured.min(), measured.max(), axis=1))
    assert len(table) > 2000
    assert table.a.max() > 70


@pytest.mark.parametrize(
    ("text", "is_inferred"),
    [
        ("a + b + c = 90", False),
        ("a + b + c <= 100", False),
        ("a + 2 * b + 3 * c <= 200", True),
    ],
)
def test_declared_sum_replaces_inferred_mixture(text, is_inferred):
    measured = make_mixture(np.random.default_rng(0), 3)
    space = build_space(dict.fromkeys("abc", (0, 100)), [text], measured)
    assert bool(space.mixtures) == is_inferred
    totals = space.draw_candidates(NO_ROWS).sum(axis=1)
    assert np.allclose(totals, 100) == is_inferred


@pytest.mark.parametrize("texts", [["a + b + 2 * c <= 60"], ["a >= 70", "c >= 45"]])
def test_conflict_with_inferred_mixture_is_named(texts):
    measured = make_mixture(np.random.default_rng(0), 3)
    with pytest.raises(ValueError, match=r"'a \+ b \+ c = 100', which holds") as caught:
        draw_rows(dict.fromkeys("abc", (0, 100)), texts, measured)
    assert all(text in str(caught.value) for text in texts)


@pytest.mark.parametrize("part_count", [3, 4, 5])
@pytest.mark.parametrize(("total", "decimals"), [(1, 2), (100, 0)])
def test_rounded_parts_are_a_mixture(part_count, total, decimals):
    parts = total * np.random.default_rng(0).dirichlet(np.full(part_count, 6), 25)
    (mixture,) = infer_mixtures(pd.DataFrame(parts.round(decimals)))
    assert (len(mixture.coefficients), mixture.low) == (part_count, total)


def test_infeasible_inferred_mixture_is_named():
    measured = pd.DataFrame({"a": [1, 4, 6, 7, 9], "b": [9, 6, 4, 3, 1]})
    with pytest.raises(
        ValueError, match=r"'a \+ b = 10', which holds in every measured"
    ):
        draw_rows({"a": (0, 2), "b": (0, 2)}, measured=measured)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(30, 70), (50, 50), (70, 30)] * 3, []),
        ([(15, 75), (35, 55), (70, 20)], []),
        ([(0, 8), (2, 6), (4, 4), (6, 2), (8, 0)], ["0 + 1 = 8"]),
        (
            [row for row in itertools.product([0, 0.5, 1], repeat=3) if sum(row) == 1],
            ["0 + 1 + 2 = 1"],
        ),
    ],
)
def test_mixture_needs_more_rows_than_chance_explains(rows, expected):
    assert list(map(str, infer_mixtures(pd.DataFrame(rows)))) == expected


def test_independent_inputs_are_rarely_a_mixture():
    rng = np.random.default_rng(0)
    shapes = rng.integers([3, 2], [7, 6], (100, 2))
    tables = [pd.DataFrame(10 * rng.integers(1, 5, shape)) for shape in shapes]
    assert sum(bool(infer_mixtures(table)) for table in tables) <= 1
