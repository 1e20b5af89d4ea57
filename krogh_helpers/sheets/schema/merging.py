"""Stack tables into one sheet. From here on, a row is its index in that sheet."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._validation import Array, Indices
from ...tables.cells import Content, Mask, find_decimal_separators, infer_content
from ...tables.encoder import sample_indices, to_pandas
from ...tables.parsing import ColumnPart, ParsedColumn, coerce_numbers, parse_column
from ...tables.texts import normalize_cells
from ..io.origin import get_origin
from ..names import find_output_columns, is_unnamed, normalize_name
from .diagnostics import Exclusion

_SAMPLE_SIZE = 500  # cells; a limit on time


class Source(NamedTuple):
    """One table. Its row labels are shown after `prefix`."""

    cells: pd.DataFrame
    name: str
    prefix: str
    separators: Sequence[str] = ()
    is_candidates: bool = False


class Sheet:
    """The rows of all `sources`.

    Attributes
    ----------
    cells
        As typed, indexed from zero.
    index
        For each row, the index of its source and its label there.
    is_from_candidate_table
        Which rows come from a table of candidates.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        tables = [source.cells for source in sources]
        stacked = pd.concat(tables, keys=range(len(tables)))
        self.sources, self.index = sources, stacked.index
        self.cells = stacked.reset_index(drop=True)
        self.cells.attrs = {}
        self.source_indices = np.asarray(stacked.index.codes[0])
        is_candidates = np.array([source.is_candidates for source in sources])
        self.is_from_candidate_table: Mask = is_candidates[self.source_indices]

    def get_row_labels(self, rows: Sequence[int] | Indices) -> pd.Index:
        """Return what the results call these rows: 4, or "next.csv:4"."""
        index = self.index[np.asarray(rows, np.intp)]
        row_labels = index.get_level_values(1).infer_objects()
        prefixes = np.array([source.prefix for source in self.sources], object)
        prefixes = prefixes[index.get_level_values(0)]
        if not prefixes.any():
            return row_labels
        pairs = zip(prefixes, row_labels, strict=True)
        names = [f"{prefix}{label}" if prefix else label for prefix, label in pairs]
        return pd.Index(names, name="row")

    def get_texts(self, name: Hashable, rows: Indices | Mask) -> pd.Series:
        """Return the normalized text of a column's cells in `rows`."""
        return normalize_cells(self.cells[name].iloc[rows])

    def find_filled_cells(self, name: Hashable) -> Mask:
        """Return which cells of a column are not missing."""
        cells = self.cells[name]
        if cells.dtype.kind != "O":
            return cells.notna().to_numpy(copy=True)
        is_filled = np.zeros(len(cells), bool)
        # A quick test for the most common cells: a leading digit.
        if cells.dtype == "str":
            is_filled |= ((cells >= "0") & (cells < ":")).to_numpy()
        is_filled[~is_filled] = self.get_texts(name, ~is_filled) != ""
        return is_filled

    def infer_contents(self, filled: pd.DataFrame) -> dict[Hashable, Content]:
        """Return what each column holds, from a sample of its `filled` cells."""
        contents = {}
        for name, cells in self.cells.items():
            rows = np.flatnonzero(filled[name])
            sample = rows[np.sort(sample_indices(len(rows), _SAMPLE_SIZE))]
            contents[name] = infer_content(cells.iloc[sample])
        return contents

    def find_rows_with(self, name: Hashable) -> Mask:
        """Return which rows come from a table that has the column `name`."""
        return np.array([name in s.cells for s in self.sources])[self.source_indices]

    def parse_column(
        self,
        name: Hashable,
        mask: Mask,
        content: Content,
        error_hint: str | None = None,
    ) -> ParsedColumn:
        """Parse the cells in `mask`. The values of all other rows are missing."""
        mask = mask & self.find_rows_with(name)
        parts = list(self._split_column(name, mask))
        values, cell_type, has_other_notation = parse_column(
            name, parts, content, error_hint
        )
        if not mask.all():
            values = values.set_axis(np.flatnonzero(mask)).reindex(self.cells.index)
        other_notation_mask = np.zeros(len(mask), bool)
        other_notation_mask[np.flatnonzero(mask)[has_other_notation]] = True
        return ParsedColumn(values, cell_type, other_notation_mask)

    def coerce_numbers(self, name: Hashable, mask: Mask) -> Array:
        """Return a float for each row in `mask`, which is NaN if its cell is no number."""
        numbers = np.full(mask.sum(), np.nan)
        parts = self._split_column(name, mask)
        numbers[self.find_rows_with(name)[mask]] = np.concatenate(
            [coerce_numbers(part.cells, part.separators) for part in parts]
        )
        return numbers

    def _split_column(self, name: Hashable, mask: Mask) -> Iterator[ColumnPart]:
        for index, source in enumerate(self.sources):
            if name in source.cells:
                cells = source.cells[name][mask[self.source_indices == index]]
                table_name = source.name if len(self.sources) > 1 else ""
                yield ColumnPart(
                    cells.rename_axis("row"), source.separators, table_name
                )


