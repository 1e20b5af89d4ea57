"""Choose the batch with the greatest expected improvement on the best result so far.

The expectation is a mean over joint posterior samples of the candidates' true values.
Each pick adds the most to the best value that the measured rows and the earlier picks
reach in each sample. Neighbours are correlated, so a neighbour of an earlier pick adds
little. Noise is left out, or a near-duplicate would count as a second chance at a lucky
measurement.

With several goals, each sample also has its own random scalarization. The mean
improvement is then the gain in hypervolume. With limits on outputs, a row improves only in
the samples in which it meets them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._validation import Array, Indices
from ..tables.encoder import Rows
from .goals import Goal, compute_objective, find_pareto_front

# Limits on time and memory.
_SAMPLE_COUNT, _SCREENING_SAMPLE_COUNT = 1024, 48
_QUANTILE_COUNT = 50
_SHORTLIST_SIZE, _MAX_GREEDY_PICK_COUNT, _CHUNK_ROW_COUNT = 1200, 400, 20_000
_SMOOTHING = 0.02  # in standard deviations; it ranks rows that improve in no sample
_LIMIT_SMOOTHING = 0.001  # the same, for rows that meet the limits in no sample
_LIMIT_TOLERANCE = 1e-5  # an exact prediction on a limit meets it, despite rounding
_MIN_GAIN = 0.001  # in standard deviations; a pick that adds less is not worth running


class Posterior(NamedTuple):
    """One output at some rows: normal, until `to_units` maps it to possible values."""

    mean: Array
    std: Array
    to_units: Callable[[Array], Array]
    correlation: Array | None = None


class PosteriorModel(Protocol):
    """What the search asks of a fitted model. `estimator.posterior` explains each."""

    @property
    def label_range(self) -> Array: ...
    def predict_values(self, rows: Rows, joint: bool) -> list[Posterior]: ...
    def predict_measurements(self, rows: Rows, joint: bool) -> list[Posterior]: ...


@dataclass(frozen=True)
class SearchProblem:
    """The models, goals and results of a search. Indices are those of the models' rows.

    Attributes
    ----------
    models
        Each model, as one posterior for each reading of its outliers, with all rows as
        its encoder gives them.
    goals, limits
        For each output of the models: its goal or None, and its (low, high).
    results
        The results so far, of shape (rows, outputs); NaN where a label is missing.
    is_incumbent
        A mask of the `results` that a pick has to beat.
    pending
        The indices of the rows that count as picked already.
    """

    models: Sequence[tuple[Sequence[PosteriorModel], Rows]]
    goals: Sequence[Goal]
    limits: Array
    results: Array
    is_incumbent: NDArray[np.bool_]
    pending: Indices

    @property
    def has_limits(self) -> bool:
        """Whether any output has a finite limit."""
        return bool(np.isfinite(self.limits).any())

    @cached_property
    def objectives(self) -> Array:
        """The objective values of the `results`, of shape (goals, rows)."""
        return _compute_objectives(list(self.results.T), self.goals)

    @cached_property
    def incumbents(self) -> Array:
        """The Pareto front of the incumbents' `objectives`. A missing label beats nothing."""
        objectives = self.objectives[:, self.is_incumbent]
        return np.fmax(objectives[:, find_pareto_front(objectives)], -np.inf)

    @cached_property
    def readings(self) -> list[SearchProblem]:
        """The problem under each reading of the outliers, with that reading's results."""
        problems = []
        for index in range(max(len(readings) for readings, _ in self.models)):
            models = [([r[index % len(r)]], rows) for r, rows in self.models]
            ranges = np.hstack([reading.label_range for (reading,), _ in models])
            results = self.results.clip(*ranges)
            problems.append(replace(self, models=models, results=results))
        return problems

    def predict_values(self, indices: Indices, joint: bool) -> list[Posterior]:
        """Return each output's posterior of the true values, under the first reading."""
        return [
            posterior
            for readings, rows in self.models
            for posterior in readings[0].predict_values(rows[indices], joint)
        ]

    def predict_measurements(self, indices: Indices, joint: bool) -> list[Posterior]:
        """Return each output's distribution of new measurements, under that reading."""
        return [
            posterior
            for readings, rows in self.models
            for posterior in readings[0].predict_measurements(rows[indices], joint)
        ]


