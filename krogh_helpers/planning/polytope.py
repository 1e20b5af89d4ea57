"""The feasible region of linear constraints within a box, in continuous values."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from .._validation import Array

_WALK_STEPS, _PROJECTION_STEPS = 30, 20


@dataclass(frozen=True)
class Polytope:
    """The points with ``low <= x <= high`` and ``sum_low <= matrix @ x <= sum_high``.

    `matrix` has shape (constraint_count, input_count).
    """

    low: Array
    high: Array
    matrix: Array
    sum_low: Array
    sum_high: Array

    def find_vertex(self, direction: Array) -> Array | None:
        """Return the farthest point in `direction`, or None if there is no point."""
        # The solver's tolerances are absolute, so it gets a unit box and unit rows.
        width = self.high - self.low
        matrix, offsets = self.matrix * width, self.matrix @ self.low
        norms = np.abs(matrix).max(axis=1)
        norms[norms == 0] = 1
        bounds = (np.array([self.sum_low, self.sum_high]) - offsets) / norms
        objective = -direction * width
        solution = optimize.milp(
            objective / (np.abs(objective).max() or 1),
            constraints=(matrix / norms[:, None], *bounds),
            bounds=(0, 1),
        )
        return self.low + width * solution.x if solution.success else None

    @property
    def is_empty(self) -> bool:
        """Whether no point is feasible."""
        return self.find_vertex(np.zeros(len(self.low))) is None

    def sample_points(self, count: int, rng: np.random.Generator) -> Array:
        """Return about uniform points of shape (count, input_count), by hit-and-run.

        Each of `count` chains moves to a uniform point on a chord through its position.
        The chord's direction is the difference between two other chains, so it keeps
        the equalities, and a thin region mixes as quickly as a round one.
        """
        axes = np.eye(len(self.low))
        normals = np.vstack([axes, self.matrix, -axes, -self.matrix])
        offsets = np.concatenate([self.high, self.sum_high, -self.low, -self.sum_low])
        tolerances = 1e-9 * np.abs(normals) @ (self.high - self.low) + 1e-300
        oblique = rng.normal(size=axes.shape) / np.maximum(self.high - self.low, 1e-300)
        vertices = [self.find_vertex(d) for d in np.vstack([normals, oblique])]
        points = rng.dirichlet(np.full(len(vertices), 0.1), count) @ np.array(vertices)
        for _ in range(_WALK_STEPS):
            directions = points[rng.permutation(count)] - points[rng.permutation(count)]
            slack = (offsets[:, None] - normals @ points.T).clip(0) + tolerances[
                :, None
            ]
            rates = normals @ directions.T / slack  # the inverse distance to each face
            forward = 1 / rates.max(axis=0).clip(min=1e-3)
            backward = 1 / rates.min(axis=0).clip(max=-1e-3)
            points += rng.uniform(backward, forward)[:, None] * directions
        return points

    def project_points(self, points: Array, scales: Array) -> Array:
        """Move infeasible points towards the boundary, by alternating projections.

        Distance is measured in `scales`. Both arrays have shape (count, input_count).
        """
        points = points.clip(self.low, self.high)
        faces = list(zip(self.matrix, self.sum_low, self.sum_high, strict=True))
        for normal, low, high in faces * _PROJECTION_STEPS:
            sums = points @ normal
            shortfalls = (sums.clip(low, high) - sums)[:, None]
            is_free = np.where(
                shortfalls * normal > 0, points < self.high, points > self.low
            )
            directions = is_free * normal * scales**2
            slopes = (directions @ normal)[:, None]
            points += shortfalls * directions / np.where(slopes > 0, slopes, 1)
            points = points.clip(self.low, self.high)
        return points
