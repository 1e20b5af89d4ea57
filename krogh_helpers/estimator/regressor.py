"""`EnsembleRegressor`: its options and methods, as calls to the parts."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._validation import Array, Indices, check_integer
from ..acquisition.batches import TargetModel, select_batch, split_new_candidates
from ..acquisition.expected_improvement import SearchProblem
from ..acquisition.goals import NO_LIMIT, check_goals, has_goal, lift_bounds
from ..members.base import Masks
from ..members.selection import (
    get_named_estimators,
    is_builtin,
    make_default_learners,
    select_learners,
)
from ..tables.encoder import Encoder, Rows, to_pandas
from ..tables.sentinels import find_sentinel_values
from ..tables.targets import parse_targets
from .ensemble import FittedEnsemble
from .error import ErrorEstimate, estimate_ensemble_error
from .folds import assign_holdout_groups, make_group_holdouts
from .groups import infer_groups
from .outliers import DoubtedLabel
from .posterior import build_readings
from .runtime import limit_blas_threads
from .storage import from_state, to_state
from .training import TrainingSet, allow_for_continued_series, train_ensemble
from .transform import list_transforms, resolve_bounds
from .validation import check_options, parse_trust

MIN_ROW_COUNT = 5


class EnsembleRegressor(RegressorMixin, BaseEstimator):
    """A cross-validation ensemble that estimates its own error and picks new labels.

    A few base learners are each trained once for every hold-out: networks at two or
    three levels of smoothness and, up to 500 rows, two or three Gaussian processes. The
    learners are weighted by stacking their out-of-fold predictions. Inputs may be
    unscaled numbers, dates or text categories, and may be missing.

    Parameters
    ----------
    n_members
        Members of each base learner, which is the number of hold-outs.
    hidden_layers
        Units in each hidden layer of the networks; by default, chosen from the rows.
    steps
        Training steps of the networks; by default, chosen from the rows.
    holdout
        The share of the rows that each member holds out. By default every row is held
        out exactly once.
    weighting
        ``"holdout"`` weights the learners; ``"uniform"`` takes the plain mean.
    estimators
        The base learners to use in place of ours: scikit-learn regressors and `KerasMembers`,
        alone or as ``(name, model)`` pairs. Add ``"default"`` to keep ours beside them,
        or ``"kernels"`` for our Gaussian processes, which need no TensorFlow.
        A pair's parameters can be searched as ``name__parameter``.
    bounds
        The lowest and highest possible target, as ``(0, 100)``; None for either lifts
        it. By default 0 or 100 is a bound if two labels equal it and none lies beyond,
        and so is 0 for a target that spans decades. Several outputs may have a pair each.
    scale
        ``"auto"`` lets our own learners fit the logarithm of a target that spans decades,
        if the hold-outs favour that. ``"linear"`` and ``"log"`` decide it.
    random_state
        Seeds the hold-outs and the initial weights.

    Attributes
    ----------
    kinds_
        The name of each base learner.
    weights_
        The weight of each member, in the order of `predict_members`: learner by learner.
    holdout_masks_
        Boolean, (hold-outs, rows). Every learner uses the same ones.
    holdout_predictions_
        The out-of-fold prediction of each labelled row; NaN if no member held it out.
    bounds_, scale_
        The bounds in force, and ``"linear"`` or ``"log"``.
    doubted_
        Positions of the labels that were winsorized, or that were sentinel values.
    related_
        What the rows of each inferred group share, in words, or None.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-2, 2, (260, 2))
    >>> y = np.sin(X[:, 0]) + X[:, 1] ** 2
    >>> model = EnsembleRegressor(random_state=0).fit(X[:60], y[:60])
    >>> model.score(X[60:], y[60:]) > 0.99
    True
    >>> model.estimate_error(X[60:]).mse < 0.05
    True
    >>> model.predict_interval(X[60:]).shape, model.suggest(X[60:], n=8).shape
    ((200, 2), (8,))
    """

    def __init__(
        self,
        *,
        n_members: int = 10,
        hidden_layers: Sequence[int] | None = None,
        steps: int | None = None,
        holdout: float | None = None,
        weighting: Literal["holdout", "uniform"] = "holdout",
        estimators: Sequence[Any] | None = None,
        bounds: Any = None,
        scale: Literal["auto", "linear", "log"] = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_members = n_members
        self.hidden_layers = hidden_layers
        self.steps = steps
        self.holdout = holdout
        self.weighting = weighting
        self.estimators = estimators
        self.bounds = bounds
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, trust: Any = ()) -> Self:
        """Train on at least five labelled rows; `y` may have several columns.

        Parameters
        ----------
        groups
            Rows with the same value here share a hold-out, so the error is that on new
            groups. By default near-duplicates, series and replicates do. Rows with the
            same inputs always do, unless there are few such rows, each repeated often.
        trust
            Positions of labels to learn as they are, or True for all. Otherwise an
            outlier is winsorized for training, and -999 or -9999 far below the other
            labels is missing. Both give a `DoubtedLabel` warning.
        """
        rows = Encoder.fit(X).encode_table(X)
        targets = parse_targets(y, len(rows))
        trusted = parse_trust(trust, len(rows))
        is_sentinel = np.apply_along_axis(find_sentinel_values, 0, targets)
        is_sentinel[trusted] = False
        self.fit_encoded(rows, np.where(is_sentinel, np.nan, targets), groups, trusted)
        if positions := self.doubted_.tolist():
            labels = targets[positions].ravel()
            treatment = "winsorized for training"
            if is_sentinel.any():
                treatment += ", or are missing if they are -999 or -9999"
            warnings.warn(
                f"The labels {labels.tolist()} at positions {positions} are outliers, and "
                f"were {treatment}. Correct them, or learn them as they are with "
                f"trust={positions}.",
                DoubtedLabel,
                stacklevel=2,
            )
        return self

    def fit_encoded(
        self,
        rows: Rows,
        y: Array,
        groups: ArrayLike | None,
        trusted: Masks,
        pool: Rows | None = None,
    ) -> Self:
        """Do `fit`'s work on parsed arguments. A row with NaN in `y` is left out.

        Series that the `pool` continues are not grouped.
        """
        check_options(self)
        if groups is not None and np.shape(groups) != (len(rows),):
            raise ValueError(
                f"groups must have shape ({len(rows)},); got {np.shape(groups)}"
            )
        kept = np.flatnonzero(~np.isnan(y).any(axis=1))
        if len(kept) < MIN_ROW_COUNT:
            raise ValueError(
                f"at least {MIN_ROW_COUNT} rows are needed; got n_samples={len(kept)}"
            )
        grouping = infer_groups(rows[kept], y[kept], pool) if groups is None else None
        if groups is not None:
            groups = np.asarray(groups, dtype=object)[kept]
        groups = assign_holdout_groups(
            rows[kept], grouping.groups if grouping else groups
        )
        rng = _make_generator(self.random_state)
        held_out = make_group_holdouts(groups, self.n_members, self.holdout, rng)
        data = TrainingSet(rows[kept], y[kept], trusted[kept], groups, held_out)

        ensemble = self._train_ensemble(data, rng)
        if grouping:
            ensemble = replace(ensemble, group_columns=grouping.column_indices)
        if ensemble.has_series and pool is None and self.weighting == "holdout":
            ensemble = allow_for_continued_series(ensemble)
        self._set_fitted_attributes(ensemble, held_out, rows, kept)
        self.related_ = grouping and grouping.description
        return self

    def _train_ensemble(
        self, data: TrainingSet, rng: np.random.Generator
    ) -> FittedEnsemble:
        row_count, feature_count = data.rows.features.shape
        defaults = make_default_learners(
            row_count, feature_count, self.hidden_layers, self.steps
        )
        learners = select_learners(self.estimators, defaults, feature_count)
        bounds = resolve_bounds(self.bounds, data.y, self.scale)
        may_choose = all(map(is_builtin, learners.values()))
        transforms = list_transforms(self.scale, bounds, data.y, may_choose)
        is_uniform = self.weighting == "uniform"
        with limit_blas_threads():
            return train_ensemble(learners, data, transforms, is_uniform, rng)

    def _set_fitted_attributes(
        self, ensemble: FittedEnsemble, held_out: Masks, rows: Rows, kept: Indices
    ) -> None:
        """`ensemble` and `held_out` cover only the `kept` rows, which have no sentinel."""
        self.ensemble_, names = ensemble, rows.encoder.names
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.kinds_ = list(ensemble.learners)
        self.weights_ = np.repeat(ensemble.weights, len(held_out)) / len(held_out)
        self.holdout_masks_ = np.ones((len(held_out), len(rows)), bool)
        self.holdout_masks_[:, kept] = held_out
        predictions = np.empty((len(rows), ensemble.targets.shape[1]))
        predictions[kept] = ensemble.oof_predictions
        if len(missing := np.delete(np.arange(len(rows)), kept)):
            predictions[missing] = ensemble.predict(rows[missing])
        self.holdout_predictions_ = _squeeze_outputs(predictions)
        is_winsorized = (ensemble.winsorized_targets != ensemble.targets).any(axis=1)
        self.doubted_ = np.union1d(missing, kept[is_winsorized])
        bounds = np.column_stack([ensemble.transform.low, ensemble.transform.high])
        self.bounds_ = bounds[0] if len(bounds) == 1 else bounds
        self.scale_ = "log" if ensemble.transform.log_offset.any() else "linear"

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the ensemble's prediction: (rows,), or (rows, outputs).

        With `return_std`, also return the root-mean-square difference to expect between
        each prediction and a new measurement. That includes measurement noise, and grows
        with the distance from the labels. It is scaled to the residuals of single folds,
        so it errs on the large side for their mean. It is not the members' standard
        deviation; for that, use `ambiguity` on `predict_members`.
        """
        rows = self._encode_table(X)
        prediction = self.ensemble_.predict(rows)
        if not return_std:
            return _squeeze_outputs(prediction)
        std = np.sqrt(self.ensemble_.predict_variance(rows, prediction))
        return _squeeze_outputs(prediction), _squeeze_outputs(std)

    def predict_members(self, X: Any) -> Array:
        """Return every member's prediction: (members, rows), or (members, rows, outputs).

        At a labelled row the members add no intercept for its series, so that those which
        held it out have not seen its label.
        """
        rows, ensemble = self._encode_table(X), self.ensemble_
        outputs = ensemble.reduce_members(rows, lambda outputs: outputs)
        if ensemble.has_series:
            is_labelled = (
                rows.hash_rows().isin(ensemble.labelled.hash_rows()).to_numpy()
            )
            if is_labelled.any():
                outputs[:, :, is_labelled] = ensemble.predict_uncorrected(
                    rows[is_labelled]
                )
        return _squeeze_outputs(outputs.reshape(-1, *outputs.shape[2:]))

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, return_ambiguity: bool = False
    ) -> Any:
        """Return bounds on a new measurement: (rows, 2), or (rows, outputs, 2).

        The method is a conformal quantile of out-of-fold residuals, each divided by its
        predictive standard deviation. A prediction far from the median label, or beyond
        all labels, gets a wider interval. The residuals come from single folds and the
        interval is centred on their mean, so there is no finite-sample guarantee.
        Coverage is approximate, holds on average over rows like the labelled ones,
        and is not promised for any one row or region.

        With `return_ambiguity`, also return the members' ambiguity, shaped as `predict` is.
        """
        rows = self._encode_table(X)
        forecast = self.ensemble_.predict_forecast(rows, coverage)
        _, low, high, ambiguity = map(_squeeze_outputs, forecast)
        interval = np.stack([low, high], axis=-1)
        return (interval, ambiguity) if return_ambiguity else interval

    def predict_table(self, X: Any, coverage: float = 0.9) -> pd.DataFrame:
        """Return the columns `prediction`, `low`, `high` and `ambiguity` for each row.

        With several outputs, each of the four has a column for each output.
        """
        rows = self._encode_table(X)
        table = self.ensemble_.predict_forecast(rows, coverage).to_frame()
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def estimate_error(self, X_unlabeled: Any = None) -> ErrorEstimate:
        """Estimate the mean squared error of `predict` by equation 10, with a 90% range.

        With `X_unlabeled` it is the error on those rows: the members' error is scaled
        by the ratio of those rows' predictive variance to that of the held-out rows, and
        the ambiguity is then subtracted. If many of the rows lie far from the labelled
        ones, it raises `PoolTooFar`, a `ValueError`. Without `X_unlabeled`, the error is
        that on rows like the labelled ones.
        """
        check_is_fitted(self)
        pool = None if X_unlabeled is None else self._encode_table(X_unlabeled)
        return estimate_ensemble_error(self.ensemble_, pool)

    def suggest(
        self,
        X_pool: Any,
        n: int = 1,
        *,
        rule: Literal["batch", "ambiguity"] = "batch",
        pending: Any = None,
        goal: Any = None,
    ) -> Indices:
        """Return distinct positions in `X_pool` of the `n` rows to label next, best first.

        Rows with the inputs of a labelled or pending row are never suggested, and a
        duplicate within the pool only when no other row is left.

        Parameters
        ----------
        rule
            ``"batch"`` picks rows that together remove the most variance from the whole
            pool. ``"ambiguity"`` is the paper's rule, the `n` highest ambiguities.
        pending
            Rows that are being measured already. The batch is chosen around them.
        goal
            ``"max"``, ``"min"`` or a value to hit; a list for several outputs. The batch
            then has the greatest expected improvement on the best label so far.
        """
        check_is_fitted(self)
        ensemble = self.ensemble_
        if rule not in ("batch", "ambiguity"):
            raise ValueError(f"rule must be 'batch' or 'ambiguity'; got {rule!r}")
        if np.shape(X_pool)[:1] == (0,):
            raise ValueError("X_pool is empty, so there is nothing to suggest")
        goals = check_goals(goal, ensemble.targets.shape[1])
        if goal is not None and rule != "batch":
            raise ValueError(f"rule={rule!r} cannot take a goal; give one or the other")
        lift_bounds(np.atleast_2d(self.bounds_), goals, self.bounds is not None)

        rows = self._encode_table(X_pool)
        pool_size = len(rows)
        if pending is not None and len(pending):
            rows = rows.append_rows(self._encode_table(pending))
        hashes = pd.concat([rows.hash_rows(), ensemble.labelled.hash_rows()])
        ends = [pool_size, len(rows)]
        pool, pending_indices, labelled = np.split(np.arange(len(hashes)), ends)
        pending_indices = split_new_candidates(hashes, pending_indices, labelled)[0]
        new, duplicates = split_new_candidates(
            hashes, pool, np.append(pending_indices, labelled)
        )
        if check_integer("n", n, 1) > len(new) + len(duplicates):
            raise ValueError(
                f"n={n} exceeds the {len(new) + len(duplicates)} rows of X_pool that are "
                "neither labelled nor pending"
            )

        count = min(n, len(new))
        if rule == "ambiguity":
            ambiguity = ensemble.compute_ambiguity(rows[new])
            picks = new[np.argsort(-ambiguity, kind="stable")[:count]]
        else:
            model, problem = TargetModel(ensemble, rows, pending_indices), None
            if has_goal(goals):
                problem = SearchProblem(
                    [(build_readings(ensemble, goals), rows)],
                    goals,
                    np.array([NO_LIMIT] * len(goals)),
                    ensemble.targets,
                    np.ones(len(ensemble.targets), bool),
                    pending_indices,
                )
            picks = select_batch([model], problem, new, count).picks
        return np.append(picks, duplicates[: n - count])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options and, if `deep`, each named estimator and its parameters."""
        params = super().get_params(deep=False)
        for name, model in (
            get_named_estimators(self.estimators).items() if deep else ()
        ):
            inner = model.get_params() if hasattr(model, "get_params") else {}
            params = {name: model} | params
            params |= {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set options, a named estimator, or its parameters as ``name__parameter``."""
        self.estimators = params.pop("estimators", self.estimators)
        for name in params.keys() & get_named_estimators(self.estimators):
            pair = (name, params.pop(name))
            self.estimators = [
                pair if name in get_named_estimators([entry]) else entry
                for entry in self.estimators or ()
            ]
        return super().set_params(**params)

    def _encode_table(self, X: Any) -> Rows:
        check_is_fitted(self)
        X, encoder = to_pandas(X), self.ensemble_.labelled.encoder
        rows = encoder.encode_table(X)
        if not (encoder.named and isinstance(X, pd.DataFrame)):  # matched by position
            validate_data(self, X, reset=False, skip_check_array=True)
        return rows.drop_table() if self.ensemble_.labelled.table is None else rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(from_state(state))


def _make_generator(seed: Any) -> np.random.Generator:
    is_legacy = isinstance(seed, np.random.RandomState)
    return np.random.default_rng(seed.randint(2**31) if is_legacy else seed)


def _squeeze_outputs(values: Array) -> Array:
    """Drop the last axis if there is only one output."""
    return values[..., 0] if values.shape[-1] == 1 else values
