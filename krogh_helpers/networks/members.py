"""Trained networks as plain arrays, and their predictions."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import Array
from .blocks import as_table, count_units, get_block, pad_axis, run_for_each
from .recipe import Architecture

# Rows per compiled call. It is fixed, so that a row's result is independent of the others.
_TILE_SIZE = 128


@dataclass(frozen=True)
class Members:
    """Trained networks: an architecture and NumPy weights with a leading member axis.

    `snapshots` holds the same members at the steps that `train` was asked to keep.
    """

    architecture: Architecture
    weights: list[NDArray[np.float32]]
    snapshots: list[Members] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.weights[0])

    def predict(self, x: ArrayLike) -> Array:
        """Every member's output: (members, rows), or (members, rows, outputs).

        `x` is (rows, inputs), or (members, rows, inputs) if each has its own.
        """
        from . import compiled
        from .backend import tf, use_cpu

        x = as_table("x", x, len(self))
        row_count, output_count = x.shape[1], self.weights[-1].shape[1]
        input_count = self.weights[0].shape[2 if self.architecture.waves is None else 1]
        if x.shape[2] != input_count:
            raise ValueError(f"x must have {input_count} columns; got {x.shape[2]}")
        blocks, size = self._blocks, self._blocks[0].shape[0]
        model = compiled.build_network(
            self.architecture, size, input_count, output_count
        )
        x_shape = (1 if len(x) == 1 else size, _TILE_SIZE, input_count)
        run_forward_pass = compiled.compile_forward_pass(model, x_shape)
        result = np.empty((len(self), row_count, output_count))

        @use_cpu()
        def predict_tile(indices: tuple[int, int]) -> None:
            block_index, first_row = indices
            members = slice(block_index * size, (block_index + 1) * size)
            rows = slice(first_row, first_row + _TILE_SIZE)
            tile = x[:, rows] if len(x) == 1 else pad_axis(x[members, rows], size)
            padded = tf.constant(pad_axis(tile, _TILE_SIZE, axis=1))
            values = run_forward_pass(blocks[block_index], padded).numpy()
            part = result[members, rows]
            part[:] = values[: len(part), : part.shape[1]]

        tiles = list(product(range(len(blocks)), range(0, row_count, _TILE_SIZE)))
        run_for_each(predict_tile, tiles, threads=len(tiles) > 8)
        return result[..., 0] if output_count == 1 else result

    @cached_property
    def _blocks(self) -> list[Any]:
        """The weights in equal blocks, one tensor each, which is quickest to pass."""
        from .backend import tf, use_cpu

        packed = np.hstack([w.reshape(len(self), -1) for w in self.weights])
        block_count = math.ceil(
            len(self) * _TILE_SIZE * count_units(self.architecture) / 400_000
        )
        size = math.ceil(len(self) / block_count)
        with use_cpu():
            return [
                tf.constant(get_block(packed, i, size))
                for i in range(0, len(self), size)
            ]
