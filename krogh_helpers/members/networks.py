"""The built-in networks as base learners."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from .._validation import Array
from ..networks import Architecture, Members, Recipe, train
from ..tables.encoder import Rows
from .base import (
    BaseLearner,
    Masks,
    Progress,
    StandardizedLearner,
    ignore_progress,
    standardize_targets,
)

# Every number in this file was tuned on the benchmarks' trial splits.
_LARGE_ROW_COUNT, _VERY_LARGE_ROW_COUNT = 3000, 20_000
# Beyond this, periodic features cost more than they gain.
_MAX_PERIODIC_FEATURE_COUNT = 40


@dataclass(frozen=True)
class FittedNetworks(StandardizedLearner):
    """A stack of trained networks."""

    networks: Members

    def predict_standardized(self, rows: Rows) -> Array:
        return self.networks.predict(rows.compress_features())

    def to_state(self) -> dict[str, Any]:
        architecture = asdict(self.networks.architecture)
        return super().to_state() | {"networks": (architecture, self.networks.weights)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        architecture, weights = state["networks"]
        networks = Members(Architecture(**architecture), weights)
        return cls(state["target_mean"], state["target_std"], networks)


@dataclass(frozen=True)
class NetworkLearner(BaseLearner):
    """Networks trained side by side from one recipe."""

    recipe: Recipe

    def fit(
        self,
        rows: Rows,
        y: Array,
        held_out: Masks,
        rng: np.random.Generator,
        progress: Progress = ignore_progress,
    ) -> FittedNetworks:
        mean, std, targets = standardize_targets(y, held_out)
        x = rows.compress_features()
        networks = train(
            self.recipe, x, targets, held_out, random_state=rng, progress=progress
        )
        return FittedNetworks(mean, std, networks)


def make_network_learners(
    row_count: int,
    feature_count: int,
    hidden_layers: Sequence[int] | None,
    steps: int | None,
) -> dict[str, BaseLearner]:
    """Return the network learners for a table of this size. They share one compilation."""
    is_large = row_count > _LARGE_ROW_COUNT
    if hidden_layers is None:
        hidden_layers = (96, 96) if row_count > _VERY_LARGE_ROW_COUNT else (64, 64)
    if steps is None:
        # Steps grow as the root of the rows up to a cap, but give at least ten epochs.
        steps = int(max(min(55 * row_count**0.5, 12_000), row_count / 25))
    frequency_count = 8 if is_large else 4
    if feature_count > _MAX_PERIODIC_FEATURE_COUNT:
        frequency_count = 0
    recipe = Recipe(
        architecture=Architecture(
            hidden=tuple(hidden_layers), activation="silu", waves=frequency_count
        ),
        optimizer="muon",
        steps=steps,
        batch_size=256 if is_large else 128 if row_count > 128 else 64,
        weight_decay=min(0.1, 200 / steps),
        anneal=True,
    )
    recipes = {
        "network": recipe,
        "smooth network": replace(
            recipe, steps=steps // 3 + 1, weight_decay=1.0, initial_frequency=0.05
        ),
    }
    if is_large and frequency_count:
        recipes["detailed network"] = replace(recipe, initial_frequency=3.0)
    return {name: NetworkLearner(recipe) for name, recipe in recipes.items()}
