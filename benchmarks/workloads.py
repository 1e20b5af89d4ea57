"""Synthetic inputs for the timed studies."""

import numpy as np
import pandas as pd

LABEL_COUNT = 100


def make_arrays(row_count: int, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return normal inputs, and noisy targets that depend on the first and the last."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, column_count))
    return x, np.sin(2 * x[:, 0]) + x[:, -1] * x[:, 0] + rng.normal(0, 0.1, row_count)


def make_mixed_sheet(row_count: int) -> pd.DataFrame:
    """Return x0 to x7 at full precision, two text inputs, and `LABEL_COUNT` values of y."""
    x, y = make_arrays(row_count, 8)
    rng = np.random.default_rng(1)
    solvents = rng.choice(["water", "ethanol", "ethyl acetate", "toluene"], row_count)
    ligands = rng.choice([f"ligand {letter}" for letter in "ABCDEFGHIJKL"], row_count)
    y += 0.5 * (solvents == "water")
    sheet = pd.DataFrame(x).add_prefix("x").assign(solvent=solvents, ligand=ligands)
    return sheet.assign(y=pd.Series(y[:LABEL_COUNT]))