class Prospects(NamedTuple):
    """What to expect of a batch.

    Attributes
    ----------
    probabilities
        For each pick, that it will meet the limits and that no incumbent will be as
        good in every goal.
    batch_probability
        That this holds for at least one pick.
    expected_gain
        The batch's expected improvement, in standard deviations of the results.
    feasibility
        For each pick, the probability that it will meet the limits.
    """

    probabilities: Array
    batch_probability: float
    expected_gain: float
    feasibility: Array


def select_improving_batch(
    problem: SearchProblem, pool: Indices, n: int, positions: Array | None = None
) -> Indices:
    """Return `n` of the indices in `pool`, best first.

    `positions` has coordinates of all rows, of shape (rows, inputs). If it is given, any
    two picks differ by at least 1 in some coordinate, and the batch ends early when no
    such row adds `_MIN_GAIN`.
    """
    shortlist = screen_pool(problem, pool, max(_SHORTLIST_SIZE, n))
    indices = np.append(shortlist, problem.pending[-_SHORTLIST_SIZE:])
    gains = _sample_gains(problem, indices, _SAMPLE_COUNT, joint=n <= _SHORTLIST_SIZE)
    candidate_gains, pending_gains = np.hsplit(gains, [len(shortlist)])
    reached = pending_gains.max(axis=1, initial=0)
    positions = None if positions is None else positions[shortlist]
    return shortlist[_select_greedily(candidate_gains, reached, n, positions)]


