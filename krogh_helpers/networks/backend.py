"""Import Keras and TensorFlow without log output, and check their compatibility."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from .._runtime import defer_interrupts

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused under XLA; logs a notice

_BACKEND_MESSAGE = (
    "krogh_helpers needs Keras's TensorFlow backend, but {}. Set the environment "
    "variable KERAS_BACKEND=tensorflow before Python starts."
)

_spec = find_spec("tensorflow")
if not (_spec and _spec.origin):  # an empty directory of that name has no origin
    raise ImportError(
        "krogh_helpers needs TensorFlow, and none is installed. "
        "Run: pip install tensorflow"
    )

with defer_interrupts():  # a half-imported TensorFlow cannot be imported again
    import tensorflow as tf

    if [int(part) for part in tf.__version__.split(".")[:2]] < [2, 22]:
        raise ImportError(
            f"krogh_helpers needs TensorFlow 2.22 or later; found {tf.__version__}. "
            "Upgrade it, or use a new environment."
        )
    try:
        import keras
    except ImportError as error:
        raise ImportError(
            _BACKEND_MESSAGE.format(f"Keras failed to load ({error})")
        ) from error

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        _BACKEND_MESSAGE.format(f"Keras is set to {keras.backend.backend()!r}")
    )


@contextmanager
def use_cpu() -> Iterator[None]:
    """Place this thread's work on the CPU. Other code keeps its GPU."""
    with tf.device("/CPU:0"):
        yield


__all__ = ["keras", "tf", "use_cpu"]
