"""Find rows of totals, means and the like.

A summary is labelled as one, or else each of its numbers equals one statistic of a block
of other rows, to more digits than chance explains.
"""

import itertools
import re
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd

from ..._validation import Array, Indices
from ...tables.cells import Mask
from .identifiers import has_id_name
from .merging import Sheet

_LABEL = re.compile(
    r"(?i)(grand |sub-?|overall )?(mean|average|avg|median|totals?|sum|min(imum)?"
    r"|max(imum)?|count|variance|s\.?[de]|sem|std|(std?\.? ?|standard )dev(iation)?)\W*"
)
# Beside "min" and "max", these describe the inputs' ranges, in rows without a result.
_RANGE_LABEL = re.compile(
    r"(?i)(step( ?size)?|increment|range|(lower|upper)( bound| limit)?)\W*"
)
# These may be a category instead.
_LEVEL = re.compile(r"(?i)average|min(imum)?|max(imum)?|step|lower|upper")
_MIN_BLOCK_SIZE = 3
_MAX_LABEL_SHARE = 0.4  # of the rows; a mean and a deviation for each triplicate
# Tuned; the second is for a labelled row.
_MAX_P_VALUE, _MAX_LABELED_P_VALUE = (1e-4, 0.05)
_MAX_LEVEL_SHARE = 0.75  # distinct values per row, in a column of designed levels
_MAX_ROW_COUNT, _MAX_PAIR_COUNT, _MIN_EDGE_COUNT = 20_000, 100_000, 4  # limits on time
_MAX_MATCH_COUNT = 2
_STATISTICS: dict[str, Callable[..., Array | np.floating]] = {
    "mean": np.nanmean,
    "sum": np.nansum,
    "std": partial(np.nanstd, ddof=1),
    "median": np.nanmedian,
}


def find_summary_rows(
    sheet: Sheet,
    filled: pd.DataFrame,
    numeric: Sequence[Hashable],
    targets: Sequence[Hashable],
) -> Mask:
    """Return the rows that summarize other rows of their table."""
    is_summary, is_used = np.zeros(len(filled), bool), filled.to_numpy(bool).any(axis=1)
    for index, target in itertools.product(range(len(sheet.sources)), targets):
        mask = is_used & (sheet.source_indices == index)
        if mask.sum() > _MAX_ROW_COUNT:
            mask &= filled[target].to_numpy()
        if mask.any():
            is_summary[mask] |= _search_table(sheet, filled, numeric, target, mask)
    return is_summary


