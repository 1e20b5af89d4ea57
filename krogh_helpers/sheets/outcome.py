"""What `advise` knows about one target."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .._validation import Indices
from ..acquisition.goals import Goal
from ..estimator.error import ErrorEstimate
from ..estimator.importance import compute_permutation_importance
from ..estimator.regressor import EnsembleRegressor
from ..planning.experiments import RowStatus
from ..planning.fitting import TargetFit
from ..tables.encoder import sample_indices
from .schema.inference import Schema

# Limits on time.
_MAX_RANKED_INPUT_COUNT, _EFFECT_ROW_COUNT, _EFFECT_POINT_COUNT = (100, 100, 20)


@dataclass(frozen=True)
class Outcome:
    """One target's measurements and, if there are enough of them, its model.

    Attributes
    ----------
    measured, inputs
        The labels as typed, and the inputs of their rows.
    model, error
        The fitted model and its estimated error. None with too few labels, or equal ones.
    predictions
        `prediction`, `low`, `high` and `ambiguity` for each candidate, or None without a
        model or candidates. They are computed when first read.
    importance
        The permutation importance by input, largest first: the factor on the out-of-fold
        RMSE when that input is shuffled.
    """

    measured: pd.Series
    inputs: pd.DataFrame
    goal: Goal
    _schema: Schema = field(repr=False)
    _fit: TargetFit | None = field(default=None, repr=False)
    model: EnsembleRegressor | None = None
    error: ErrorEstimate | None = None
    importance: pd.Series | None = None

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        rows = self._schema.experiments.find_rows(RowStatus.CANDIDATE)
        if self._fit is None or not len(rows):
            return None
        return predict_rows(self._fit, rows).set_axis(
            self._schema.sheet.get_row_labels(rows)
        )

    def sound(self) -> pd.Series:
        """Return the inliers: `measured` without the labels that were winsorized."""
        outliers = self.model.doubted_ if self.model else np.empty(0, int)
        return self.measured.iloc[np.delete(np.arange(len(self.measured)), outliers)]

    def effect(self, name: Hashable) -> pd.DataFrame:
        """Return the partial dependence on the input `name`, indexed by its values.

        `prediction` is the mean over the measured rows with that input set to each value,
        and `spread` is the members' standard deviation.
        """
        if self.model is None:
            raise ValueError("there is no model yet; measure more rows first")
        column = self.inputs[name].dropna()
        if column.dtype == "category" or column.nunique() < 3:
            values = column.value_counts().index[
                : min(column.nunique(), _EFFECT_POINT_COUNT)
            ]
        else:
            values = np.linspace(column.min(), column.max(), _EFFECT_POINT_COUNT)
        rows = self.inputs.iloc[sample_indices(len(self.inputs), _EFFECT_ROW_COUNT)]
        table = pd.concat([rows] * len(values))
        table[name] = np.repeat(np.asarray(values), len(rows))
        members = self.model.predict_members(table)
        curves = members.reshape(len(members), len(values), -1).mean(axis=2)
        mean = self.model.weights_ @ curves
        spread = np.sqrt(self.model.weights_ @ np.square(curves - mean))
        return pd.DataFrame({"prediction": mean, "spread": spread}, list(values))


def build_outcome(
    schema: Schema, name: Hashable, goal: Goal, fit: TargetFit | None
) -> Outcome:
    """Return the outcome of the target `name`, with rows labelled as in the tables."""
    measured = schema.labels[name].dropna()
    row_labels = schema.sheet.get_row_labels(measured.index.to_numpy())
    inputs = schema.experiments.inputs.loc[measured.index].set_axis(row_labels)
    outcome = Outcome(measured.set_axis(row_labels), inputs, goal, schema, fit)
    if fit is None:
        return outcome
    outcome = replace(outcome, model=fit.model, error=fit.error)
    if not 1 < inputs.shape[1] <= _MAX_RANKED_INPUT_COUNT:
        return outcome
    importance = compute_permutation_importance(fit.model.ensemble_)
    return replace(outcome, importance=importance)


def predict_rows(fit: TargetFit, rows: Indices) -> pd.DataFrame:
    """Return `fit.predict_table`, rounded to three digits of the error."""
    table = fit.predict_table(rows)
    errors = np.full(len(table), (fit.inlier_error or fit.error).mse ** 0.5)
    if fit.model.scale_ == "log":  # where small values have small errors
        errors = np.minimum(errors, (table.high - table.low).to_numpy())
    decimals = 2 - np.floor(np.log10(np.where(errors > 0, errors, 1e-6))).astype(int)
    for count in pd.unique(decimals):
        counts = dict.fromkeys(table, count) | {"ambiguity": 2 * count - 2}  # a square
        table.loc[decimals == count] = table[decimals == count].round(counts)
    return table
