"""Cross-validation ensembles on the square wave: Figures 1 and 2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from .._validation import Array, check_integer
from ..networks import Members, Recipe
from ..theory.decomposition import ambiguity, decompose, estimate_error
from ..theory.holdouts import holdout_errors, holdout_masks
from ..theory.weights import optimal_weights
from .runs import predict_runs, train_runs, zero_diverged_members
from .settings import (
    CONVERGED,
    EXAMPLES,
    HOLDOUT,
    MEMBERS,
    TEST_INPUTS,
    Stream,
    check_settings,
)
from .targets import Noise, Wave, make_labels, square_wave


@dataclass(frozen=True)
class Ensembles:
    """Independent runs of one experiment. Every array has the runs on its first axis.

    `wave` is the target, without noise.

    Attributes
    ----------
    x, y, held_out, fitted
        The examples, each member's hold-out, and the members' outputs on the examples.
    test_x, test_y, predictions
        The same for the random test inputs.
    diverged
        The members whose training diverged, (runs, members). They output zero.
    """

    networks: Members
    x: Array
    y: Array
    held_out: NDArray[np.bool_]
    fitted: Array
    test_x: Array
    test_y: Array
    predictions: Array
    wave: Wave
    diverged: NDArray[np.bool_]

    def predict(self, x: ArrayLike) -> Array:
        """Outputs (runs, members, points) at the same points for all runs."""
        return predict_runs(self.networks, np.tile(x, (len(self.x), 1)))

    def training_errors(self) -> Array:
        """Each member's error on the examples it trained on, (runs, members)."""
        return np.array(
            list(map(holdout_errors, self.fitted, self.y, ~self.held_out, strict=True))
        )

    def holdout_errors(self) -> Array:
        """Each member's error on the examples it held out, (runs, members)."""
        return np.array(
            list(map(holdout_errors, self.fitted, self.y, self.held_out, strict=True))
        )

    def table(self, threshold: float = CONVERGED) -> pd.DataFrame:
        """One row a run. Figure 2's curves are the first four columns.

        `converged` counts members with a training error under `threshold`, beyond that
        due to label noise. `kept` is the paper's filter: all of them but one, at
        least. Columns that need hold-outs are NaN without them.
        """
        errors = self.holdout_errors() if self.held_out.any() else [None] * len(self.x)
        table = pd.DataFrame(
            map(_evaluate_run, self.predictions, self.test_y, errors, strict=True)
        )
        squared_noise = np.square(self.y - self.wave(self.x))[:, None]
        trained_on = ~self.held_out
        noise_floor = (squared_noise * trained_on).sum(axis=2) / trained_on.sum(axis=2)
        converged = (self.training_errors() < noise_floor + threshold) & ~self.diverged
        table["converged"] = converged.sum(axis=1)
        table["diverged"] = self.diverged.sum(axis=1)
        table["kept"] = table["converged"] >= self.held_out.shape[1] - 1
        return table.rename_axis("run")


def _evaluate_run(
    outputs: Array, truth: Array, errors: Array | None
) -> dict[str, float]:
    """Return one row of `Ensembles.table`. `errors` are the members' hold-out errors."""
    parts = decompose(outputs, truth)
    weights = optimal_weights(parts.member_errors, outputs)
    best = decompose(outputs, truth, weights)
    margins = best.member_errors - best.member_ambiguities
    # Equation 6 at each input, its three terms computed separately.
    error = np.square(outputs.mean(axis=0) - truth)
    member_error = np.square(outputs - truth).mean(axis=0)
    variance = ambiguity(outputs)
    row = {
        "uniform": parts.error,
        "estimate": np.nan,
        "holdout_weights": np.nan,
        "true_weights": best.error,
        "cross_validation": np.nan,
        "member_error": parts.mean_error,
        "ambiguity": parts.ambiguity,
        "correlation": _compute_correlation(np.sqrt(variance), np.sqrt(error)),
        "zero_weights": (weights == 0).sum(),
        "gap_10": max(
            np.abs(member_error - variance - error).max(),
            abs(best.mean_error - best.ambiguity - best.error),
        ),
        "gap_12": np.abs(margins[weights > 0] - best.error).max() / (best.error or 1),
        "gap_15": max(
            (variance - member_error).max(), parts.error - parts.mean_error, 0
        ),
    }
    if errors is not None:
        holdout_weights = optimal_weights(errors, outputs)
        row["estimate"] = estimate_error(errors, outputs)
        row["holdout_weights"] = decompose(outputs, truth, holdout_weights).error
        row["cross_validation"] = errors.mean()
    return row


