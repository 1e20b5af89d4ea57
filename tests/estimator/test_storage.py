"""Models that this release or an earlier one stored."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from krogh_helpers import EnsembleRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)
X = np.random.default_rng(0).normal(size=(60, 3))


@pytest.fixture(scope="module")
def model():
    return EnsembleRegressor(random_state=0).fit(X, np.sin(X[:, 0]))


def load_stored(name):
    """Return a pickle from an earlier release, after storing it again with this one."""
    stored = pickle.loads(Path(__file__).with_name(name).read_bytes())
    return pickle.loads(pickle.dumps(stored))


def assert_fully_usable(model, table):
    prediction, intervals = model.predict(table), model.predict_interval(table)
    assert ((intervals[..., 0] < prediction) & (prediction < intervals[..., 1])).all()
    assert 0 < model.estimate_error().mse < np.inf
    assert len(model.suggest(table, 2)) == len(model.suggest(table, 2, goal="max")) == 2


@pytest.mark.slow
def test_pickle_opens_in_a_new_process(model):
    code = "import pickle, sys; m, x = pickle.load(sys.stdin.buffer); print(m.predict(x)[0])"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps((model, X[:1]))
    )
    assert float(printed) == model.predict(X[:1])[0]


def test_state_is_plain_data_with_a_format_number(model):
    def is_plain(value):
        if isinstance(value, dict | list | tuple):
            values = value.values() if isinstance(value, dict) else value
            return all(map(is_plain, values))
        return isinstance(value, np.ndarray | str | int | float | None)

    intervals, state = model.predict_interval(X), model.__getstate__()
    assert is_plain(state)
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict_interval(X), intervals
    )
    with pytest.raises(ValueError, match="stored in format 99"):
        EnsembleRegressor().__setstate__(state | {"format": 99})


def test_format_1_keeps_its_predictions():
    old = load_stored("format-1.pickle")
    model, table = old["model"], pd.DataFrame(old["X"])
    assert model.predict(table) == pytest.approx(np.mean(old["intervals"], 1), abs=1e-4)
    assert model.estimate_error().mse == pytest.approx(old["mse"], rel=1e-3)
    numbers = table.select_dtypes("number")
    assert_fully_usable(model, table.assign(**dict((1.01 * numbers).items())))


def test_format_1_with_scikit_learn_members_and_two_outputs():
    old = load_stored("format-1-scikit.pickle")
    model, table = old["model"], pd.DataFrame(old["X"])
    assert model.predict(table) == pytest.approx(np.array(old["predictions"]))
    assert clone(old["unfitted"]).steps == 7
    assert_fully_usable(model, table)


@pytest.mark.parametrize("name", ["default", "partial holdout", "keras"])
def test_format_2_keeps_its_predictions(name):
    old = load_stored("format-2.pickle")
    model, table = old["models"][name], pd.DataFrame(old["X"])
    expected = np.array(old["predictions"][name])
    assert model.predict(table) == pytest.approx(expected, rel=1e-4)
    assert model.doubted_.tolist() == ([5] if name == "default" else [])
    assert clone(old["unfitted"]).bounds == (0, 9)
    assert_fully_usable(model, table)


@pytest.mark.parametrize("name", ["series", "logarithmic"])
def test_format_3_keeps_its_predictions(name):
    old = load_stored("format-3.pickle")
    model, table = old["models"][name], pd.DataFrame(old["X"])
    expected = np.array(old["predictions"][name])
    assert model.predict(table) == pytest.approx(expected, rel=1e-5)
    assert model.related_ == "the same a, b, c, solvent"
    assert_fully_usable(model, table)
