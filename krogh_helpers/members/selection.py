"""From the option `estimators` to named base learners."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from .base import BaseLearner
from .gaussian_process import MAX_ROW_COUNT
from .kernels import ANOVA, MATERN, RBF, Kernel
from .networks import NetworkLearner, make_network_learners
from .process_members import ProcessLearner
from .scikit import Regressors

# In `estimators`, these stand for all built-in learners, and for the processes alone.
DEFAULT, KERNELS = "default", "kernels"
_MAX_NARROW_FEATURE_COUNT = 12  # ANOVA's cost grows with the features; tuned


def select_kernels(feature_count: int) -> dict[str, Kernel]:
    """Return the kernels of the built-in processes for a table of this width, by name."""
    kernels = {"smooth kernel": RBF, "rough kernel": MATERN}
    if feature_count <= _MAX_NARROW_FEATURE_COUNT:
        return kernels | {"ANOVA kernel": ANOVA}
    return {name: k._replace(input_warp_std=0.0) for name, k in kernels.items()}


def select_variance_kernel(weights: dict[str, float], feature_count: int) -> Kernel:
    """Return the kernel of the process with the most weight; without any, the rough one."""
    kernels = select_kernels(feature_count)
    fitted = [name for name in kernels if name in weights]
    return kernels[max(fitted, key=weights.__getitem__, default="rough kernel")]


def make_process_learners(feature_count: int) -> dict[str, BaseLearner]:
    """Return the built-in Gaussian processes."""
    return {
        name: ProcessLearner(k) for name, k in select_kernels(feature_count).items()
    }


def make_default_learners(
    row_count: int,
    feature_count: int,
    hidden_layers: Sequence[int] | None,
    steps: int | None,
) -> dict[str, BaseLearner]:
    """Return the built-in learners for a table of this size."""
    learners = make_network_learners(row_count, feature_count, hidden_layers, steps)
    if row_count <= MAX_ROW_COUNT:
        learners |= make_process_learners(feature_count)
    return learners


def is_builtin(learner: BaseLearner) -> bool:
    """Whether a learner is the package's, rather than the user's."""
    return isinstance(learner, NetworkLearner | ProcessLearner)


def get_named_estimators(estimators: object) -> dict[str, Any]:
    """Return the ``(name, model)`` entries. Any other entry is skipped."""
    entries = estimators if isinstance(estimators, list | tuple) else ()
    return dict(filter(_is_named_pair, entries))


def contains_networks(estimators: Sequence[object] | None) -> bool:
    """Whether the built-in networks are among the learners."""
    return estimators is None or any(_is_keyword(DEFAULT, e) for e in estimators)


def select_learners(
    estimators: Sequence[object] | None,
    defaults: dict[str, BaseLearner],
    feature_count: int,
) -> dict[str, BaseLearner]:
    """Return every learner to train, by name."""
    learners: dict[str, BaseLearner] = {}
    for index, entry in enumerate([DEFAULT] if estimators is None else estimators):
        if _is_keyword(DEFAULT, entry):
            added = defaults
        elif _is_keyword(KERNELS, entry):
            added = make_process_learners(feature_count)
        else:
            unnamed = {f"{index}: {type(entry).__name__}": entry}
            ((name, model),) = (get_named_estimators([entry]) or unnamed).items()
            added = {name: _as_learner(name, model)}
        if duplicates := learners.keys() & added:
            raise ValueError(f"estimators has two entries named {min(duplicates)!r}")
        learners |= added
    return learners


def _is_keyword(keyword: str, entry: object) -> bool:
    return isinstance(entry, str) and entry == keyword


def _is_named_pair(entry: object) -> bool:
    return (
        isinstance(entry, list | tuple)
        and len(entry) == 2
        and isinstance(entry[0], str)
    )


def _as_learner(name: str, model: object) -> BaseLearner:
    if isinstance(model, BaseLearner):
        return model
    if hasattr(model, "train_step"):
        raise ValueError(
            f"estimators has a Keras model, {name!r}; pass KerasMembers(build), where "
            "build(inputs, outputs) returns a new one"
        )
    methods = ("fit", "predict", "get_params")
    if isinstance(model, type) or not all(hasattr(model, m) for m in methods):
        raise ValueError(
            "each of estimators must be a scikit-learn regressor, a KerasMembers, a "
            f"(name, model) pair, {DEFAULT!r} or {KERNELS!r}; got {model!r}"
        )
    if isinstance(model, BaseEstimator) and is_classifier(model):
        raise ValueError(f"estimators has a classifier, {name!r}; use a regressor")
    return Regressors(model)
