"""Users' own scikit-learn models as base learners."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import krogh_helpers as kh

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"heat": rng.uniform(300, 400, 60), "salt": rng.choice(["K", "Na"], 60)}
)
Y = TABLE.heat / 10 + 3 * (TABLE.salt == "K")
KNOWN, POOL = TABLE[:40], TABLE[40:]


def fit_model(*estimators, x=KNOWN, groups=None, **options):
    model = kh.EnsembleRegressor(estimators=estimators, random_state=0, **options)
    return model.fit(x, Y[:40], groups)


def make_named_pipeline():
    columns = make_column_transformer(
        (OneHotEncoder(), ["salt"]), ("passthrough", ["heat"])
    )
    return make_pipeline(columns, LinearRegression())


@pytest.mark.parametrize(
    "estimator",
    [
        make_named_pipeline(),
        FrozenEstimator(make_named_pipeline().fit(TABLE, Y)),
        make_pipeline(
            FunctionTransformer(lambda t: np.c_[t.heat, t.salt == "K"]),
            LinearRegression(),
        ),
        make_pipeline(StandardScaler(), LinearRegression()),  # this one needs numbers
    ],
)
def test_each_model_gets_the_form_of_the_table_that_it_needs(estimator):
    model, shuffled = (
        fit_model(estimator),
        POOL.assign(extra=1)[["salt", "extra", "heat"]],
    )
    assert model.predict(shuffled) == pytest.approx(Y[40:], abs=1e-4)
    assert model.estimate_error(shuffled).mse < 1e-6
    assert len(set(model.suggest(shuffled[1:], 3, pending=POOL[:1]))) == 3


def test_frozen_model_of_an_array_keeps_its_units_and_survives_storage():
    x = TABLE[["heat"]].to_numpy()
    frozen = FrozenEstimator(LinearRegression().fit(x[40:], Y[40:]))
    model = pickle.loads(pickle.dumps(fit_model(frozen, x=x[:40])))
    assert model.predict(x) == pytest.approx(frozen.predict(x))
    assert len(model.suggest(x[40:], 2)) == 2


def test_named_learners_join_the_defaults_and_expose_their_parameters():
    model = fit_model(("line", Ridge(2)), "default", Ridge(), steps=20)
    assert model.kinds_[:2] + model.kinds_[-1:] == ["line", "network", "2: Ridge"]
    assert model.get_params()["line__alpha"] == 2
    model.set_params(line=LinearRegression(), line__fit_intercept=False)
    assert model.estimators[0][1].get_params()["fit_intercept"] is False


def test_search_sets_named_parameters_and_passes_groups_on():
    model = kh.EnsembleRegressor(estimators=[("line", Ridge())])
    grid, groups = {"line__alpha": [1e3, 1e-3]}, np.arange(60) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            model.set_fit_request(groups=True), grid, cv=GroupKFold(3)
        )
        search.fit(TABLE, Y, groups=groups)
    assert search.best_params_ == {"line__alpha": 1e-3}
    assert search.best_estimator_.holdout_masks_.sum(axis=1).tolist() == [10] * 6


@pytest.mark.parametrize(
    ("estimators", "options", "message"),
    [
        ([LogisticRegression()], {}, "a classifier"),
        ([make_pipeline(StandardScaler(), LogisticRegression())], {}, "a classifier"),
        ([Ridge], {}, "must be a scikit-learn regressor"),
        (["forest"], {}, "must be a scikit-learn regressor"),
        ([("a", Ridge()), ("a", Ridge())], {}, "two entries named 'a'"),
        ([("steps", Ridge())], {}, "cannot use the name"),
        ([Ridge()], {"steps": 5}, "steps sets the built-in networks"),
        ([Ridge()], {"hidden_layers": (5,)}, "hidden_layers sets the built-in"),
    ],
)
def test_invalid_or_ignored_options_raise(estimators, options, message):
    with pytest.raises(ValueError, match=message):
        fit_model(*estimators, **options)


def test_only_a_useless_learner_is_reported():
    with pytest.warns(RuntimeWarning) as caught:
        fit_model(("line", Ridge()), ("mean", DummyRegressor()))
    assert [str(w.message)[:29] for w in caught] == ["The base learner 'mean' is no"]


def test_losing_or_gaining_column_names_warns_as_in_scikit_learn():
    named, unnamed = fit_model(Ridge()), fit_model(Ridge(), x=KNOWN.to_numpy())
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert named.predict(POOL.to_numpy()) == pytest.approx(named.predict(POOL))
    with pytest.warns(UserWarning, match="was fitted without feature names"):
        unnamed.predict(POOL)
    with warnings.catch_warnings(action="error"):
        named.predict(POOL), unnamed.predict(POOL.to_numpy())
