"""The list of studies, in the order in which they run."""

from . import (
    accuracy,
    calibration,
    continuous,
    entries,
    failures,
    honesty,
    queries,
    robustness,
    schemas,
    search,
    speed,
    surrogates,
)
from .jobs import Study

STUDIES = [
    Study("training", speed.measure_training, speed.TRAINING_JOBS, speed.PEERS, True),
    Study("entries", entries.measure_entry, entries.JOBS, is_timed=True),
    Study("chapters", speed.measure_chapter, speed.CHAPTER_JOBS, is_timed=True),
    Study("models", speed.measure_keras_model, speed.MODEL_JOBS, is_timed=True),
    Study("rounds", speed.measure_round, speed.ROUND_JOBS, ["BayBE"], is_timed=True),
    Study("dask", speed.compare_dask, speed.DASK_JOBS, ["Dask"], is_timed=True),
    Study(
        "fits",
        accuracy.evaluate_split,
        accuracy.TIMED_JOBS,
        accuracy.SPLIT_PEERS,
        is_timed=True,
    ),
    Study("peers", accuracy.evaluate_split, accuracy.PEER_JOBS, accuracy.SPLIT_PEERS),
    Study("standard", accuracy.evaluate_split, accuracy.STANDARD_JOBS),
    Study("small", accuracy.evaluate_sample, accuracy.SMALL_JOBS, accuracy.SMALL_PEERS),
    Study(
        "simulations",
        surrogates.evaluate_sample,
        surrogates.SAMPLE_JOBS,
        surrogates.PEERS,
    ),
    Study("campaigns", surrogates.run_campaign, surrogates.CAMPAIGN_JOBS),
    Study("honesty", honesty.evaluate_estimate, honesty.ESTIMATE_JOBS),
    Study("calibration", calibration.evaluate_rounds, calibration.JOBS),
    Study("widths", honesty.measure_width, honesty.WIDTH_JOBS, honesty.PEERS),
    Study("schemas", schemas.evaluate_inference, schemas.JOBS),
    Study("groups", robustness.evaluate_groups, robustness.GROUP_JOBS),
    Study("hits", robustness.evaluate_hit, robustness.HIT_JOBS),
    Study("outliers", robustness.evaluate_outliers, robustness.OUTLIER_JOBS),
    Study("queries", queries.compute_learning_curve, queries.JOBS, queries.PEERS),
    Study("search", search.run_search, search.JOBS, ["BayBE"]),
    Study("continuous", continuous.run_search, continuous.JOBS, ["BayBE"]),
    Study("failures", failures.compare_searches, failures.JOBS),
]
