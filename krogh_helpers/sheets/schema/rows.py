"""Classify rows: measured, candidate, pending, failed, or no experiment at all."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...planning.experiments import RowStatus
from ...tables.cells import Mask
from ...tables.texts import FORMULA_ERROR
from .diagnostics import Code, Diagnostic
from .merging import Sheet

type Statuses = NDArray[np.int8]

_MARKERS = {"pending": RowStatus.PENDING, "failed": RowStatus.FAILED}
_MIN_SPARSE_ROW_COUNT = 3  # fewer rows that leave most columns empty are stray cells
_MAX_LOST_SHARE = 0.02  # of the measured rows
_USUAL_SHARE = 0.5


def find_filled_cells(sheet: Sheet, targets: Sequence[Hashable]) -> pd.DataFrame:
    """Return which cells have a value. "pending" may run across all of a row's outcomes."""
    filled = {name: sheet.find_filled_cells(name) for name in sheet.cells}
    is_marked = np.any(
        [find_markers(sheet, name, filled[name]) for name in targets], axis=0
    )
    for name, is_filled in filled.items():
        is_filled &= ~find_markers(sheet, name, is_marked)
    return pd.DataFrame(filled)


def classify_rows(sheet: Sheet, labels: pd.DataFrame) -> Statuses:
    """Return each row's status. A marker in any target makes it pending or failed."""
    status = np.full(len(labels), RowStatus.CANDIDATE, np.int8)
    status[labels.notna().any(axis=1)] = RowStatus.MEASURED
    for marker, marked_status in _MARKERS.items():  # "failed" overrides "pending"
        for target, values in labels.items():
            rows = np.flatnonzero(sheet.find_filled_cells(target) & values.isna())
            words = sheet.get_texts(target, rows).str.lower()
            status[rows[words == marker]] = marked_status
    return status


def find_markers(sheet: Sheet, name: Hashable, mask: Mask) -> Mask:
    """Return which of a column's cells in `mask` say "pending" or "failed"."""
    is_marker = np.zeros_like(mask)
    if mask.any() and sheet.cells[name].dtype.kind == "O":
        is_marker[mask] = sheet.get_texts(name, mask).str.lower().isin(_MARKERS)
    return is_marker


def find_text_rows(sheet: Sheet, filled: pd.DataFrame, numeric: list[Hashable]) -> Mask:
    """Return the rows of units, repeated headers and footnotes.

    They have words but no number in the `numeric` columns. A single word beside a category
    that other rows share is a mistyped measurement instead.
    """
    text_columns = [name for name in numeric if sheet.cells[name].dtype.kind == "O"]
    mask = filled[text_columns].any(axis=1).to_numpy(copy=True)
    for name in numeric:
        if mask.any():
            mask[mask] = np.isnan(sheet.coerce_numbers(name, mask))
    has_one_word = mask & (filled[numeric].to_numpy(bool).sum(axis=1) == 1)
    if has_one_word.any():
        for name in filled.columns.drop(numeric):
            is_shared = sheet.cells[name].duplicated(keep=False) & filled[name]
            mask &= ~(has_one_word & is_shared.to_numpy())
    return mask


def find_stray_rows(filled: pd.DataFrame, status: Statuses) -> Mask:
    """Return the unmeasured rows that say nothing about which columns are inputs.

    `filled` has the possible inputs. A row that leaves most of them empty is stray,
    unless several such rows fill the first: then the rest may be further outcomes.
    So are a very few rows amid the measured ones, which are incomplete records.
    """
    is_unmeasured = np.isin(status, [RowStatus.CANDIDATE, RowStatus.PENDING])
    measured, unmeasured = (
        np.flatnonzero(status == RowStatus.MEASURED),
        np.flatnonzero(is_unmeasured),
    )
    if (
        0 < len(unmeasured) <= _MAX_LOST_SHARE * len(measured)
        and unmeasured[0] < measured[-1]
    ):
        return is_unmeasured
    has_one_value = filled.to_numpy(bool).sum(axis=1) <= 1
    is_sparse = is_unmeasured & (_find_sparse_rows(filled, status) | has_one_value)
    is_planned = is_sparse & filled.iloc[:, :1].any(axis=1).to_numpy()
    return is_sparse & ~(is_planned & (is_planned.sum() >= _MIN_SPARSE_ROW_COUNT))


def find_incomplete_rows(inputs: pd.DataFrame, status: Statuses) -> Mask:
    """Return the rows without inputs, and the unmeasured rows that lack most of them."""
    filled = inputs.notna()
    counts = filled.to_numpy(bool).sum(axis=1)
    is_incomplete = _find_sparse_rows(filled, status) | (counts == 0)
    has_one_value = (counts == 1) & (status == RowStatus.CANDIDATE)
    if (
        inputs.shape[1] > 1 and has_one_value.any()
    ):  # a footnote in a column of categories
        for _, column in inputs.select_dtypes("category").items():
            is_incomplete |= (
                has_one_value
                & (column.notna() & ~column.duplicated(keep=False)).to_numpy()
            )
    return is_incomplete & (status != RowStatus.SKIPPED)


def _find_sparse_rows(filled: pd.DataFrame, status: Statuses) -> Mask:
    """Count only columns that most measured rows fill, unlike optional ingredients."""
    is_measured = status == RowStatus.MEASURED
    usual = filled.loc[:, filled[is_measured].mean() > _USUAL_SHARE].to_numpy(bool)
    return (2 * usual.sum(axis=1) < usual.shape[1]) & ~is_measured


def find_formula_errors(sheet: Sheet, filled: pd.DataFrame) -> Iterator[Diagnostic]:
    """Report each column with cells such as #REF!, which count as missing."""
    for name, is_filled in filled.items():
        if sheet.cells[name].dtype.kind == "O":
            cells = sheet.cells[name][~is_filled]
            errors = [
                cell
                for cell in cells.unique()
                if FORMULA_ERROR.fullmatch(str(cell).strip()) and cell != "#N/A"
            ]
            if errors:
                rows = cells.index[cells.isin(errors)].to_numpy()
                yield Diagnostic(Code.FORMULA_ERROR, rows, [name], errors)
