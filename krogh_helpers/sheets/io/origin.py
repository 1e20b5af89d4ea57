"""The file that a table came from. It travels with the table, in `DataFrame.attrs`."""

from dataclasses import asdict, dataclass, field

import pandas as pd

_ATTRS_KEY = "krogh_helpers"


@dataclass(frozen=True)
class Origin:
    """`separator` is None for a workbook. `notes` are sentences for the report."""

    name: str = ""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    hidden_columns: list[str] = field(default_factory=list)


def get_origin(table: pd.DataFrame) -> Origin:
    """Return the table's origin, which is empty unless it was read from a file."""
    return Origin(**table.attrs.get(_ATTRS_KEY, {}))


def set_origin(table: pd.DataFrame, origin: Origin) -> None:
    """Store `origin` as built-in types, which pandas can write to any format."""
    table.attrs[_ATTRS_KEY] = asdict(origin)