def _search_table(
    sheet: Sheet,
    filled: pd.DataFrame,
    numeric: Sequence[Hashable],
    target: Hashable,
    mask: Mask,
) -> Mask:
    """Return which of the rows in `mask`, all of one table, are summaries."""
    names = [target, *(n for n in numeric if n != target and not has_id_name(n))]
    numbers = np.column_stack([sheet.coerce_numbers(name, mask) for name in names])
    is_measured = ~np.isnan(numbers[:, 0])
    is_summary, has_summary_label = _find_summary_labels(
        sheet, numeric, mask, is_measured
    )
    # A word among numbers would be an error, unless its row is a summary.
    is_word = filled.loc[mask, names[1:]].to_numpy(bool) & np.isnan(numbers[:, 1:])
    has_summary_label |= is_word.any(axis=1)

    # A value that two other rows have too, such as a yield of 0, is no evidence.
    repeat_counts = (
        pd.Series(numbers[:, 0]).groupby(numbers[:, 0]).transform("size").to_numpy()
    )
    rows = np.flatnonzero(
        is_measured & ~is_summary & (has_summary_label | (repeat_counts < 3))
    )
    edge_count = max(_MIN_EDGE_COUNT, _MAX_PAIR_COUNT // (2 * len(numbers)))
    candidate_rows = np.r_[
        rows[:edge_count], rows[-edge_count:], rows[has_summary_label[rows]]
    ]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN
        for row in np.unique(candidate_rows):
            is_data = (
                ~is_summary & ~has_summary_label & (np.arange(len(numbers)) != row)
            )
            is_summary[row] = _is_summary(
                numbers, row, is_data, bool(has_summary_label[row])
            )
    return is_summary


def _find_summary_labels(
    sheet: Sheet, numeric: Sequence[Hashable], mask: Mask, is_measured: Mask
) -> tuple[Mask, Mask]:
    """Return the rows that a label proves to be summaries, and all that have a label.

    In a column of categories, "total" or "max" may be a level. There the label must be
    unique, and in a row above or below all measurements.
    """
    is_certain, is_labelled = np.zeros((2, mask.sum()), bool)
    for name in sheet.cells.select_dtypes(["object", "string", "category"]):
        texts = sheet.get_texts(name, mask)
        is_label, is_range = (
            texts.isin(filter(pattern.fullmatch, texts.unique())).to_numpy()
            for pattern in (_LABEL, _RANGE_LABEL)
        )
        is_label = is_label | (is_range & ~is_measured)
        others = texts[~is_label & (texts != "")]
        if is_label.mean() > _MAX_LABEL_SHARE and name not in numeric:
            continue
        is_labelled |= is_label
        if name in numeric or others.is_unique:
            is_certain |= is_label
        else:
            counts = np.cumsum(is_measured & ~is_label)
            is_outside = (counts == 0) | (counts == counts[-1])
            is_footer = is_label & is_outside & ~texts.duplicated(keep=False).to_numpy()
            is_level = is_footer.sum() == 1 and _LEVEL.fullmatch(
                texts[is_footer].item()
            )
            is_certain |= is_footer & (not is_level)
    return is_certain, is_labelled & is_measured


def _is_summary(
    numbers: Array, row: int, is_data: Mask, has_summary_label: bool
) -> bool:
    """Test `row` of `numbers`, whose first column is the target, against the data rows."""
    data = np.flatnonzero(is_data & ~np.isnan(numbers[:, 0]))
    columns = np.flatnonzero(~np.isnan(numbers[row]))
    values, numbers = numbers[row, columns], numbers[:, columns]
    tolerances = np.array(list(map(_compute_tolerance, values)))
    for name, block in _match_target(numbers[:, 0], row, data):
        is_whole, statistic = len(block) == len(data), _STATISTICS[name]
        errors = abs(statistic(numbers[block], axis=0) - values)
        if is_whole:  # a formula over an input's column includes the candidates
            errors = np.fmin(errors, abs(statistic(numbers[is_data], axis=0) - values))
        if not (errors <= tolerances).all():
            continue
        p_values = list(map(_compute_p_value, values, numbers[is_data].T, strict=True))
        is_natural = is_whole or (
            has_summary_label and abs(block[0] - row) <= _MIN_BLOCK_SIZE
        )
        p_value = np.prod(p_values) * (1 if is_natural else len(data))
        if has_summary_label and p_value <= _MAX_LABELED_P_VALUE:
            return True
        # The centre of a design equals the inputs' means on purpose, so the target alone
        # is too little evidence, unless it has digits that no measurement has.
        if p_value <= _MAX_P_VALUE and (
            min(p_values[1:], default=1) < 1
            or _has_extra_decimals(values[0], numbers[data, 0])
        ):
            return True
    return False


def _match_target(
    target: Array, row: int, data: Indices
) -> Iterator[tuple[str, Indices]]:
    """Yield each statistic and block of `data` that give the target of `row`.

    A block starts at the top, at the bottom or just above `row`, and has any length, so
    it also matches a summary that omits the latest rows.
    """
    if len(data) < _MIN_BLOCK_SIZE:
        return
    tolerance = _compute_tolerance(target[row])
    for name, statistic in _STATISTICS.items():
        if abs(statistic(target[data]) - target[row]) <= tolerance:
            yield name, data
    for order in (data[:-1], data[:0:-1], data[data < row][::-1]):
        sizes, sums = np.arange(1, len(order) + 1), np.cumsum(target[order])
        variances = (np.cumsum(target[order] ** 2) - sums**2 / sizes) / (sizes - 1)
        running = {"mean": sums / sizes, "sum": sums, "std": np.sqrt(variances)}
        for name, values in running.items():
            is_match = (abs(values - target[row]) <= tolerance) & (
                sizes >= _MIN_BLOCK_SIZE
            )
            yield from (
                (name, order[:size]) for size in sizes[is_match][:_MAX_MATCH_COUNT]
            )


def _compute_p_value(value: float, column: Array) -> float:
    """Return how easily a measurement in `column` would match `value` to its last digit."""
    known = column[~np.isnan(column)]
    levels = np.unique(known)
    steps = np.union1d(levels, value)
    if len(levels) < 2 or np.allclose(steps + steps[::-1], steps[0] + steps[-1]):
        return 1.0  # the value completes a design, as its centre or a step of a sweep
    is_designed = len(levels) <= _MAX_LEVEL_SHARE * len(known)
    is_inside = levels[0] <= value <= levels[-1]
    if is_designed and is_inside and not _has_extra_decimals(value, levels):
        return 1.0
    return min(
        1.0, 2 * _compute_tolerance(value) / max(known.std(), abs(value - known.mean()))
    )


def _compute_tolerance(value: float) -> float:
    """Return half a unit in the last decimal of `value`."""
    return 0.5001 * 10.0 ** -_count_decimals(value) + 1e-11 * abs(value)


def _has_extra_decimals(value: float, others: Array) -> bool:
    """Test whether `value` has two more decimals than `others`, and so was computed."""
    return _count_decimals(value) > 1 + max(map(_count_decimals, others[:100]))


def _count_decimals(value: float) -> int:
    return max(0, -int(Decimal(f"{value:.12g}").as_tuple().exponent))
