"""A fitted model as plain data: dicts, lists, numbers, text and NumPy arrays.

Users' scikit-learn members, and a table that they read, are stored as they are. A
change to what is stored, or to how it is used, needs a new `FORMAT` and a migration.
"""

from dataclasses import asdict, fields

from ..members.base import FittedLearner
from ..members.keras_models import FittedModels
from ..members.networks import FittedNetworks
from ..members.process_members import FittedProcesses
from ..members.scikit import FittedRegressors
from ..tables.columns import Column
from ..tables.encoder import Encoder, Rows
from .ensemble import FittedEnsemble
from .migrations import MIGRATIONS, State
from .transform import TargetTransform

FORMAT = 4
_CLASSES: dict[str, type[FittedLearner]] = {
    "networks": FittedNetworks,
    "gaussian processes": FittedProcesses,
    "scikit-learn": FittedRegressors,
    "keras": FittedModels,
}
_TAGS = {learner_class: tag for tag, learner_class in _CLASSES.items()}


def to_state(attributes: State) -> State:
    """Return an estimator's attributes as plain data."""
    state = {**attributes, "format": FORMAT}
    if "ensemble_" in state:
        state["ensemble_"] = _serialize_ensemble(state["ensemble_"])
    return state


def from_state(stored: State) -> State:
    """Return the attributes that `to_state` was given, in this release or an earlier one."""
    state = dict(stored)
    stored_format = state.pop("format", None)
    if stored_format not in range(1, FORMAT + 1):
        raise ValueError(
            f"this model was stored in format {stored_format}, and this release of "
            f"krogh_helpers reads up to format {FORMAT}; upgrade the package"
        )
    for migrate in MIGRATIONS[stored_format - 1 :]:
        state = migrate(state)
    if "ensemble_" in state:
        state["ensemble_"] = _deserialize_ensemble(state["ensemble_"])
    return state


def _serialize_ensemble(ensemble: FittedEnsemble) -> State:
    state = {field.name: getattr(ensemble, field.name) for field in fields(ensemble)}
    return state | {
        "learners": {
            name: (_TAGS[type(learner)], learner.to_state())
            for name, learner in ensemble.learners.items()
        },
        "transform": asdict(ensemble.transform),
        "labelled": vars(ensemble.labelled)
        | {"encoder": asdict(ensemble.labelled.encoder)},
    }


def _deserialize_ensemble(state: State) -> FittedEnsemble:
    stored_encoder = state["labelled"]["encoder"]
    columns = [Column(**column) for column in stored_encoder["columns"]]
    encoder = Encoder(columns, stored_encoder["named"])
    parts: State = {
        "learners": {
            name: _CLASSES[tag].from_state(learner)
            for name, (tag, learner) in state["learners"].items()
        },
        "transform": TargetTransform(**state["transform"]),
        "labelled": Rows(**state["labelled"] | {"encoder": encoder}),
    }
    return FittedEnsemble(**state | parts)
