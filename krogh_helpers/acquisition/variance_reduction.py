"""Choose the batch that removes the most variance from the predictions on a pool."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .._validation import Array, Indices
from ..tables.encoder import Rows, sample_indices
from ..theory.queries import informative_batch, scale_to_unit_variance

# Limits on time and memory. A shortlist has random rows and the most uncertain ones.
_SCREENED_COUNT, _RANDOM_COUNT, _UNCERTAIN_COUNT = 20_000, 1000, 500
_PICKS_PER_SHORTLIST, _MAX_UNSEEN_ROW_COUNT = 200, 200
_MIN_VARIANCE = 1e-12  # of standardized values, so that rounding errors steer no pick


class Surrogate(Protocol):
    """What the rule asks of a fitted model. `estimator.ensemble` explains each."""

    @property
    def labelled(self) -> Rows: ...
    def compute_disagreement(self, rows: Rows) -> Array: ...
    def compute_embeddings(self, rows: Rows) -> list[Array]: ...


def select_space_filling_batch(
    rows: Rows, pool: Indices, known: Rows, n: int
) -> Indices:
    """Return `n` indices that cover `pool`, away from the `known` rows, without labels."""
    return _select_from_shortlists(
        rows, pool, known, n, lambda rows: np.ones(len(rows)), Rows.compute_coordinates
    )


def select_informative_batch(
    model: Surrogate, rows: Rows, pool: Indices, pending: Indices, n: int
) -> Indices:
    """Return `n` of the indices in `pool`, best first. `pending` count as picked."""

    def embed_rows(rows: Rows) -> Array:
        return np.hstack(
            list(map(scale_to_unit_variance, model.compute_embeddings(rows)))
        )

    labelled = model.labelled[sample_indices(len(model.labelled), _RANDOM_COUNT)]
    picks = np.empty(0, np.intp)
    while len(picks) < n:
        taken, remaining = rows[np.append(pending, picks)], pool[~np.isin(pool, picks)]
        # Categories that were never measured come first, a row at a time.
        unseen = _find_unseen_category_rows(rows, remaining, taken)
        chosen = _select_from_shortlists(
            rows,
            unseen if len(unseen) else remaining,
            labelled.append_rows(taken),
            1 if len(unseen) else n - len(picks),
            model.compute_disagreement,
            embed_rows,
        )
        picks = np.append(picks, chosen)
    return picks


def _find_unseen_category_rows(rows: Rows, pool: Indices, taken: Rows) -> Indices:
    """Return some rows with the most categories that are neither labelled nor `taken`."""
    counts = np.zeros(len(pool), int)
    columns = rows.get_unseen_categories()[pool].T, taken.get_unseen_categories().T
    for codes, taken_codes in zip(*columns, strict=True):
        counts += (codes > 0) & ~np.isin(codes, taken_codes)
    best = pool[counts == max(counts.max(), 1)]
    return best[sample_indices(len(best), _MAX_UNSEEN_ROW_COUNT)]


def _select_from_shortlists(
    rows: Rows,
    pool: Indices,
    known: Rows,
    n: int,
    compute_variance: Callable[[Rows], Array],
    embed_rows: Callable[[Rows], NDArray[np.floating]],
) -> Indices:
    """Apply `informative_batch` to shortlists of the `pool`."""
    picks = np.empty(0, np.intp)
    while len(picks) < n:
        remaining = pool[~np.isin(pool, picks)]
        screened = remaining[sample_indices(len(remaining), _SCREENED_COUNT)]
        variances = compute_variance(rows[screened]) + _MIN_VARIANCE
        random = np.arange(min(_RANDOM_COUNT, len(screened)))
        order = np.argsort(-variances[_RANDOM_COUNT:], kind="stable")
        shortlist = np.append(random, _RANDOM_COUNT + order[:_UNCERTAIN_COUNT])
        taken = known.append_rows(rows[picks])[-2 * _RANDOM_COUNT :]
        points = embed_rows(rows[screened[shortlist]].append_rows(taken))
        chosen = informative_batch(
            points[: len(shortlist)],
            points[len(shortlist) :],
            variances[shortlist],
            min(n - len(picks), _PICKS_PER_SHORTLIST),
            typical=len(random),
        )
        picks = np.append(picks, screened[shortlist[chosen]])
    return picks
