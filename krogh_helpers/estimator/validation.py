"""Validation of an `EnsembleRegressor`'s options and of the arguments of `fit`."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import check_integer
from ..members.selection import contains_networks, get_named_estimators


def check_options(model: Any) -> None:
    """Raise a `ValueError` that names the first invalid option of an estimator."""
    check_integer("n_members", model.n_members, 2)
    if model.steps is not None:
        check_integer("steps", model.steps, 1)
    if model.hidden_layers is not None:
        if np.ndim(model.hidden_layers) != 1 or not len(model.hidden_layers):
            raise ValueError(
                f"hidden_layers must be like (64, 64); got {model.hidden_layers!r}"
            )
        for units in model.hidden_layers:
            check_integer("each of hidden_layers", units, 1)
    share = model.holdout
    if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"holdout must be a share between 0 and 1; got {share!r}")
    if model.weighting not in ("holdout", "uniform"):
        raise ValueError(
            f"weighting must be 'holdout' or 'uniform'; got {model.weighting!r}"
        )
    if model.scale not in ("auto", "linear", "log"):
        raise ValueError(
            f"scale must be 'auto', 'linear' or 'log'; got {model.scale!r}"
        )
    if model.estimators is not None:
        _check_estimators(model)


def _check_estimators(model: Any) -> None:
    if not (isinstance(model.estimators, list | tuple) and model.estimators):
        raise ValueError(
            f"estimators must be a list of regressors; got {model.estimators!r}"
        )
    for name in get_named_estimators(model.estimators):
        if "__" in name or name in model.get_params(deep=False):
            raise ValueError(
                f"estimators cannot use the name {name!r}: a name must not hold "
                "'__' or be that of an option"
            )
    for option in ("hidden_layers", "steps"):
        is_set = getattr(model, option) is not None
        if is_set and not contains_networks(model.estimators):
            raise ValueError(
                f"{option} sets the built-in networks, which these estimators replace; "
                "leave it out, or add 'default' to estimators"
            )


def parse_trust(trust: Any, row_count: int) -> NDArray[np.bool_]:
    """Return a mask of the trusted rows, from their positions or from True for all."""
    trusted = np.zeros(row_count, bool)
    try:
        trusted[trust if isinstance(trust, bool) else list(trust)] = True
    except IndexError, TypeError:
        raise ValueError(
            f"trust must be True, or positions among the {row_count} rows; got {trust!r}"
        ) from None
    return trusted
