"""Plant faults in a copy of the project, and show that the notebooks catch each one."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from .exact import enable_probe_cache, find_mismatch
from .outputs import compute_digest
from .summary import ROOT

# name: (notebook that must fail, file in the package, original text, faulty text)
FAULTS = {
    "ambiguity halved": (
        "decomposition",
        "theory/decomposition.py",
        "return result / outputs.shape[2]",
        "return result / outputs.shape[2] / 2",
    ),
    "one held-out row in twenty leaks": (
        "weights",
        "networks/training.py",
        "mask = (~held_out)",
        "mask = (~held_out | (np.arange(row_count) % 20 == 0))",
    ),
    "2% fewer training steps": (
        "decomposition",
        "networks/training.py",
        "tf.constant(last - first,",
        "tf.constant(round(0.98 * (last - first)),",
    ),
    "the paper's estimate 2% high": (
        "cross-validation",
        "paper/ensembles.py",
        "= estimate_error(",
        "= 1.02 * estimate_error(",
    ),
    "the estimator's estimate 2% high": (
        "real-data",
        "estimator/error.py",
        "    mse = ",
        "    mse = 1.02 * ",
    ),
    "C3 correlated with member error": (
        "decomposition",
        "paper/ensembles.py",
        "np.sqrt(error))",
        "np.sqrt(member_error))",
    ),
    "the last pick of advise changed": (
        "your-data",
        "sheets/advice.py",
        "np.append(plan.batch.picks, plan",
        "np.append([*plan.batch.picks[:-1], plan.batch.picks[-1] - 1], plan",
    ),
    "uniform weights returned as optimal": (
        "weights",
        "theory/weights.py",
        "return (1 - shrinkage) * weights + shrinkage / len(errors)",
        "return np.full(len(errors), 1 / len(errors))",
    ),
    "least ambiguity queried": (
        "active-learning",
        "theory/queries.py",
        "np.argsort(-values",
        "np.argsort(values",
    ),
    "two curves of a figure swapped": (
        "cross-validation",
        "plots/paper.py",
        "table[column].dropna()",
        "table.rename(columns={'uniform': 'true_weights', 'true_weights': 'uniform'})"
        "[column].dropna()",
    ),
}


def replace_stored_number(path: Path) -> None:
    """Change one stored last digit, and forge the digest so that only its value tells."""
    notebook = nbformat.read(path, 4)
    cell = next(
        cell for cell in notebook.cells if "correlation" in str(cell.get("outputs"))
    )
    output = cell.outputs[0]
    output.text = re.sub(
        r"(\.\d*)(\d)", lambda m: f"{m[1]}{int(m[2]) ^ 1}", output.text, count=1
    )
    cell.metadata.checks.digest = compute_digest(cell)
    nbformat.write(notebook, path)


def is_caught(notebook: str, change: tuple[str, ...]) -> bool:
    """Whether a comparison of outputs fails after `change`; a crash does not count."""
    with TemporaryDirectory() as directory:
        copy = Path(directory) / "project"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "_build"))
        target = copy / "book" / f"{notebook}.ipynb"
        if change:
            name, original, faulty = change
            path = copy / "krogh_helpers" / name
            source = path.read_text(encoding="utf-8")
            if source.count(original) != 1:
                raise ValueError(f"{name} must hold {original!r} exactly once")
            path.write_text(source.replace(original, faulty), encoding="utf-8")
        else:
            replace_stored_number(target)
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "-x", target],
            cwd=copy,
            env={**os.environ, "PYTHONPATH": str(copy), "NOTEBOOK_CHECKS": "exact"},
            capture_output=True,
            text=True,
        )
    return result.returncode == 1 and "Cell outputs differ" in result.stdout


def try_fault(name: str, fault: tuple[str, ...]) -> bool:
    """Plant one fault, and print and return whether its notebook caught it."""
    caught = is_caught(fault[0], fault[1:])
    print(f"{'caught' if caught else 'MISSED'}: {name} ({fault[0]})", flush=True)
    return caught


def main() -> int:
    """Try every fault, and return the number missed."""
    faults = {**FAULTS, "a stored number edited": ("decomposition",)}
    with enable_probe_cache(), ThreadPoolExecutor(os.process_cpu_count()) as executor:
        if mismatch := find_mismatch():
            sys.exit(f"Small faults show only under exact checks, and {mismatch}.")
        return list(executor.map(try_fault, faults, faults.values())).count(False)


if __name__ == "__main__":
    sys.exit(main())
