"""Learning curves of query rules, all with the same model and the same first labels."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import krogh_helpers as kh

from . import problems
from .jobs import FIRST_SEED, Job
from .metrics import compute_mse

PROBLEMS = [
    *(table for table in problems.TABLES if table != "wine-quality-red"),
    "noise-patch",
    "borehole",
    "friedman-3",
]
BATCH_SIZE, MAX_LABEL_COUNT = 20, 160
PEERS = ["top n", "greedy sampling", "LCMD"]
JOBS = [
    {"problem": problem, "rule": rule, "seed": FIRST_SEED + draw}
    for problem in PROBLEMS
    for draw in range(2)
    for rule in ("random", "ours", *PEERS)
]


def _select_top_n(
    model: kh.EnsembleRegressor, x: np.ndarray, y: np.ndarray, pool: np.ndarray, n: int
) -> np.ndarray:
    from modAL.disagreement import max_std_sampling

    deviations = kh.ambiguity(model.predict_members(pool), model.weights_) ** 0.5
    committee = SimpleNamespace(predict=lambda *_, **__: (None, deviations))
    return max_std_sampling(committee, pool, n)[0]


def _select_greedy(
    model: kh.EnsembleRegressor, x: np.ndarray, y: np.ndarray, pool: np.ndarray, n: int
) -> np.ndarray:
    from skactiveml.base import SkactivemlRegressor
    from skactiveml.pool import GreedySamplingTarget

    centre, scale = pool.mean(axis=0), pool.std(axis=0) + 1e-12

    class Fitted(SkactivemlRegressor):
        def fit(self, *_: Any) -> Any:
            return self

        def predict(self, rows: np.ndarray) -> Any:
            return model.predict(rows * scale + centre)

    rows = (np.vstack([x, pool]) - centre) / scale
    labels = np.append(y, np.full(len(pool), np.nan))
    rule = GreedySamplingTarget(method="GSi", random_state=0)
    return rule.query(rows, labels, Fitted(), fit_reg=False, batch_size=n) - len(x)


def _select_lcmd(
    model: kh.EnsembleRegressor, x: np.ndarray, y: np.ndarray, pool: np.ndarray, n: int
) -> np.ndarray:
    """LCMD-TP with its authors' sketched gradient kernel, on one of our networks."""
    import torch
    from bmdal_reg.bmdal.algorithms import select_batch
    from bmdal_reg.bmdal.feature_data import TensorFeatureData

    from krogh_helpers.members.networks import FittedNetworks
    from krogh_helpers.networks.layers import StackedFeatures

    vars(np).setdefault("Inf", np.inf)  # bmdal_reg predates NumPy 2
    learner = model.ensemble_.learners["network"]
    assert isinstance(learner, FittedNetworks)
    members = learner.networks
    weights = [w[:1] for w in members.weights]
    layers: list[Any] = []
    for kernel, bias in zip(weights[3::2], weights[4::2], strict=True):
        layer = torch.nn.Linear(*kernel.shape[:0:-1])
        layer.weight.data, layer.bias.data = (
            torch.tensor(kernel[0]),
            torch.tensor(bias[0, :, 0]),
        )
        layers += [layer, torch.nn.SiLU()]
    features = StackedFeatures(1, weights[0].shape[1], members.architecture.waves or 0)
    features.set_weights(weights[:3])

    def encode_features(rows: np.ndarray) -> Any:
        inputs = (
            features(model._encode_table(rows).compress_features().T[None]).numpy()[0].T
        )
        return TensorFeatureData(torch.tensor(inputs))

    torch.manual_seed(0)
    picks, _ = select_batch(
        batch_size=n,
        models=[torch.nn.Sequential(*layers[:-1])],
        data={"train": encode_features(x), "pool": encode_features(pool)},
        y_train=None,
        base_kernel="grad",
        kernel_transforms=[("rp", [512])],
        selection_method="lcmd",
        sel_with_train=True,
        verbosity=0,
    )
    return picks.numpy()


RULES: dict[str, Callable[..., np.ndarray]] = {
    "ours": lambda model, x, y, pool, n: model.suggest(pool, n),
    "random": lambda model, x, y, pool, n: np.arange(n),  # the rows are shuffled
    "top n": _select_top_n,
    "greedy sampling": _select_greedy,
    "LCMD": _select_lcmd,
}


def compute_learning_curve(
    data_directory: Path, problem: str, rule: str, seed: int
) -> Job:
    """Return (label count, test MSE) pairs from 20 labels on. Peers stop at 100."""
    x, y = problems.sample_rows(problem, data_directory, seed, 2000)
    pool_size = min(1000, 3 * len(y) // 4)
    final_count = 100 if rule in PEERS else MAX_LABEL_COUNT
    labelled, curve = np.arange(20), []
    while True:
        model = kh.EnsembleRegressor(random_state=seed).fit(x[labelled], y[labelled])
        pool = np.setdiff1d(np.arange(pool_size), labelled)
        curve.append(
            [len(labelled), compute_mse(model.predict(x[pool_size:]), y[pool_size:])]
        )
        if len(labelled) >= final_count:
            break
        picks = RULES[rule](
            model,
            x[labelled],
            y[labelled],
            x[pool],
            BATCH_SIZE,
        )
        labelled = np.append(labelled, pool[picks])
    noise_share = problems.is_in_noise_patch(x[labelled[20:100]]).mean()
    return {
        "curve": curve,
        "noise_share": noise_share if problem == "noise-patch" else None,
    }
