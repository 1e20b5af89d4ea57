"""Permutation importance: how much the out-of-fold error grows when an input is shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np
import pandas as pd

from .._validation import Array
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

    def compute_errors(tables: Sequence[Matrix]) -> Array:
        """Return the MSE with each of `tables` as the features, in one prediction."""
        tiled = np.tile(np.arange(len(rows)), len(tables))
        shuffled = replace(rows[tiled], features=np.vstack(tables))
        outputs = ensemble.predict_out_of_fold(shuffled, ensemble.folds[indices[tiled]])
        residuals = average_learners(ensemble.weights, outputs) - targets[tiled]
        squares = np.square(residuals / ensemble.target_units)
        return squares.reshape(len(tables), -1).mean(axis=1) + TINY

    rng, repeat_count = np.random.default_rng(0), max(_SHUFFLE_COUNT // len(names), 1)
    shuffles = (
        np.where(feature_columns == index, permuted, rows.features)
        for permuted in map(rng.permutation, [rows.features] * repeat_count)
        for index in range(len(names))  # a category's indicators move together
    )
    batches = batched(shuffles, _SHUFFLE_COUNT, strict=False)
    errors = np.concatenate(list(map(compute_errors, batches))).reshape(
        repeat_count, -1
    )
    ratios = np.sqrt(errors.mean(axis=0) / compute_errors([rows.features]))
    importance = pd.Series(ratios, names)[rows.encoder.names]
    return importance.sort_values(ascending=False, kind="stable")
