"""A solver for equation 14's quadratic programme. SciPy's SLSQP is not exact enough."""

import numpy as np
from scipy import linalg, optimize

from .._validation import Array


def minimise_on_simplex(linear: Array, quadratic: Array) -> Array:
    """Minimise ``linear @ w + w @ quadratic @ w`` over weights that sum to one.

    The matrix is often singular, so each iteration adds a small proximal term centred
    on the previous weights. That makes a non-negative least-squares problem, which
    SciPy solves exactly; a Newton step on the non-zero weights then removes its bias.
    """
    member_count = len(linear)
    magnitudes = np.abs(linear + quadratic.diagonal()) + quadratic.diagonal()
    if not magnitudes.any():
        return np.full(member_count, 1 / member_count)
    unit = magnitudes[magnitudes > 0].min()
    linear, quadratic = linear / unit, quadratic / unit
    magnitudes = np.maximum(magnitudes / unit, 1)

    def compute_gap(w: Array) -> float:
        """Return the violation of the KKT conditions, which is zero at the minimum."""
        gradient = linear + 2 * quadratic @ w
        return float(gradient[w > 0].max() - gradient.min())

    vertex_values = linear + quadratic.diagonal()
    is_best_vertex = vertex_values == vertex_values.min()
    best = weights = is_best_vertex / is_best_vertex.sum()
    for strength in np.tile([1e-5, 1e-5, 1e-5, 1e-8, 1e-11, 1e-2], 10):
        if compute_gap(best) <= 1e-11 * abs(linear @ best + best @ quadratic @ best):
            break
        gradient = linear + 2 * quadratic @ weights
        is_active = (weights > 0) | (gradient <= weights @ gradient)
        proximal = strength * magnitudes[is_active]
        solved = _solve_least_squares(
            linear[is_active] - 2 * proximal * weights[is_active],
            quadratic[np.ix_(is_active, is_active)] + np.diag(proximal),
        )
        weights = np.zeros(member_count)
        weights[is_active] = solved
        refined = _apply_newton_step(weights, linear, quadratic, magnitudes)
        best = min(best, weights, refined, key=compute_gap)
    return best


def _solve_least_squares(linear: Array, quadratic: Array) -> Array:
    """Return the minimum on the simplex when `quadratic` is positive definite."""
    root = linalg.cholesky(quadratic)
    # On the simplex the objective is |matrix @ w|² plus a constant. That is
    # homogeneous, so a soft constraint on the sum gives the right direction.
    matrix = root + linalg.solve_triangular(root, linear / 2, trans="T")[:, None]
    norms = np.maximum(np.linalg.norm(matrix, axis=0), 1e-150)
    system = np.vstack([matrix, np.full(len(linear), norms.min())]) / norms
    target = np.append(np.zeros(len(linear)), 1)
    direction = optimize.nnls(system, target, maxiter=50 * len(linear))[0] / norms
    return direction / direction.sum()


def _apply_newton_step(
    weights: Array, linear: Array, quadratic: Array, magnitudes: Array
) -> Array:
    """Equalise the gradient over the non-zero weights, as equation 12 requires."""
    support = np.flatnonzero(weights)
    scale = magnitudes[support] ** -0.5
    gradient = (linear + 2 * quadratic @ weights)[support]
    hessian = 2 * quadratic[np.ix_(support, support)] * np.outer(scale, scale)
    system = np.block([[hessian, scale[:, None]], [scale, 0]])
    target = np.append((weights[support] @ gradient - gradient) * scale, 0)
    updated = weights.copy()
    updated[support] += linalg.lstsq(system, target, cond=1e-14)[0][:-1] * scale
    updated = np.maximum(updated, 0)
    return updated / updated.sum()
