"""Permutation importance: how much the out-of-fold error grows when an input is shuffled."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.inspection import permutation_importance

from .._validation import Array, Indices
from ..tables.encoder import sample_indices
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

    def score_shuffle(_: object, sources: Indices, y: Array) -> float:
        """`sources` has each cell's row, so that a category's indicators move together."""
        features = np.take_along_axis(
            rows.features, sources[:, feature_columns], axis=0
        )
        shuffled = replace(rows, features=features)
        outputs = ensemble.predict_out_of_fold(shuffled, ensemble.folds[indices])
        residuals = average_learners(ensemble.weights, outputs) - y
        return -float(np.square(residuals / ensemble.target_units).mean()) - TINY

    sources = np.tile(np.arange(len(rows))[:, None], len(names))
    result = permutation_importance(
        DummyRegressor(),
        sources,
        targets,
        scoring=score_shuffle,
        n_repeats=max(_SHUFFLE_COUNT // len(names), 1),
        random_state=0,
    )
    ratios = np.sqrt(
        1 - result.importances_mean / score_shuffle(None, sources, targets)
    )
    importance = pd.Series(ratios, names)[rows.encoder.names]
    return importance.sort_values(ascending=False, kind="stable")