def screen_pool(problem: SearchProblem, pool: Indices, size: int) -> Indices:
    """Return the `size` indices in `pool` with the most expected improvement on their own."""
    if len(pool) <= min(size, _SHORTLIST_SIZE):
        return pool
    means = [
        _sample_gains(problem, chunk, _SCREENING_SAMPLE_COUNT, joint=False).mean(axis=0)
        for chunk in np.array_split(pool, len(pool) // _CHUNK_ROW_COUNT + 1)
    ]
    return pool[np.argsort(-np.concatenate(means), kind="stable")[:size]]


def evaluate_batch(problem: SearchProblem, picks: Indices) -> Prospects:
    """Return what to expect of the picks' measurements, by the model of their intervals."""
    joint = len(picks) <= _SHORTLIST_SIZE
    by_reading = [
        _sample_posteriors(
            reading.predict_measurements(picks, joint),
            _SAMPLE_COUNT,
            is_stratified=True,
        )
        for reading in problem.readings
    ]
    samples = list(np.concatenate(by_reading, axis=1))
    objectives = _compute_objectives(samples, problem.goals)
    is_feasible = _compute_violations(samples, problem) == 0
    improves = is_feasible.copy()
    for result in problem.incumbents.T:
        improves &= (objectives > result[:, None, None]).any(axis=0)
    gains = is_feasible * _compute_excess(objectives, problem).clip(0)
    return Prospects(
        probabilities=improves.mean(axis=0),
        batch_probability=float(improves.any(axis=1).mean()),
        expected_gain=float(gains.max(axis=1).mean()),
        feasibility=is_feasible.mean(axis=0),
    )


def compute_mixture_interval(
    readings: Sequence[PosteriorModel], rows: Rows, coverage: float
) -> Array:
    """Return central intervals of new measurements over all readings: (2, rows, outputs)."""
    samples = [
        _sample_posteriors(
            reading.predict_measurements(rows, False),
            _QUANTILE_COUNT,
            is_stratified=True,
        )
        for reading in readings
    ]
    levels = [(1 - coverage) / 2, (1 + coverage) / 2]
    return np.quantile(
        np.concatenate(samples, axis=1).T, levels, axis=1, method="hazen"
    )


def _sample_gains(
    problem: SearchProblem, indices: Indices, sample_count: int, joint: bool
) -> Array:
    """Return (sample_count, rows): each row's improvement in each posterior sample."""
    share = sample_count // len(problem.readings)
    return np.vstack(
        [_sample_reading_gains(r, indices, share, joint) for r in problem.readings]
    )


def _sample_reading_gains(
    problem: SearchProblem, indices: Indices, sample_count: int, joint: bool
) -> Array:
    samples = _sample_posteriors(problem.predict_values(indices, joint), sample_count)
    excess = _compute_excess(_compute_objectives(samples, problem.goals), problem)
    gains = (excess + np.sqrt(excess**2 + _SMOOTHING**2)) / 2  # a smooth max(0, x)
    if problem.has_limits:
        gains /= 1 + (_compute_violations(samples, problem) / _LIMIT_SMOOTHING) ** 2
    return gains


def _compute_violations(samples: list[Array], problem: SearchProblem) -> Array:
    """Return (samples, rows): the summed distance to the limits, in standard deviations."""
    outputs = zip(samples, problem.limits, np.nanstd(problem.results, 0), strict=True)
    distances = [np.abs(y - y.clip(*limit)) / (std or 1) for y, limit, std in outputs]
    return (np.sum(distances, axis=0) - _LIMIT_TOLERANCE).clip(0)


def _compute_objectives(outputs: list[Array], goals: Sequence[Goal]) -> Array:
    """Stack the objective values of the outputs that have a goal."""
    pairs = zip(outputs, goals, strict=True)
    return np.array(
        [compute_objective(v, goal) for v, goal in pairs if goal is not None]
    )


def _sample_posteriors(
    posteriors: list[Posterior], sample_count: int, is_stratified: bool = False
) -> list[Array]:
    """Return samples of shape (sample_count, rows) for each output.

    Without a correlation, all rows share one normal draw per sample. Stratified draws
    keep their ranks and take the normal quantiles, so each row's marginal is exact.
    """
    samples = []
    for output, posterior in enumerate(posteriors):
        rng = np.random.default_rng([output, sample_count])
        if posterior.correlation is None:
            draws = rng.normal(size=(sample_count, 1))
        else:
            cholesky = np.linalg.cholesky(posterior.correlation)
            draws = rng.normal(size=(sample_count, len(cholesky))) @ cholesky.T
        if is_stratified:
            ranks = draws.argsort(axis=0).argsort(axis=0)
            draws = special.ndtri((ranks + 0.5) / sample_count)
        values = posterior.mean + posterior.std * draws
        samples.append(posterior.to_units(values[..., None])[..., 0])
    return samples


def _compute_excess(objectives: Array, problem: SearchProblem) -> Array:
    """Return (samples, rows): how far each row lies above the incumbent in each sample.

    `objectives` has shape (goals, samples, rows).
    """
    directions = np.abs(np.random.default_rng(0).normal(size=objectives.shape[:2]))
    directions /= np.linalg.norm(directions, axis=0)
    worst = np.nanmin(problem.objectives, axis=1)[:, None, None]
    std = np.nanstd(problem.objectives, axis=1)[:, None, None]

    def scalarize_objectives(values: Array) -> Array:
        heights = (values - worst) / np.where(std > 0, std, 1)
        if len(heights) == 1:
            return heights[0]
        # How far a row reaches in the sample's direction; the power makes that a volume.
        return (heights.clip(0) / directions[..., None]).min(axis=0) ** len(heights)

    if not problem.incumbents.size:  # then even the worst feasible row is a gain
        return 1 + np.logaddexp(0, scalarize_objectives(objectives))
    incumbent = scalarize_objectives(problem.incumbents[:, None]).max(
        axis=1, keepdims=True
    )
    return scalarize_objectives(objectives) - incumbent


def _select_greedily(
    gains: Array, reached: Array, n: int, positions: Array | None
) -> Indices:
    """Pick the rows that add most to the gain `reached`; ties go by a row's mean gain."""
    picks: list[int] = []
    mean_gains, is_excluded = gains.mean(axis=0), np.zeros(gains.shape[1], bool)
    while len(picks) < n:
        added = (gains - reached[:, None]).clip(0).mean(axis=0)
        added[is_excluded] = -np.inf
        order = np.lexsort([-mean_gains, -added])
        count = 1 if len(picks) < _MAX_GREEDY_PICK_COUNT else n - len(picks)
        if positions is not None:
            if picks and (added[order[0]] < _MIN_GAIN or count > 1):
                break
            is_excluded |= np.abs(positions - positions[order[0]]).max(axis=1) < 1
        picks += order[:count].tolist()
        is_excluded[picks] = True
        reached = np.maximum(reached, gains[:, picks[-1]])
    return np.array(picks, np.intp)
