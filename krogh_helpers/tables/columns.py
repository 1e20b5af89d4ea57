"""How one column of cells becomes features. Targets play no part."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from .._validation import Array
from .cells import CellType, compute_span, parse_numbers
from .numerals import Span
from .sentinels import list_sentinels
from .texts import Cells, factorize_cells, match_spellings

MAX_CATEGORY_COUNT = 100  # indicators for one column; a limit on size
MIN_NOVELTY = 3  # standard deviations between a novel value and the known ones
# Tuned: widths of the central 80% beyond which a value sets no scale.
_OUTLIER_WIDTHS = 4
# Tuned: ratios of the 90% quantile to the 10% quantile, and to the median.
_MIN_DECADES_RATIO, _MIN_SKEW_RATIO = 20, 8
_RELATIVE_TOLERANCE = 1e-14  # 0.1 + 0.2 is 0.3. Elsewhere single precision hides this
_OFTEN_MISSING = 0.25  # tuned: from this share on, hold-outs show what imputing costs


class EncodedColumn(NamedTuple):
    """One column's part of `Rows`. `novelty` is None if no value can be novel."""

    features: list[NDArray[Any]]
    novelty: Array | None
    imputed_mask: NDArray[np.bool_]


@dataclass(frozen=True)
class Column:
    """The fitted encoding of one column.

    Numbers are standardized; a missing one becomes the mean, with an indicator if any
    labelled row lacked it. Numbers that span decades get their logarithm too. Each
    common category gets an indicator, and a rare or unseen one sets none.

    Attributes
    ----------
    std
        Zero if the number itself is no feature, as in a constant column.
    logarithm
        The offset, mean and standard deviation of ``arcsinh(value / offset)``.
    span
        The range of the magnitudes. It tells 1.250 from 1250 in another notation.
    sentinels
        The values that count as missing.
    default
        The value if a table lacks the column; None if the column is required.
    """

    name: Any
    cell_type: CellType
    mean: float = 0.0
    std: float = 0.0
    has_missing_indicator: bool = False
    categories: list[str] = field(default_factory=list)
    often_missing: bool = False
    logarithm: tuple[float, float, float] | None = None
    span: Span | None = None
    sentinels: tuple[int, ...] = ()
    default: float | None = None

    @property
    def feature_count(self) -> int:
        """The length of `EncodedColumn.features`."""
        if self.cell_type == "category":
            return len(self.categories) if len(self.categories) > 1 else 0
        return self.has_missing_indicator + bool(self.logarithm) + bool(self.std)

    def encode_cells(self, cells: Cells) -> EncodedColumn:
        """Parse the cells, and return their features."""
        if self.cell_type == "category":
            return self._encode_categories(cells)
        values = parse_numbers(self.name, cells, self.cell_type, self.span)
        if self.sentinels:
            values = np.where(np.isin(values, self.sentinels), np.nan, values)
        return self._encode_numbers(values)

    def _encode_categories(self, cells: Cells) -> EncodedColumn:
        codes, texts = factorize_cells(cells, keep_dashes=True)
        texts = match_spellings(texts, self.categories)
        indicators = [(np.array(texts) == name)[codes] for name in self.categories]
        # A checksum gives each unseen category a novelty of its own.
        novelties = [
            0 if text in self.categories else MIN_NOVELTY + crc32(text.encode()) / 2**32
            for text in texts
        ]
        novelty = np.array(novelties)[codes]
        return EncodedColumn(indicators[: self.feature_count], novelty, novelty > 0)

    def _encode_numbers(self, values: Array) -> EncodedColumn:
        is_missing = np.isnan(values)
        imputed_mask = is_missing & (not self.often_missing)
        is_mean = np.abs(values - self.mean) <= _RELATIVE_TOLERANCE * abs(self.mean)
        deviations = np.where(is_missing | is_mean, 0, values - self.mean)
        features: list[NDArray[Any]] = []
        if self.has_missing_indicator:
            features.append(is_missing)
        if self.logarithm:
            offset, mean, std = self.logarithm
            logs = (np.arcsinh(values / offset) - mean) / std
            features.append(np.where(is_missing, 0, logs))
        if self.std:
            features.append(deviations / self.std)
        if self.std or self.logarithm:
            return EncodedColumn(features, None, imputed_mask)
        relative = np.arcsinh(deviations / (abs(self.mean) or 1))
        novelty = MIN_NOVELTY * np.sign(deviations) + relative
        return EncodedColumn(features, novelty, imputed_mask)


def fit_column(
    name: Any,
    cells: Cells,
    cell_type: CellType,
    log_offset: float | None = None,
    keep_sentinels: bool = False,
) -> Column:
    """Return the encoding that suits a column's labelled cells.

    With `log_offset`, the logarithm is the only feature of a number. With
    `keep_sentinels`, -999 and -9999 are numbers.
    """
    if cell_type == "category":
        codes, texts = factorize_cells(cells, keep_dashes=True)
        names, counts = np.unique(np.array(texts)[codes], return_counts=True)
        commonest = names[np.argsort(-counts, kind="stable")[:MAX_CATEGORY_COUNT]]
        return Column(name, cell_type, categories=commonest.tolist())
    values = parse_numbers(name, cells, cell_type)
    sentinels = () if keep_sentinels else list_sentinels(values)
    known = values[~np.isnan(values) & ~np.isin(values, sentinels)]
    shared: dict[str, Any] = {
        "has_missing_indicator": 0 < len(known) < len(values),
        "span": compute_span(known),
        "sentinels": sentinels,
    }
    if not len(known) or np.ptp(known) <= _RELATIVE_TOLERANCE * abs(known[0]):
        return Column(name, cell_type, float(known[0]) if len(known) else 0.0, **shared)
    inliers = known[~find_input_outliers(known)]
    return Column(
        name,
        cell_type,
        mean=float(inliers.mean()),
        std=0.0 if log_offset else float(inliers.std()),
        often_missing=len(known) < (1 - _OFTEN_MISSING) * len(values),
        logarithm=_fit_logarithm(known, log_offset or choose_log_offset(known)),
        **shared,
    )


def find_input_outliers(values: Array) -> NDArray[np.bool_]:
    """Return a mask of the finite `values` that lie too far out to set the scale."""
    if not len(values):
        return np.zeros(0, bool)
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    distances = np.abs(values - (low + high) / 2)
    return (high > low) & (distances > _OUTLIER_WIDTHS * (high - low))


def spans_decades(values: Array) -> bool:
    """Whether the positive values cover enough orders of magnitude for a logarithm."""
    if not (values > 0).any():
        return False
    low, high = np.quantile(values[values > 0], [0.1, 0.9])
    return bool(high > _MIN_DECADES_RATIO * low)


def choose_log_offset(values: Array) -> float | None:
    """Return an offset if the values are skewed over decades, as doses are."""
    if values.min() < 0 or not spans_decades(values):
        return None
    low, median, high = np.quantile(values[values > 0], [0.1, 0.5, 0.9], method="lower")
    return float(low / 2) if high >= _MIN_SKEW_RATIO * median else None


def _fit_logarithm(
    values: Array, offset: float | None
) -> tuple[float, float, float] | None:
    if offset is None:
        return None
    logs = np.arcsinh(values / offset)  # linear below the offset, so zero is valid
    return offset, float(logs.mean()), float(logs.std())
