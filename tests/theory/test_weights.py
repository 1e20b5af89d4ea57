import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import krogh_helpers as kh


def make_problem(seed, members=5, samples=40):
    rng = np.random.default_rng(seed)
    targets = rng.normal(size=samples)
    noise_std = rng.uniform(0.2, 2, (members, 1))
    predictions = targets + noise_std * rng.normal(size=(members, samples))
    return np.mean((predictions - targets) ** 2, axis=1), predictions, targets


def assert_equation_12(errors, predictions, weights):
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    margins = errors - np.mean((predictions - weights @ predictions) ** 2, axis=1)
    error = weights @ margins
    tolerance = 1e-8 * abs(error) + 1e-13 * errors[weights > 0].max()
    assert np.abs(margins - error)[weights > 0].max() <= tolerance
    assert margins.min() >= error - tolerance


def search_all_subsets(predictions, targets):
    """Compute the reference solution: solve each face of the simplex in closed form."""
    residuals = predictions - targets
    products = residuals @ residuals.T / len(targets)
    solutions = []
    for size in range(1, len(products) + 1):
        for subset in map(list, itertools.combinations(range(len(products)), size)):
            raw = np.linalg.solve(products[np.ix_(subset, subset)], np.ones(size))
            if raw.min() >= 0:
                solutions.append(np.zeros(len(products)))
                solutions[-1][subset] = raw / raw.sum()
    return min(solutions, key=lambda w: w @ products @ w)


@pytest.mark.parametrize("seed", range(10))
def test_matches_exhaustive_search(seed):
    errors, predictions, targets = make_problem(seed, members=6, samples=9)
    expected = search_all_subsets(predictions, targets)
    assert kh.optimal_weights(errors, predictions) == pytest.approx(expected, abs=1e-9)


@given(
    seed=st.integers(0, 10**6),
    members=st.integers(1, 30),
    samples=st.integers(1, 40),
    noise=st.sampled_from([0, 1e-4, 0.5]),
    duplicate_noise=st.sampled_from([None, 0, 1e-12, 1e-7, 1e-3]),
    outlier_scale=st.sampled_from([1, 1e3, 1e8]),
)
def test_equation_12_holds(
    seed, members, samples, noise, duplicate_noise, outlier_scale
):
    rng = np.random.default_rng(seed)
    _, predictions, targets = make_problem(seed, members, samples)
    if duplicate_noise is not None:
        predictions = predictions[rng.integers(0, members // 2 + 1, members)]
        predictions += duplicate_noise * rng.normal(size=predictions.shape)
    errors = np.mean((predictions - targets) ** 2, axis=1)
    errors *= np.exp(noise * rng.normal(size=members))
    if outlier_scale > 1:
        predictions = np.vstack(
            [predictions, outlier_scale * (2 + rng.random(samples))]
        )
        errors = np.append(errors, 1.1 * np.mean((predictions[-1] - targets) ** 2))
    assert_equation_12(errors, predictions, kh.optimal_weights(errors, predictions))


@pytest.mark.parametrize(("scale", "shift"), [(1e-7, 0), (1e7, 0), (1, 1e8)])
def test_weights_are_invariant_to_scale_and_shift(scale, shift):
    errors, predictions, _ = make_problem(0)
    transformed = kh.optimal_weights(errors * scale**2, predictions * scale + shift)
    assert transformed == pytest.approx(
        kh.optimal_weights(errors, predictions), abs=1e-7
    )


def test_identical_members_share_weight_unless_their_errors_differ():
    same = np.tile(np.arange(4.0), (3, 1))
    assert kh.optimal_weights([2, 2, 2], same) == pytest.approx([1 / 3] * 3)
    assert kh.optimal_weights([0, 0, 0], same) == pytest.approx([1 / 3] * 3)
    assert kh.optimal_weights([2, 1, 2], same).tolist() == [0, 1, 0]


def test_outputs_count_as_further_samples():
    errors, predictions, _ = make_problem(1)
    reshaped = kh.optimal_weights(errors, predictions.reshape(5, 20, 2))
    assert reshaped == pytest.approx(kh.optimal_weights(errors, predictions))


def test_shrinkage_runs_from_the_solution_to_uniform():
    errors, predictions, _ = make_problem(2)
    raw = kh.optimal_weights(errors, predictions)
    assert kh.optimal_weights(errors, predictions, 1) == pytest.approx([0.2] * 5)
    assert kh.optimal_weights(errors, predictions, 0.5) == pytest.approx(raw / 2 + 0.1)


@pytest.mark.parametrize(
    ("errors", "shrinkage", "message"),
    [
        ([1, -2], 0, "member_errors must not be negative; got -2"),
        ([1, np.nan], 0, "member_errors must be finite; got nan"),
        ([1, 2, 3], 0, r"member_errors .* 2 members; got shape \(3,\)"),
        ([1, 2], 1.5, "shrinkage must be from 0 to 1; got 1.5"),
        ([1, 2], np.nan, "shrinkage must be from 0 to 1; got nan"),
    ],
)
def test_invalid_argument_error_names_parameter(errors, shrinkage, message):
    with pytest.raises(ValueError, match=message):
        kh.optimal_weights(errors, np.eye(2), shrinkage)


PREDICTIONS = pd.DataFrame(
    [[-1.0, 0, 2], [3, 1, 0], [0, 4, 1]], ["tree", "net", "line"], [7, 3, 5]
)
SHARES = pd.Series([0.2, 0.7, 0.1], PREDICTIONS.index)
TARGETS = pd.Series([0.5, 2, -1], PREDICTIONS.columns)


@pytest.mark.parametrize(
    ("compute", "values"),
    [
        (lambda table, errors: kh.optimal_weights(errors, table), SHARES),
        (lambda table, errors: kh.estimate_error(errors, table), SHARES),
        (kh.ambiguity, SHARES),
        (lambda table, targets: kh.decompose(table, targets).error, TARGETS),
        (lambda table, targets: kh.linear_combination(table, targets)[0], TARGETS),
        (lambda table, mask: kh.holdout_errors(table, TARGETS, mask), PREDICTIONS > 0),
    ],
)
def test_labels_are_aligned_or_rejected(compute, values):
    expected = pytest.approx(compute(PREDICTIONS.to_numpy(), values.to_numpy()))
    shuffled = values.iloc[(slice(None, None, -1),) * values.ndim]
    assert compute(PREDICTIONS, shuffled) == expected
    assert compute(PREDICTIONS, values.reset_index(drop=True)) == expected
    with pytest.raises(ValueError, match="differ from those of predictions"):
        compute(PREDICTIONS, values.set_axis(list("abc")))


def test_targets_match_unlabeled_samples_by_position():
    table = pd.DataFrame(PREDICTIONS.to_numpy())
    expected = kh.decompose(PREDICTIONS, TARGETS).error
    assert kh.decompose(table, TARGETS.set_axis([2, 0, 1])).error == expected
