"""Show paragraphs and tables in a terminal or a notebook. Users' text stays text."""

import html
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from .names import make_unique_name

type Report = list[str | pd.DataFrame]

MAX_LISTED_COUNT = 8
_LINE_WIDTH = 120
_MAX_CELL_LENGTH = 30  # characters; files get the whole cell


def join_values(values: Iterable[object], separator: str = ", ") -> str:
    """List names or numbers for a sentence."""
    return separator.join(
        f"{value:.10g}" if isinstance(value, float) else str(value) for value in values
    )


def abbreviate_values(
    values: Sequence[object], max_count: int = MAX_LISTED_COUNT
) -> str:
    """List the first values, and count the rest.

    Examples
    --------
    >>> abbreviate_values(range(2, 12))
    '2, 3, 4, 5, 6, 7, 8, 9 and 2 more'
    """
    omitted_count = len(values) - max_count
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return join_values(values[:max_count]) + suffix


def format_rows(rows: Sequence[object]) -> str:
    """List row labels for a sentence, as "row 4" or "rows 4, 7"."""
    return f"{'row' if len(rows) == 1 else 'rows'} {abbreviate_values(rows)}"


def insert_row_column(table: pd.DataFrame, first: bool = False) -> pd.DataFrame:
    """Return `table` with its index as a column, which traces each row to the sheet."""
    table = table.copy(deep=False)
    position = 0 if first else table.shape[1]
    table.insert(
        position, make_unique_name("row", table.columns), table.index.to_flat_index()
    )
    return table


def format_text(report: Report, wrap: bool = True) -> str:
    """Format a report in lines of at most 120 characters. Paragraphs need `wrap` for that."""
    blocks = []
    for part in report:
        if isinstance(part, str):
            text = _remove_controls(part)
            wrapped = textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)
            blocks.append(wrapped if wrap else text)
        else:
            blocks.append(_format_table(part))
    return "\n\n".join(blocks)


def format_html(report: Report) -> str:
    """Format a report for a notebook."""
    parts = [
        f"<p>{html.escape(part)}</p>"
        if isinstance(part, str)
        else _format_cells(part).to_html(index=False, border=0)
        for part in report
    ]
    # A dollar sign in a cell must not start an equation.
    body = "".join(parts).replace("$", "<span>$</span>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def is_too_wide(table: pd.DataFrame) -> bool:
    """Test whether `format_text` would have to split the columns of `table`."""
    return "\n\n" in _format_table(table)


def _format_table(table: pd.DataFrame) -> str:
    """Split a wide table into blocks of columns, which each repeat the row labels."""
    cells = _format_cells(table)
    text = cells.to_string(index=False)
    if len(text.partition("\n")[0]) <= _LINE_WIDTH:
        return text
    cells = cells.iloc[:, 1:].rename_axis(columns=cells.columns[0])
    return cells.to_string(line_width=_LINE_WIDTH)


def _remove_controls(value: object) -> str:
    return "".join(c if c.isprintable() else " " for c in str(value))


def format_cell(value: object) -> str:
    """Format one value, in at most 30 characters."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.10g}"
    text = _remove_controls(value)
    return (
        text if len(text) <= _MAX_CELL_LENGTH else f"{text[: _MAX_CELL_LENGTH - 3]}..."
    )


def _format_cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.astype(object).map(format_cell)
    cells.index = pd.Index(map(_remove_controls, table.index))
    return insert_row_column(cells, first=True).rename(columns=_remove_controls)
