"""Ensembles, cross-validation and active learning, after Krogh and Vedelsby (1994).

The theory needs only NumPy and SciPy. TensorFlow loads when a network first trains.
"""

from typing import Any

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that
# `krogh --help` is quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        return _load(name)  # which raises the usual error
    from ._runtime import defer_interrupts

    with defer_interrupts():  # a half-imported library stays broken until a restart
        globals()[name] = _load(name)
    return globals()[name]
