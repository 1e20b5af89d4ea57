"""Rewrite the plain data of an earlier format as that of the next."""

from typing import Any

import numpy as np

type State = dict[str, Any]


def migrate_format_1(old: State) -> State:
    """Return format 2, with the same predictions."""
    state = {name: value for name, value in old.items() if not name.startswith("_")}
    if "_metadata_request" in old:
        state["_metadata_request"] = old["_metadata_request"]
    # A refit gets the current defaults; the stored members are not affected.
    state |= {"bounds": None, "scale": "auto"}
    if "_committee" not in old:
        return state
    committee = _rename_keys(
        old["_committee"], centres="target_mean", scales="target_std"
    )
    moments = {name: committee[name] for name in ("target_mean", "target_std")}
    kinds = {
        name: _migrate_learner(data, moments)
        for name, data in committee["kinds"].items()
    }
    columns = [
        _rename_keys(column, kind="cell_type", centre="mean", scale="std")
        for column in old["_columns"]
    ]
    holdouts = _rename_keys(
        old["_held"], spreads="disagreement", trust="disagreement_weights"
    )
    outputs = holdouts["residuals"].shape[1]
    predictions = old["holdout_predictions_"].reshape(-1, outputs)[holdouts["rows"]]
    holdouts["targets"] = predictions - holdouts["residuals"]
    features = old["_x"][:, :-1]
    novelty = np.zeros((len(features), len(columns)), np.float32)
    novelty[:, 0] = old["_x"][:, -1]  # only the sum over columns was stored
    infinite, zero = np.full(outputs, np.inf), np.zeros(outputs)
    scale = {"low": -infinite, "high": infinite, "knee": zero, "ceiling": infinite}
    state["ensemble_"] = {
        "committee": committee | {"kinds": kinds, "scale": scale},
        "holdouts": holdouts,
        "labelled": {
            "encoder": {"columns": columns, "named": old["_named"]},
            "features": features,
            "novelty": novelty,
            "gaps": np.zeros(features.shape, bool),
        },
    }
    bounds = np.column_stack([-infinite, infinite])
    return state | {
        "bounds_": bounds[0] if outputs == 1 else bounds,
        "scale_": "linear",
        "doubted_": np.empty(0, np.intp),
        "related_": None,
    }


def migrate_format_2(state: State) -> State:
    """Return format 3, with the same predictions.

    Format 2 kept only the labels that some fold held out, so any others become NaN.
    """
    if "ensemble_" not in state:
        return state
    committee, holdouts, labelled = (
        state["ensemble_"][name] for name in ("committee", "holdouts", "labelled")
    )

    def expand_rows(values: Any, fill_value: float) -> Any:
        shape = len(labelled["features"]), *values.shape[1:]
        expanded = np.full(shape, fill_value, values.dtype)
        expanded[holdouts["rows"]] = values
        return expanded

    columns = [
        _rename_keys(column, flag_missing="has_missing_indicator", labels="categories")
        for column in labelled["encoder"]["columns"]
    ]
    encoder = labelled["encoder"] | {"columns": columns}
    targets = expand_rows(holdouts["targets"], np.nan)
    ensemble = {
        "learners": {
            name: (tag, _rename_keys(learner, rough="is_matern"))
            for name, (tag, learner) in committee["kinds"].items()
        },
        "transform": _rename_keys(committee["scale"], knee="log_offset"),
        **{name: committee[name] for name in ("target_mean", "target_std", "diverged")},
        **{name: holdouts[name] for name in ("weights", "disagreement_weights")},
        "labelled": _rename_keys(labelled, gaps="imputed_mask") | {"encoder": encoder},
        "folds": expand_rows(holdouts["folds"], -1),
        "groups": expand_rows(holdouts["groups"], -1),
        "targets": targets,
        "winsorized_targets": targets,
        "oof_predictions": targets + expand_rows(holdouts["residuals"], np.nan),
    }
    return state | {"ensemble_": ensemble}


def migrate_format_3(state: State) -> State:
    """Return format 4, in which columns list their sentinels and processes have warps."""
    if "ensemble_" not in state:
        return state
    for column in state["ensemble_"]["labelled"]["encoder"]["columns"]:
        if column.pop("is_nonnegative", False):
            column["sentinels"] = (-999, -9999)
    for tag, learner in state["ensemble_"]["learners"].values():
        if tag == "gaussian processes":
            learner["family"] = "matern" if learner.pop("is_matern") else "rbf"
            learner["input_curvatures"] = np.zeros_like(learner["inverse_lengths"])
            learner["shares"] = np.ones_like(learner["inverse_lengths"])
            learner["target_curvatures"] = np.zeros_like(learner["offsets"])
    return state


#: The first takes format 1, and each gives the format that the next takes.
MIGRATIONS = [migrate_format_1, migrate_format_2, migrate_format_3]


def _migrate_learner(data: State, moments: State) -> tuple[str, State]:
    if "architecture" in data:
        networks = (data["architecture"], data["weights"])
        return "networks", moments | {"networks": networks}
    if "models" in data:
        return "scikit-learn", data | {"reads_table": False}
    processes = _rename_keys(data, centres="x", scales="inverse_lengths")
    return "gaussian processes", moments | processes


def _rename_keys(data: State, **names: str) -> State:
    return {names.get(name, name): value for name, value in data.items()}
