"""The one fitted encoder, and the encoded rows that all higher layers work on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._validation import Indices
from .cells import CellType, find_decimal_separators, infer_cell_type
from .columns import MIN_NOVELTY, Column, fit_column
from .texts import convert_to_default_dtypes

type Table = pd.DataFrame | NDArray[Any]
Matrix = NDArray[np.float32]

_MAX_MAGNITUDE = 1e30  # single precision has room above this for sums
_DIGIT_COUNT = 12  # numbers that agree in so many digits are equal
_TAIL = 3  # standard deviations beyond which features are compressed
_CHUNK_ROW_COUNT = 50_000  # rows hashed at once; a limit on memory


@dataclass(frozen=True)
class Rows:
    """Encoded rows of a table. Index them as an array is indexed.

    Attributes
    ----------
    features
        Shape (rows, features), standardized. Members learn from these.
    novelty
        Shape (rows, columns). Zero, unless a cell is an unseen category or a new value
        in a column that was constant. No feature expresses those, yet they differ.
    imputed_mask
        Which features are imputed, for unseen categories or seldom missing numbers.
    table
        The same rows as the user gave them, if they are still needed.
    """

    encoder: Encoder
    features: Matrix
    novelty: Matrix
    imputed_mask: NDArray[np.bool_]
    table: Table | None = None

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: Any) -> Rows:
        table = self.table
        if table is not None:
            table = (
                table.iloc[index] if isinstance(table, pd.DataFrame) else table[index]
            )
        arrays = self.features[index], self.novelty[index], self.imputed_mask[index]
        return Rows(self.encoder, *arrays, table)

    def append_rows(self, other: Rows) -> Rows:
        """Return these rows followed by the others."""
        if not len(other):
            return self
        table = None
        if self.table is not None and other.table is not None:
            join = pd.concat if isinstance(self.table, pd.DataFrame) else np.vstack
            table = join([self.table, other.table])
        return Rows(
            self.encoder,
            np.vstack([self.features, other.features]),
            np.vstack([self.novelty, other.novelty]),
            np.vstack([self.imputed_mask, other.imputed_mask]),
            table,
        )

    def drop_table(self) -> Self:
        """Return the numbers alone, which are quicker to index and smaller to store."""
        return replace(self, table=None)

    def compress_features(self) -> Matrix:
        """Return the features with their tails compressed, so that no cell dominates."""
        return _compress_tails(self.features)

    def compute_coordinates(self) -> Matrix:
        """Return the features and then the total novelty, for measuring distances."""
        novelty = np.abs(self.novelty).sum(axis=1)
        return _compress_tails(np.column_stack([self.features, novelty]))

    def count_novel_values(self) -> NDArray[np.float64]:
        """Return the number of novel cells in each row."""
        return np.count_nonzero(self.novelty, axis=1).astype(float)

    def get_unseen_categories(self) -> Matrix:
        """Return (rows, categorical columns): a code for an unseen category, else 0."""
        cell_types = np.array([column.cell_type for column in self.encoder.columns])
        codes = self.novelty[:, cell_types == "category"]
        return np.where(codes > MIN_NOVELTY, codes, np.float32(0))  # equal if empty

    def hash_columns(self) -> NDArray[np.uint64]:
        """Return (rows, columns) hashes. A sum over columns is a hash of their values."""
        hashes = np.zeros(self.novelty.shape, np.uint64)
        owners = [*self.encoder.get_feature_columns(), *range(hashes.shape[1])]
        for index, values in enumerate([*self.features.T, *self.novelty.T]):
            if values.any():  # a zero adds nothing, so that most novelty is skipped
                bits = values.view(np.uint32).astype(np.uint64)
                hashed = pd.util.hash_array(bits + (index << 32))
                hashes[:, owners[index]] += np.where(bits, hashed, 0)
        return hashes

    def hash_rows(self) -> pd.Series:
        """Return a hash of each row, equal for rows with the same inputs."""
        hashes, rows = np.empty(len(self), np.uint64), self.drop_table()
        for start in range(0, len(self), _CHUNK_ROW_COUNT):
            chunk = slice(start, start + _CHUNK_ROW_COUNT)
            hashes[chunk] = rows[chunk].hash_columns().sum(axis=1)
        return pd.Series(hashes)


@dataclass(frozen=True)
class Encoder:
    """The encoding of every column. `named` says that they came from a DataFrame."""

    columns: list[Column]
    named: bool

    @classmethod
    def fit(
        cls,
        X: object,
        cell_types: Mapping[Any, CellType] | None = None,
        log_offsets: Mapping[Any, float] | None = None,
        keep_sentinels: Collection[Any] = (),
    ) -> Self:
        """Learn from labelled rows.

        `cell_types` are those of a whole sheet, if they are known. `log_offsets` names
        the columns to encode by their logarithm alone, and `keep_sentinels` those in
        which -999 and -9999 are numbers.
        """
        table = check_table(X)
        named = isinstance(table, pd.DataFrame)
        cells = dict(pd.DataFrame.items(table) if named else enumerate(table.T))
        if cell_types is None:
            separators = find_decimal_separators(cells.values())
            cell_types = {n: infer_cell_type(n, cells[n], separators) for n in cells}
        offsets = log_offsets or {}
        columns = [
            fit_column(n, cells[n], cell_types[n], offsets.get(n), n in keep_sentinels)
            for n in cells
        ]
        return cls(columns, named)

    @property
    def names(self) -> list[Any]:
        """The names or indices of the columns that a table must have."""
        return [column.name for column in self.columns if column.default is None]

    def get_feature_columns(self) -> Indices:
        """Return, for each feature, the index of the column that it comes from."""
        counts = [column.feature_count for column in self.columns]
        if not any(counts):  # every column is constant, but members need one feature
            return np.zeros(1, np.intp)
        return np.repeat(np.arange(len(counts)), counts)

    def encode_table(self, X: object) -> Rows:
        """Scale in double precision, and keep the result in single."""
        table = self._align_columns(check_table(X))
        shape = len(table), len(self.get_feature_columns())
        features, imputed_mask = np.zeros(shape, np.float32), np.zeros(shape, bool)
        novelty = np.zeros((len(table), len(self.columns)), np.float32)
        position = 0
        for index, column in enumerate(self.columns):
            cells = table[column.name] if self.named else table[:, index]
            encoded = column.encode_cells(cells)
            if encoded.novelty is not None:
                novelty[:, index] = _to_single(encoded.novelty)
            for values in encoded.features:
                features[:, position] = _to_single(values)
                imputed_mask[encoded.imputed_mask, position] = True
                position += 1
        return Rows(self, features, novelty, imputed_mask, table)

    def _align_columns(self, table: Table) -> Table:
        """Return `table` in the form and with the columns that the encoder was fitted on."""
        if not (self.named and isinstance(table, pd.DataFrame)):
            if table.shape[1] != len(self.names):
                raise ValueError(
                    f"X has {table.shape[1]} features, but EnsembleRegressor is "
                    f"expecting {len(self.names)} features as input"
                )
            if not self.named:
                return np.asarray(table)
            table = pd.DataFrame(table, columns=self.names).infer_objects()
        if absent := [name for name in self.names if name not in table]:
            raise ValueError(f"X lacks columns that the model was fitted on: {absent}")
        defaults = {c.name: c.default for c in self.columns if c.name not in table}
        return table.assign(**defaults)[[column.name for column in self.columns]]


def check_table(X: object) -> Table:
    """Return `X` as a DataFrame or a two-dimensional array, with at least one cell."""
    X = to_pandas(X)
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, dtype=object)
        return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if X.empty:
        raise ValueError(f"X must have rows and columns; got shape {X.shape}")
    if X.columns.has_duplicates:
        duplicate = X.columns[X.columns.duplicated()][0]
        raise ValueError(f"X repeats the column {duplicate!r}")
    return X


def to_pandas(X: Any) -> Any:
    """Convert Polars and Arrow data to pandas' default dtypes. Arrays are unchanged."""
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    return convert_to_default_dtypes(X)


