"""Parse targets by the same rules as inputs."""

import numpy as np
import pandas as pd

from .._validation import Array
from .cells import infer_cell_type, infer_content, parse_numbers
from .encoder import to_pandas
from .texts import Cells, factorize_cells

_ERROR_HINT = "write one number there, or leave the row out"


def parse_targets(y: object, row_count: int) -> Array:
    """Return finite targets of shape (row_count, outputs)."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = to_pandas(y)
    frame = pd.DataFrame(
        y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
    )
    if len(frame) != row_count or frame.empty:
        raise ValueError(f"y must have X's {row_count} rows; got shape {frame.shape}")
    outputs = []
    for name, cells in frame.items():
        name = name if isinstance(name, str) else "y"
        check_holds_numbers(name, cells)
        values = parse_numbers(
            name, cells, infer_cell_type(name, cells), error_hint=_ERROR_HINT
        )
        if np.isnan(values).any():
            raise ValueError(
                f"the target {name!r} is missing (NaN) at position "
                f"{np.isnan(values).argmax()}; fit on measured rows only"
            )
        outputs.append(values)
    return np.column_stack(outputs)


def check_holds_numbers(name: object, cells: Cells) -> None:
    """Raise `ValueError` for a target that is mostly categories or dates."""
    if (content := infer_content(cells)) != "number":
        cell = next(filter(None, factorize_cells(cells)[1]), "")
        raise ValueError(
            f"the target {name!r} must hold numbers; got {content} {cell!r}"
        )
