"""Permutation importance: how much the out-of-fold error grows when an input is shuffled."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..tables.encoder import Matrix, sample_indices
from .ensemble import FittedEnsemble
from .weights import TINY, average_learners

# Limits on time. The shuffles are shared among the inputs.
_MAX_ROW_COUNT, _SHUFFLE_COUNT = 500, 24


def compute_permutation_importance(ensemble: FittedEnsemble) -> pd.Series:
    """Return each input's ratio of RMSE with it shuffled to that without, largest first.

    Each row is predicted by the members that held it out.
    """
    indices = ensemble.held_out[sample_indices(len(ensemble.held_out), _MAX_ROW_COUNT)]
    rows, targets = ensemble.labelled[indices], ensemble.winsorized_targets[indices]
    names = [column.name for column in rows.encoder.columns]
    feature_columns = rows.encoder.get_feature_columns()

    def compute_mse(features: Matrix) -> float:
        shuffled = replace(rows, features=features)
        outputs = ensemble.predict_out_of_fold(shuffled, ensemble.folds[indices])
        residuals = average_learners(ensemble.weights, outputs) - targets
        return float(np.square(residuals / ensemble.target_units).mean()) + TINY

    rng, repeat_count = np.random.default_rng(0), max(_SHUFFLE_COUNT // len(names), 1)
    errors = np.zeros(len(names))
    for _ in range(repeat_count):
        permuted = rng.permutation(rows.features)
        for index in range(len(names)):  # a category's indicators move together
            features = np.where(feature_columns == index, permuted, rows.features)
            errors[index] += compute_mse(features) / repeat_count
    ratios = np.sqrt(errors / compute_mse(rows.features))
    importance = pd.Series(ratios, names)[rows.encoder.names]
    return importance.sort_values(ascending=False, kind="stable")
