import numpy as np
import pytest

import krogh_helpers as kh
from krogh_helpers.networks.backend import keras
from krogh_helpers.networks.combination import Combination

rng = np.random.default_rng(0)
TARGETS = rng.normal(0.5, 1, 40)
EXPERTS = 0.7 * TARGETS + rng.normal(size=(3, 40))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("sum_to_one", [False, True])
@pytest.mark.slow
def test_gradient_descent_matches_linear_combination(intercept, sum_to_one, tmp_path):
    layer = Combination(intercept, sum_to_one)
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile(keras.optimizers.SGD(0.1, 0.5), "mse")
    for _ in range(80):
        model.train_on_batch(EXPERTS.T, TARGETS[:, None])
    weights, constant = kh.linear_combination(EXPERTS, TARGETS, intercept, sum_to_one)
    assert layer.member_weights().numpy() == pytest.approx(weights, abs=1e-4)
    assert layer.constant.numpy() == pytest.approx(constant, abs=1e-4)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert np.array_equal(loaded(EXPERTS.T), model(EXPERTS.T))


def test_combination_represents_mean_and_single_member():
    layer = Combination(sum_to_one=True)
    assert layer(EXPERTS.T).numpy()[:, 0] == pytest.approx(EXPERTS.mean(0), abs=1e-6)
    layer.kernel.assign([0, 1, 0])
    assert layer(EXPERTS.T).numpy()[:, 0] == pytest.approx(EXPERTS[1], abs=1e-6)
