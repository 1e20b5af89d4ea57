"""The interface of a base learner, which trains one member for each fold."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._validation import Array, Indices
from ..tables.encoder import Rows

Masks = NDArray[np.bool_]
Progress = Callable[[float], object]


def ignore_progress(fraction: float) -> None:
    """The default progress callback."""


class BaseLearner(ABC):
    """An algorithm that trains members."""

    #: True if it does not use TensorFlow, so it can train while other learners compile.
    in_background: ClassVar[bool] = False

    @abstractmethod
    def fit(
        self,
        rows: Rows,
        y: Array,
        held_out: Masks,
        rng: np.random.Generator,
        progress: Progress = ignore_progress,
    ) -> FittedLearner:
        """Train a member for each row of `held_out`, of shape (folds, rows).

        `y` has shape (rows, outputs). No member may see a target that it holds out, not
        even in its scaling. `progress` receives each further fraction of the work.
        """


@dataclass(frozen=True)
class FittedLearner(ABC):
    """The trained members of one base learner."""

    @abstractmethod
    def predict(self, rows: Rows) -> Array:
        """Return outputs of shape (folds, rows, outputs), in the units of `fit`'s `y`."""

    def predict_out_of_fold(self, rows: Rows, folds: Indices) -> Array:
        """Return each row's output by the member of its fold: (rows, outputs)."""
        return self.predict(rows)[folds, np.arange(len(rows))]

    def get_relevance(self) -> Array | None:
        """Return inverse length scales of shape (folds, outputs, features), if any."""
        return None

    def needs_table(self) -> bool:
        """Whether the members read `Rows.table` rather than the features."""
        return False

    def is_frozen(self) -> bool:
        """Whether the members ignored `y`, and so predict untransformed targets."""
        return False

    def to_state(self) -> dict[str, Any]:
        """Return the argument of `from_state`, as plain data."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the members that `to_state` was called on."""
        return cls(**state)


@dataclass(frozen=True)
class StandardizedLearner(FittedLearner):
    """Members that learn standardized targets. Both arrays are (folds, 1, outputs)."""

    target_mean: Array
    target_std: Array

    @abstractmethod
    def predict_standardized(self, rows: Rows) -> Array:
        """Return standardized outputs, whose first axes are (folds, rows)."""

    def predict(self, rows: Rows) -> Array:
        outputs = np.atleast_3d(self.predict_standardized(rows))
        return self.target_mean + self.target_std * outputs


def compute_fold_moments(y: Array, held_out: Masks) -> tuple[Array, Array]:
    """Return the mean and standard deviation of each fold's training targets."""
    means = [y[~mask].mean(axis=0, keepdims=True) for mask in held_out]
    stds = [y[~mask].std(axis=0, keepdims=True) for mask in held_out]
    return np.array(means), np.array(stds)


def standardize_targets(y: Array, held_out: Masks) -> tuple[Array, Array, Array]:
    """Return the fold moments, and each fold's standardized targets, 0 where held out."""
    mean, std = compute_fold_moments(y, held_out)
    scaled = np.where(held_out[..., None], 0, y - mean) / replace_zero_std(std)
    # Single precision hides the rounding error of a change of units.
    return mean, std, scaled.astype(np.float32).astype(float)


def replace_zero_std(std: Array) -> Array:
    """Return a standard deviation that is safe to divide by: 1 for a constant."""
    return np.where(std == 0, 1.0, std)