def hash_design_points(inputs: pd.DataFrame) -> pd.Series:
    """Return a hash of each row of parsed `inputs`, for tables that have no encoder."""
    return pd.util.hash_pandas_object(round_numbers(inputs), index=False)


def round_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Round to `_DIGIT_COUNT` significant digits, so that 0.1 + 0.2 equals 0.3."""
    rounded = table.copy(deep=False)
    for name, values in table.select_dtypes("number").items():
        exponents = np.floor(np.log10(values.abs().where(values != 0, 1)))
        scales = 10 ** (_DIGIT_COUNT - 1 - exponents)
        rounded[name] = (values * scales).round() / scales + 0.0
    return rounded


def sample_indices(row_count: int, max_count: int) -> Indices:
    """Return the indices of at most `max_count` random rows, the same at every call."""
    rng = np.random.default_rng(0)
    return rng.choice(row_count, min(row_count, max_count), replace=False)


def _to_single(values: NDArray[Any]) -> Matrix:
    single = np.clip(values, -_MAX_MAGNITUDE, _MAX_MAGNITUDE).astype(np.float32)
    return single + np.float32(0)  # turns -0 into 0, which would hash differently


def _compress_tails(x: Matrix) -> Matrix:
    result = x.clip(-_TAIL, _TAIL)
    is_tail = result != x
    result[is_tail] += np.arcsinh(2 * (x[is_tail] - result[is_tail])) / 2
    return result
