"""Ensembles, cross-validation and active learning, after Krogh and Vedelsby (1994).

The package has three parts, and each imports only those before it.

1. The paper's core: `theory`, `networks`, `paper` and `plots`. The theory needs only NumPy
   and SciPy, and TensorFlow loads when a network first trains.
2. The regressor, `EnsembleRegressor`: `tables`, `members`, `acquisition` and `estimator`.
3. The tool for sheets, `advise` and `krogh suggest`: `planning` and `sheets`.
"""

import ast
from importlib import import_module, resources
from typing import Any

from ._runtime import defer_interrupts

# __init__.pyi lists the public names. Each is imported on first use.
_STUB = resources.files(__name__).joinpath("__init__.pyi").read_text("utf-8")
_MODULES = {
    alias.name: statement.module
    for statement in ast.parse(_STUB).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULES)


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with defer_interrupts():  # a half-imported library stays broken until a restart
        module = import_module(f".{_MODULES[name] or name}", __name__)
    globals()[name] = getattr(module, name) if _MODULES[name] else module
    return globals()[name]
