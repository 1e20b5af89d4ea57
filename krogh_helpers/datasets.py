"""Yeh's concrete table, and an example sheet cut from it. See data/README.md."""

from pathlib import Path

import pandas as pd

_DATA_DIRECTORY = Path(__file__).with_name("data")

#: 300 concrete mixes, of which 40 have a measured strength.
EXAMPLE_SHEET = _DATA_DIRECTORY / "mixes.csv"


def load_concrete() -> tuple[pd.DataFrame, pd.Series]:
    """1,030 concrete samples: ingredients (kg/m³) and age (days); strength (MPa).

    Data from I-C. Yeh (1998), doi:10.24432/C5PK67, under CC BY 4.0.

    Examples
    --------
    >>> X, y = load_concrete()
    >>> X.shape, y.name
    ((1030, 8), 'compressive_strength')
    """
    table = pd.read_csv(_DATA_DIRECTORY / "concrete.csv")
    return table.iloc[:, :-1], table.iloc[:, -1]
