"""Surrogates of simulations: accuracy on random labels, and along our own batches."""

from pathlib import Path

import numpy as np

import krogh_helpers as kh

from . import peers
from .jobs import FIRST_SEED, Job
from .metrics import compute_mse
from .simulations import REPORTED, sample_simulation

PEERS = ["Gaussian process"]
SAMPLE_JOBS = [
    {
        "name": name,
        "label_count": count,
        "is_noisy": is_noisy,
        "seed": seed,
        "model": model,
    }
    for name in REPORTED
    for count, seed_count in ((30, 4), (100, 2), (300, 1))
    for is_noisy in (False, True)
    for seed in range(FIRST_SEED, FIRST_SEED + seed_count)
    for model in ("ours", *PEERS)
]
BATCH_SIZE, FINAL_COUNT = 16, 96
CAMPAIGN_JOBS = [
    {"name": name, "seed": FIRST_SEED + draw} for name in REPORTED for draw in range(2)
]


def evaluate_sample(
    data_directory: Path,
    name: str,
    label_count: int,
    is_noisy: bool,
    seed: int,
    model: str,
) -> Job:
    """Return the RMSE from the exact values, as a share of their standard deviation."""
    x, y, values = sample_simulation(name, seed, label_count + 1000, is_noisy)
    regressor = peers.make_regressor(model, label_count, x.shape[1])
    predictions = regressor.fit(x[:label_count], y[:label_count]).predict(
        x[label_count:]
    )
    return {
        "rmse": compute_mse(predictions, values[label_count:]) ** 0.5 / values.std()
    }


def run_campaign(data_directory: Path, name: str, seed: int) -> Job:
    """Label an exact function in batches, and return each round's error on the pool."""
    x, y, _ = sample_simulation(name, seed, 1000, is_noisy=False)
    labelled, rounds = np.arange(BATCH_SIZE), []
    while len(labelled) <= FINAL_COUNT:
        model = kh.EnsembleRegressor(random_state=seed).fit(x[labelled], y[labelled])
        pool = np.setdiff1d(np.arange(len(y)), labelled)
        truth = compute_mse(model.predict(x[pool]), y[pool])
        record = {"label_count": len(labelled), "truth": truth}
        record["winsorized_count"] = len(model.doubted_)
        try:
            rounds.append(record | vars(model.estimate_error(x[pool])))
        except kh.PoolTooFar:
            rounds.append(record)
        labelled = np.append(labelled, pool[model.suggest(x[pool], BATCH_SIZE)])
    return {"rounds": rounds}
