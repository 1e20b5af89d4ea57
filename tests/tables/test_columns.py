import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from krogh_helpers import EnsembleRegressor

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "dose": rng.uniform(0, 9, 40).round(2),
        "drug": rng.choice(["None", "Na", "K"], 40),
    }
)
Y = TABLE.dose + TABLE.drug.map({"None": 0, "Na": 5, "K": 10})


def fit_model(table=TABLE, y=Y):
    return EnsembleRegressor(estimators=[LinearRegression()], random_state=0).fit(
        table, y
    )


def test_categories_are_encoded_and_none_is_one_of_them():
    model = fit_model()
    assert model.predict(TABLE) == pytest.approx(Y, abs=1e-4)
    odd = model.predict(pd.DataFrame({"dose": 1.0, "drug": ["unseen", None]}))
    assert odd == pytest.approx([6, 6], abs=1e-3)  # between the known labels


def test_columns_are_matched_by_name_and_rows_by_position():
    index = [30, 10, 10, 7] * 10
    model = fit_model(TABLE.set_axis(index), Y.set_axis(index[::-1]))
    shuffled = TABLE.assign(extra="x")[["extra", "drug", "dose"]]
    assert np.array_equal(model.predict(shuffled), fit_model().predict(TABLE))
    with pytest.raises(ValueError, match=r"lacks columns .*\['dose'\]"):
        model.predict(TABLE[["drug"]])


def test_missing_number_gets_its_own_effect_and_inputs_are_not_changed():
    table = TABLE.assign(dose=TABLE.dose.where(TABLE.index > 7).astype("Float64"))
    copy, y = table.copy(), Y - TABLE.dose + table.dose.fillna(-20)
    assert fit_model(table, y).predict(table) == pytest.approx(
        y.to_numpy(float), abs=1e-3
    )
    assert table.equals(copy)


@pytest.mark.parametrize(
    "form", [lambda d: d, lambda d: d.astype(str), lambda d: d.tz_localize("CET")]
)
def test_dates_are_numbers(form):
    days = pd.DataFrame({"day": form(pd.date_range("2024-01-01", periods=20))})
    assert fit_model(days, np.arange(20)).predict(days) == pytest.approx(
        range(20), abs=1e-4
    )


def test_targets_follow_the_same_rules():
    as_text = fit_model(y=Y.map(lambda value: str(value).replace(".", ",")))
    assert np.array_equal(as_text.predict(TABLE), fit_model().predict(TABLE))
    with pytest.raises(ValueError, match="the target 'drug' must hold numbers"):
        fit_model(y=TABLE.drug)


def test_binned_numbers_are_categories():
    bins = pd.DataFrame({"dose": pd.cut(TABLE.dose, 3)})
    codes = bins.dose.cat.codes
    assert fit_model(bins, codes).predict(bins) == pytest.approx(codes, abs=1e-4)


def test_numbers_that_span_decades_get_a_logarithm():
    dose = np.append(0, np.logspace(-9, -3, 39))[:, None]
    y = np.log10(dose[:, 0] + 1e-9)
    assert fit_model(dose, y).predict(dose) == pytest.approx(y, abs=0.3)
    assert np.isfinite(fit_model(dose, y).predict([[-1.0], [np.nan]])).all()


@pytest.mark.parametrize("gap", [{"dose": np.nan}, {"drug": "unseen"}])
def test_unknown_input_widens_the_interval_and_raises_the_estimate(gap):
    noise = np.random.default_rng(0).normal(0, 0.1, 40)
    model, incomplete = fit_model(y=Y + noise), TABLE.assign(**gap)
    low, high = model.predict_interval(incomplete).T
    assert np.mean((low < Y) & (high > Y)) > 0.75
    pool = pd.concat([TABLE, incomplete[:8]])
    truth = np.mean((model.predict(pool) - Y[pool.index]) ** 2)
    assert 0.5 < model.estimate_error(pool).mse / truth < 5


@pytest.mark.parametrize("gap", [True, None])
def test_booleans_are_one_and_zero_with_or_without_a_missing_value(gap):
    stirred = [True, False] * 10 + [gap]
    model = fit_model(pd.DataFrame({"s": stirred}), [4, 1] * 10 + [4])
    for cells in ([1, 0], [True, False, None], ["TRUE", "FALSE"]):
        assert model.predict(pd.DataFrame({"s": cells}))[:2] == pytest.approx([4, 1])


def test_another_notation_is_parsed_correctly_or_raises():
    model = fit_model(
        TABLE.assign(dose=TABLE.dose.map(lambda d: str(d).replace(".", ",")))
    )
    for doses in (["2,375"], ["2.375", "0.5"], [2.375]):
        rows = pd.DataFrame({"dose": doses, "drug": "None"})
        assert model.predict(rows)[0] == pytest.approx(2.375, abs=1e-3)
    with pytest.raises(ValueError, match=r"'2\.375' could have"):
        model.predict(pd.DataFrame({"dose": ["2.375"], "drug": "None"}))


def test_polars_columns_are_matched_by_name():
    table = pl.from_pandas(TABLE)
    model = fit_model(table, pl.Series(Y))
    assert model.feature_names_in_.tolist() == ["dose", "drug"]
    assert model.predict(table.select("drug", "dose")) == pytest.approx(Y, abs=1e-4)
    assert fit_model().predict(table.select("drug", "dose")) == pytest.approx(
        Y, abs=1e-4
    )


@pytest.mark.filterwarnings("ignore::krogh_helpers.DoubtedLabel")
def test_sentinel_input_is_missing_unless_other_values_are_near():
    def predict_with(value, shift):
        table = TABLE.assign(dose=(TABLE.dose + shift).mask(TABLE.index == 3, value))
        return fit_model(table).predict(table)

    assert np.array_equal(predict_with(-999, 0), predict_with(np.nan, 0))
    assert np.array_equal(predict_with(-999, -4), predict_with(np.nan, -4))
    assert not np.allclose(predict_with(-999, -1002), predict_with(np.nan, -1002))
