"""The jobs of each part of the study, ordered so that neighbours share compilations."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from krogh_helpers.paper.proposals import MEMBER_TYPES

from ..jobs import Job, Study
from . import holdouts, queries, query_causes, scoring
from .design import FUNCTIONS, HOLDOUT_BUDGETS, PROBLEMS

_ALIKE = ["stable", "unstable"]


def _list_jobs(**values: Iterable[Any]) -> list[Job]:
    return [dict(zip(values, job, strict=True)) for job in product(*values.values())]


STUDIES = [
    Study(
        "proposals-estimates",
        holdouts.evaluate_estimates,
        _list_jobs(labels=HOLDOUT_BUDGETS, members=_ALIKE, problem=PROBLEMS),
    ),
    Study(
        "proposals-weights",
        holdouts.evaluate_weights,
        _list_jobs(labels=HOLDOUT_BUDGETS, members=MEMBER_TYPES, problem=PROBLEMS),
    ),
    Study(
        "proposals-queries",
        queries.evaluate_queries,
        _list_jobs(members=_ALIKE, problem=PROBLEMS, rule=queries.RULES),
    ),
    Study(
        "proposals-scoring",
        scoring.evaluate_scoring,
        _list_jobs(
            labels=scoring.SCORING_BUDGETS, members=MEMBER_TYPES, problem=PROBLEMS
        ),
    ),
    Study(
        "proposals-noise",
        query_causes.evaluate_noise,
        _list_jobs(
            noise=["uniform", "local"],
            problem=FUNCTIONS,
            rule=["ambiguity", "farthest point", "random"],
        ),
    ),
    Study(
        "proposals-central",
        query_causes.evaluate_central,
        _list_jobs(members=_ALIKE, problem=PROBLEMS),
    ),
]