def _compute_correlation(a: Array, b: Array) -> float:
    """Return Pearson's correlation, or zero if `a` or `b` is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def train_ensembles(
    recipe: Recipe,
    runs: int,
    holdout: int = HOLDOUT,
    *,
    seed: Stream = 0,
    wave: Wave = square_wave,
    members: int = MEMBERS,
    examples: int = EXAMPLES,
    noise: Noise = 0.0,
    negative_correlation: float = 0.0,
) -> Ensembles:
    """Train `runs` ensembles, each on its own random examples from -4 to 4.

    Calls with the same `seed`, `runs` and `examples` share their examples and test
    inputs, so their results can be compared run by run.

    Parameters
    ----------
    holdout
        The examples that each member holds out, K.
    wave
        The target: a function from an array of inputs to an array of values.
    noise
        The standard deviation of label noise, or a function that gives it at each
        input. Test labels have it too, so that hold-out and test errors compare.
    negative_correlation
        As in `networks.train`.

    Examples
    --------
    >>> runs = train_ensembles(Recipe(), 2, 10, wave=np.sin, members=3, examples=30)
    >>> runs.predictions.shape
    (2, 3, 1000)
    """
    check_integer("examples", examples, 1)
    task: dict[str, Any] = {"wave": wave, "noise": noise}
    check_settings(runs, seed=seed, members=members, recipe=recipe, **task)
    holdout = check_integer("holdout", holdout, 0, examples - 1)

    rng, noise_rng = (np.random.default_rng(np.append(seed, i)) for i in (2, 4))
    x, test_x = (rng.uniform(-4, 4, (runs, n)) for n in (examples, TEST_INPUTS))
    y, test_y = (
        make_labels(wave, noise, inputs, noise_rng.normal(size=inputs.shape))
        for inputs in (x, test_x)
    )
    held_out = np.array([holdout_masks(examples, members, holdout, rng) for _ in x])
    coupling = {"negative_correlation": negative_correlation}
    networks = train_runs(
        recipe, x, y, held_out, rng, **(coupling if negative_correlation else {})
    )
    networks, diverged = zero_diverged_members(networks, y)
    fitted, predictions = predict_runs(networks, x), predict_runs(networks, test_x)
    return Ensembles(
        networks, x, y, held_out, fitted, test_x, test_y, predictions, wave, diverged
    )


def holdout_sweep(
    recipe: Recipe,
    runs: int,
    sizes: Sequence[int] | None = None,
    *,
    seed: Stream = 0,
    wave: Wave = square_wave,
    members: int = MEMBERS,
    examples: int = EXAMPLES,
    noise: Noise = 0.0,
    threshold: float = CONVERGED,
    progress: Callable[[Any], Any] = iter,
) -> pd.DataFrame:
    """Figure 2's data: `Ensembles.table` for each hold-out size, indexed by (K, run).

    By default the sizes run from 0 to 40% of the examples, as the paper's do. They
    are joblib jobs, so `joblib.parallel_config` can spread them over a cluster.
    `progress` wraps the loop over sizes, as `tqdm` does. The other keywords are
    those of `train_ensembles` and `Ensembles.table`.
    """
    examples = check_integer("examples", examples, 1)
    if sizes is None:
        sizes = sorted({step * examples // 20 for step in range(9)})
    sizes = [check_integer("each of sizes", size, 0, examples - 1) for size in sizes]

    def compute_table(size: int) -> pd.DataFrame:
        return train_ensembles(
            recipe,
            runs,
            size,
            seed=seed,
            wave=wave,
            members=members,
            examples=examples,
            noise=noise,
        ).table(threshold)

    tables = Parallel()(delayed(compute_table)(size) for size in progress(sizes))
    return pd.concat(dict(zip(sizes, tables, strict=True)), names=["K"])
