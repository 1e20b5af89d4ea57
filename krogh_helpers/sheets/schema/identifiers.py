"""Recognize columns that name rows, or groups of rows, rather than describe them."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import stats

from ...planning.experiments import RowStatus
from ...tables.cells import Content, Mask
from .diagnostics import Exclusion
from .leakage import fit_linear_model, is_crossed
from .merging import Sheet
from .rows import Statuses

# Only these words ("run order", but not "run time"), or a last word such as "id".
_ID_NAME = re.compile(
    r"((run|order|std|sample|specimen|subject|patient|batch|lot|trial|exp|experiment|test"
    r"|entry|record|row|serial|barcode|index|number|num) )+|(.* )?(id|#) |(.+ )(no|nr) |nr "
)
_NOTE_NAME = re.compile(r"(.* )?(note|comment|remark)s? ")
_UNIQUE_SHARE = 0.9
_MIN_ID_COUNT = 5  # fewer values show no pattern, and are too few groups to hold out
_MIN_SPARE_COUNT = 10  # labels that a linear fit needs beyond its coefficients
_MAX_P_VALUE = 0.05
_SAMPLE_SIZE = 1000  # cells whose form is examined


def has_id_name(name: Hashable) -> bool:
    """Test whether a column's name says that it is an identifier."""
    return bool(_ID_NAME.fullmatch(_split_words(name)))


def classify_text(
    sheet: Sheet, name: Hashable, content: Content, is_filled: Mask, is_used: Mask
) -> Exclusion | None:
    """Return ID or FREE_TEXT if a column's name or the form of its cells shows that."""
    is_text = sheet.cells[name].dtype.kind == "O"
    if content == "date" or not (is_text or has_id_name(name)):
        return None
    rows = np.flatnonzero(is_filled)
    texts = sheet.get_texts(name, rows[:_SAMPLE_SIZE])
    if content == "category":
        is_sparse = 2 * len(rows) < (sheet.find_rows_with(name) & is_used).sum()
        is_unrepeated = texts.duplicated(keep=False).mean() < 0.5
        if _NOTE_NAME.fullmatch(_split_words(name)) or (is_sparse and is_unrepeated):
            return Exclusion.FREE_TEXT
        is_named, is_code = has_id_name(name), _is_serial(texts)
    else:
        is_named = has_id_name(name) and not texts.str.contains(r"[.,]\d*[1-9]").any()
        is_code = texts.str.fullmatch(r"0\d+|1a").any()
    is_plausible = is_named or (is_code and len(rows) >= _MIN_ID_COUNT)
    return Exclusion.ID if is_plausible and is_unique(sheet, name, is_filled) else None


def is_unique(sheet: Sheet, name: Hashable, is_filled: Mask) -> bool:
    """Test whether cells hardly repeat within any table. Tables may share rows."""
    cells = sheet.cells[name][is_filled]
    distinct_count = cells.groupby(sheet.source_indices[is_filled]).nunique().sum()
    return bool(distinct_count > _UNIQUE_SHARE * len(cells))


def is_row_counter(inputs: pd.DataFrame, target: pd.Series, status: Statuses) -> bool:
    """Test whether the first of `inputs` counts from 1 (or 101), on into the candidates.

    An integer sweep may do so too. So the other inputs must explain most of the target's
    variance, and the counter none of the rest.
    """
    counter, is_candidate = inputs.iloc[:, 0], status == RowStatus.CANDIDATE
    is_labelled = target.notna() & counter.notna()
    if (
        counter.dtype == "category"
        or is_labelled.sum() < inputs.shape[1] + _MIN_SPARE_COUNT
    ):
        return False
    if (
        counter.min() % 100 != 1
        or not counter[is_candidate].min() > counter[is_labelled].max()
    ):
        return False
    if (counter.dropna().diff().iloc[1:] == 1).mean() <= _UNIQUE_SHARE:
        return False
    others, labels = (
        pd.get_dummies(inputs[is_labelled].iloc[:, 1:]),
        target[is_labelled],
    )
    residuals = labels - fit_linear_model(others, labels)(others)
    if not 0 < residuals.var() < labels.var() / 2:
        return False
    return bool(stats.spearmanr(counter[is_labelled], residuals).pvalue > _MAX_P_VALUE)


def is_repeating_id(column: pd.Series, others: pd.DataFrame, status: Statuses) -> bool:
    """Test whether a column names groups of rows, such as samples or batches.

    Unlike a category, it is not crossed with the `others`, and the candidates do not
    share its values.
    """
    values = column[status == RowStatus.MEASURED].dropna()
    if not _MIN_ID_COUNT <= values.nunique() < len(values) or others.empty:
        return False
    is_text, is_named = column.dtype == "category", has_id_name(column.name)
    if not (is_named or (is_text and _is_serial(values[:_SAMPLE_SIZE].astype("str")))):
        return False
    is_known = column[status == RowStatus.CANDIDATE].isin(values)
    if is_known.mean() > 0.5 or is_crossed(column, others):
        return False
    inputs = others.loc[values.index]
    is_fixed = (inputs.groupby(values).nunique().max() <= 1) & (inputs.nunique() > 1)
    is_nested = is_fixed.any() and len(values) >= 2 * values.nunique()
    has_new_values = len(is_known) >= _MIN_ID_COUNT and not is_known.any()
    return bool(is_nested or has_new_values or (is_named and is_text))


def _split_words(name: Hashable) -> str:
    """Return "std order " for "StdOrder": lower-case words, each followed by a space."""
    words = re.findall(r"#|[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)))
    return "".join(f"{word.lower()} " for word in words)


def _is_serial(texts: pd.Series) -> bool:
    """Test whether texts differ only in their numbers, as S1 and S2 do."""
    forms = texts.drop_duplicates().str.replace(r"\d+", "0", regex=True)
    shares = forms.value_counts(normalize=True)
    return "0" in shares.index[0] and bool(shares.iloc[0] >= _UNIQUE_SHARE)
