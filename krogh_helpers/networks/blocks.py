"""Split a stack of members into equal blocks, which run in threads."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike, NDArray

from .._validation import as_finite_array
from .recipe import Architecture

_CORE_COUNT = cpu_count()


def as_table(name: str, values: ArrayLike, member_count: int) -> NDArray[np.float32]:
    """Return `values` with shape (members, rows, columns), or (1, ...) if shared."""
    table = as_finite_array(name, values).astype(np.float32)
    if table.ndim == 2:
        return table[None]
    if table.ndim != 3 or len(table) != member_count:
        raise ValueError(
            f"{name} must have shape (rows, columns) or ({member_count}, rows, "
            f"columns); got {table.shape}"
        )
    return table


def count_units(architecture: Architecture) -> int:
    """Return the number of hidden units, plus one for the output."""
    return sum(architecture.hidden) + 1


def choose_block_size(
    architecture: Architecture, member_count: int, batch_size: int, group_size: int
) -> int:
    """Return the members per block: a multiple of `group_size` that fits in the cache.

    The size is independent of the number of cores, so that results are too.
    """
    values_per_member = batch_size * count_units(architecture)
    group_count = member_count // group_size
    block_count = 2 * math.ceil(member_count * max(values_per_member, 300) / 200_000)
    return group_size * math.ceil(group_count / block_count)


def get_block(values: NDArray[Any], start: int, size: int) -> NDArray[Any]:
    """Return `size` members from index `start`, padded with zeros past the end."""
    return pad_axis(values[start : start + size], size)


def pad_axis(values: NDArray[Any], size: int, axis: int = 0) -> NDArray[Any]:
    """Return `values` padded with zeros to length `size` along `axis`."""
    if values.shape[axis] == size:
        return values
    shape = (*values.shape[:axis], size, *values.shape[axis + 1 :])
    padded = np.zeros(shape, values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded


def run_for_each(
    function: Callable[[Any], None], items: Iterable[Any], *, threads: bool
) -> None:
    """Call `function` on every item. Compiled calls release the interpreter lock."""
    if threads:
        pool = ThreadPoolExecutor(_CORE_COUNT)
        try:
            list(pool.map(function, items))
        finally:
            pool.shutdown(wait=False)  # an interrupt must not wait for running calls
    else:
        for item in items:
            function(item)