def check_tables(table: object) -> list[pd.DataFrame]:
    """Return one table, or several, as a list."""
    tables = list(map(to_pandas, table if isinstance(table, list | tuple) else [table]))
    if not tables:
        raise ValueError("the list of tables is empty")
    for item in tables:
        if not isinstance(item, pd.DataFrame):
            raise TypeError(
                f"got a {type(item).__name__}; use `read_sheet` for a table"
            )
    return tables


def merge_tables(
    tables: Sequence[pd.DataFrame],
    candidates: pd.DataFrame | None,
    declared: Sequence[object],
) -> tuple[Sheet, dict[Hashable, Exclusion]]:
    """Return the sheet, and the columns left out of it, which are never `declared`.

    Columns are matched by normalized name, and keep their first spelling.
    """
    frames = [*tables] if candidates is None else [*tables, *check_tables([candidates])]
    names = [get_origin(frame).name for frame in frames]
    if "" in names[: len(tables)] or len(set(names)) < len(names):
        names[: len(tables)] = [f"table {n + 1}" for n in range(len(tables))]
    keys = set(map(normalize_name, declared))
    sources: list[Source] = []
    dropped: dict[Hashable, Exclusion] = {}
    for index, (name, frame) in enumerate(zip(names, frames, strict=True)):
        width = _find_table_width(frame, keys)
        cells = frame.iloc[:, :width].set_axis(frame.index.to_flat_index())
        if cells.columns.has_duplicates:
            repeated = cells.columns[cells.columns.duplicated()][0]
            raise ValueError(f"two columns are named {repeated!r}; rename one")
        beyond = [n for n in frame.columns[width:] if not is_unnamed(n)]
        outputs = [
            n for n in find_output_columns(cells) if normalize_name(n) not in keys
        ]
        dropped |= dict.fromkeys(beyond, Exclusion.OTHER_TABLE)
        dropped |= dict.fromkeys(outputs, Exclusion.EARLIER_OUTPUT)
        separators = find_decimal_separators(column for _, column in cells.items())
        cells = _match_names(cells[cells.columns.drop(outputs)], sources)
        prefix = f"{name}:" if name and len(tables) > 1 else ""
        name = name or "the table of candidates"
        sources.append(Source(cells, name, prefix, separators, index == len(tables)))
    return Sheet(sources), dropped


def _find_table_width(table: pd.DataFrame, declared: set[str]) -> int:
    """Return the index of an empty, unnamed column that ends `table`, or its width.

    One that precedes a `declared` column, or follows only one column, is a spacer.
    """
    keys = list(map(normalize_name, table.columns))
    start = max([1, *(keys.index(key) for key in declared if key in keys)]) + 1
    for index, name in enumerate(table.columns[start:], start):
        if is_unnamed(name) and (normalize_cells(table.iloc[:, index]) == "").all():
            return index
    return len(keys)


def _match_names(table: pd.DataFrame, earlier: Sequence[Source]) -> pd.DataFrame:
    """Return `table` with the `earlier` tables' spelling of each column name."""
    known = [name for source in earlier for name in source.cells]
    spellings = {normalize_name(name): name for name in known if name not in table}
    return table.rename(
        columns=lambda n: n if n in known else spellings.pop(normalize_name(n), n)
    )
