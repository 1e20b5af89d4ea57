"""Imports point down only, and the light entry points stay light."""

import ast
import os
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import krogh_helpers

PACKAGE = Path(krogh_helpers.__file__).parent
# A part may import itself, and the parts and libraries of its own and earlier lines.
PAPER_LAYERS = [
    {"_validation", "_runtime", "theory", "numpy", "scipy"},
    {"networks", "keras", "tensorflow", "joblib"},
    {"paper", "pandas", "tqdm"},
    {"plots", "matplotlib"},
]
TABLE_LAYERS = [
    *PAPER_LAYERS[:2],
    {"tables", "pyarrow", "pandas", "sklearn"},
    {"members", "cloudpickle"},
    {"acquisition"},
    {"estimator", "threadpoolctl", "tqdm"},
    {"planning"},
    {"outputs"},
    {"sheets", "matplotlib", "plots", "openpyxl", "python_calamine"},
    {"cli", "report", "datasets", "paper"},
]
MODULES = [p for p in PACKAGE.rglob("*.py") if p != PACKAGE / "__init__.py"]


def list_imports(path):
    """Yield what a module imports when it runs, and so not only for annotations."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    tree = ast.parse(path.read_text("utf-8"))
    tree.body = [
        node
        for node in tree.body
        if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING")
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def is_within(name, parts):
    name = name.removeprefix("krogh_helpers.")
    return any(f"{name}.".startswith(f"{part}.") for part in parts)


@pytest.mark.parametrize("path", MODULES, ids=lambda p: str(p.relative_to(PACKAGE)))
def test_imports_point_down(path):
    """In particular, all that the paper needs imports nothing else of the package."""
    module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
    for_paper = is_within(module, set().union(*PAPER_LAYERS))
    allowed = set(sys.stdlib_module_names)
    for layer in PAPER_LAYERS if for_paper else TABLE_LAYERS:
        allowed |= layer
        if is_within(module, layer):
            break
    assert [name for name in list_imports(path) if not is_within(name, allowed)] == []


def run_python(code, **environment):
    command, environment = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_theory_needs_only_numpy_and_scipy():
    result = run_python(
        "import sys, numpy, scipy.optimize, scipy.stats; before = set(sys.modules)\n"
        "import krogh_helpers as kh\n"
        "for name, module in kh._MODULES.items():\n"
        "    if str(module).startswith('theory'): getattr(kh, name)\n"
        "added = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(added - {'numpy', 'scipy', *sys.stdlib_module_names})"
    )
    assert result.stdout == "{'krogh_helpers'}\n"


def test_theory_and_help_import_no_heavy_library():
    result = run_python(
        "import atexit, sys, krogh_helpers as kh, krogh_helpers.cli as cli\n"
        "atexit.register(lambda: print({'tensorflow', 'pandas'} & set(sys.modules)))\n"
        "kh.optimal_weights([1, 2], [[0], [1]]); cli.main(['--help'])"
    )
    assert result.stdout.startswith("usage: krogh")
    assert result.stdout.endswith("set()\n")


@pytest.mark.slow
def test_search_with_few_results_needs_no_tensorflow():
    result = run_python(
        "import sys; from krogh_helpers import cli, datasets\n"
        "cli.main(['suggest', str(datasets.EXAMPLE_SHEET), '--maximize=strength'])\n"
        "print('tensorflow' in sys.modules)"
    )
    assert "Best so far" in result.stdout
    assert result.stdout.endswith("False\n")


@pytest.mark.slow
def test_another_keras_backend_gets_a_clear_message():
    result = run_python("import krogh_helpers.networks.backend", KERAS_BACKEND="jax")
    assert "KERAS_BACKEND=tensorflow" in result.stderr.splitlines()[-1]
