"""Test RMSE on the standard splits and on small samples."""

import time
from itertools import islice
from pathlib import Path

from . import peers, problems
from .jobs import FIRST_SEED, Job
from .metrics import compute_mse

SMALL_PEERS = ["ridge", "Gaussian process", "extra trees", "gradient boosting"]
SPLIT_PEERS = [
    "RealMLP",
    "CatBoost",
    "Gaussian process",
    "bagged networks",
    "Keras loop",
    "torchensemble",
]

STANDARD_JOBS = [
    {"table": table, "split": split, "model": "ours"}
    for split in range(20)
    for table in (*problems.TABLES[:6], "wine-quality-red-distinct", "protein")
    if split < 5 or table != "protein"
]
PEER_TABLES = [*problems.TABLES[:4], "wine-quality-red"]
PEER_JOBS = [
    {"table": table, "split": split, "model": model}
    for split in (3, 4, 5)
    for table in PEER_TABLES
    for model in SPLIT_PEERS
]
TIMED_JOBS = [
    {"table": table, "split": 3, "model": model}
    for table in PEER_TABLES
    for model in ("ours", *SPLIT_PEERS)
]
SMALL_JOBS = [
    {"problem": problem, "label_count": label_count, "seed": seed, "model": model}
    for problem in (*problems.TABLES, *problems.SYNTHETIC, *problems.UNSEEN)
    for label_count, seed_count in ((30, 10), (100, 6), (300, 3))
    for seed in range(FIRST_SEED, FIRST_SEED + seed_count)
    for model in ("ours", "our kernels", *SMALL_PEERS)
    if label_count <= 100 or model != "our kernels"
]


def evaluate_split(data_directory: Path, table: str, split: int, model: str) -> Job:
    """Return the test RMSE and the seconds to fit, on one standard split."""
    x, y = problems.load_arrays(table, data_directory)
    train, test = next(islice(problems.generate_standard_splits(len(y)), split, None))
    regressor = peers.make_regressor(model, len(train), x.shape[1])
    start = time.perf_counter()
    regressor.fit(x[train], y[train])
    seconds = time.perf_counter() - start
    rmse = compute_mse(regressor.predict(x[test]), y[test]) ** 0.5
    return {"rmse": rmse, "seconds": seconds}


def evaluate_sample(
    data_directory: Path, problem: str, label_count: int, seed: int, model: str
) -> Job:
    """Return the test RMSE after training on `label_count` random rows."""
    x, y, test_x, test_y = problems.sample_split(
        problem, data_directory, seed, label_count
    )
    regressor = peers.make_regressor(model, *x.shape).fit(x, y)
    return {"rmse": compute_mse(regressor.predict(test_x), test_y) ** 0.5}
