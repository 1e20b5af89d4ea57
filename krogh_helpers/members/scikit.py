"""Any scikit-learn regressor as a base learner."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
from sklearn import preprocessing
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils.parallel import Parallel, delayed

from .._validation import Array
from ..tables.encoder import Rows, Table
from .base import BaseLearner, FittedLearner, Masks, Progress, ignore_progress

#: Estimators that depend on the identity or the units of their input columns.
_TABLE_READERS = (
    ColumnTransformer,
    FrozenEstimator,
    preprocessing.FunctionTransformer,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.TargetEncoder,
)
#: Parameters that refer to input columns, by name or by index.
_COLUMN_PARAMETERS = ("monotonic_cst", "interaction_cst", "categorical_features")


@dataclass(frozen=True)
class FittedRegressors(FittedLearner):
    """Clones of one regressor, each fitted without one hold-out."""

    models: list[BaseEstimator]
    reads_table: bool

    def predict(self, rows: Rows) -> Array:
        x = _get_inputs(rows, self.reads_table)
        return np.atleast_3d([model.predict(x) for model in self.models])

    def needs_table(self) -> bool:
        return self.reads_table

    def is_frozen(self) -> bool:
        """Whether the model was fitted beforehand, to untransformed targets."""
        return isinstance(self.models[0], FrozenEstimator)


@dataclass(frozen=True)
class Regressors(BaseLearner):
    """Clones of `estimator`. Their targets are not standardized."""

    estimator: BaseEstimator

    def fit(
        self,
        rows: Rows,
        y: Array,
        held_out: Masks,
        rng: np.random.Generator,
        progress: Progress = ignore_progress,
    ) -> FittedRegressors:
        reads_table = _needs_table(self.estimator, rows.encoder.names)
        jobs = (
            delayed(_fit_clone)(
                self.estimator,
                _get_inputs(rows[~mask], reads_table),
                y[~mask],
                int(rng.integers(2**31)),
            )
            for mask in held_out
        )
        models = Parallel()(jobs)
        progress(1)
        return FittedRegressors(models, reads_table)


def _get_inputs(rows: Rows, reads_table: bool) -> Table:
    if not reads_table:
        return rows.features.astype(float)
    assert rows.table is not None  # kept because of `needs_table`
    return rows.table


def _needs_table(estimator: BaseEstimator, columns: list[Hashable]) -> bool:
    """Return whether `estimator` expects the user's columns, not encoded features."""
    names = {name for name in columns if isinstance(name, str)}
    for parameter, value in {"": estimator, **estimator.get_params()}.items():
        is_third_party = not type(value).__module__.startswith("sklearn.")
        if isinstance(value, Collection) and not isinstance(value, str):
            has_name = any(isinstance(item, str) and item in names for item in value)
            if has_name or parameter.endswith(_COLUMN_PARAMETERS):
                return True
        if isinstance(value, _TABLE_READERS) or (
            is_third_party and hasattr(value, "transform")
        ):
            return True
    return False


def _fit_clone(
    estimator: BaseEstimator, x: Table, y: Array, seed: int
) -> BaseEstimator:
    """Fit a clone to `y`, of shape (rows, outputs). `seed` fills unset random states."""
    model = clone(estimator)
    if isinstance(model, FrozenEstimator):
        output_count = np.size(model.predict(x)[:1])
        if output_count != y.shape[1]:
            raise ValueError(
                f"y has {y.shape[1]} output(s), but {model} gives {output_count}"
            )
        return model
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    if y.shape[1] == 1:
        return model.fit(x, y[:, 0])
    return MultiOutputRegressor(model).fit(x, y)
