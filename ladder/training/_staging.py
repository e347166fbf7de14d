"""Batches on their way to the step: one that was transferred, or many named by row numbers."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import jax
import numpy as np

from ladder.base import BatchTree, Leaf
from ladder.devices import Placement
from ladder.training._casting import BatchCaster

#: The most batches in one table of row numbers, and so in one call of the step.
MAX_BLOCK = 256


@jax.tree_util.register_dataclass
@dataclass
class Selection:
    """Batches of one shape that the step gathers from arrays already on the device."""

    arrays: dict[str, jax.Array]
    #: A line for each batch, with the row numbers of all sources end to end.
    rows: Leaf
    #: The first line to train on, and the one after the last. They are data, so that a block of
    #: any length runs the same compiled program, and gives the same bits.
    bounds: Leaf
    spans: tuple[tuple[str, int, int], ...] = field(metadata={"static": True})

    def batch(self, line: Leaf) -> BatchTree:
        """Inside a jitted function, one line's batch."""
        rows = jax.lax.dynamic_index_in_dim(self.rows, line, keepdims=False)
        return {
            name: self.arrays[name].at[rows[start:stop]].get(mode="promise_in_bounds")
            for name, start, stop in self.spans
        }


class StagedBatches(NamedTuple):
    """Consecutive batches of one shape."""

    inputs: BatchTree | Selection
    #: Returns one of them, by its number, as the stream gives it.
    read: Callable[[int], BatchTree]
    #: A `jax.ShapeDtypeStruct` for each array that a step sees.
    shapes: BatchTree
    nbytes: int = 0
    first: int = 0
    size: int = 1

    def part(self, offset: int, size: int) -> Self:
        if size == self.size:
            return self
        first = self.first + offset
        inputs = replace(self.inputs, bounds=np.array([first, first + size], np.int32))
        return self._replace(inputs=inputs, first=first, size=size)

    def last_batch(self) -> BatchTree:
        return self.read(self.first + self.size - 1)


def transfer(batch: BatchTree, caster: BatchCaster, placement: Placement | None) -> StagedBatches:
    if placement is None:
        return StagedBatches(batch, lambda _: batch, jax.tree.map(_outline, batch))
    arrays = placement.put(caster.cast(batch))
    size = sum(x.nbytes for x in jax.tree.leaves(arrays))
    return StagedBatches(arrays, lambda _: batch, jax.tree.map(_outline, arrays), size)


def select(
    arrays: dict[str, jax.Array],
    rows: Mapping[str, Sequence[np.ndarray]],
    read: Callable[[int], BatchTree],
    placement: Placement,
) -> StagedBatches:
    """Stage batches that the step gathers by row number from `arrays` on the device.

    `rows` has each source's row numbers for up to `capacity_for` batches. Only the leading batches
    of one shape are staged.
    """
    sizes = np.array([list(map(len, batches)) for batches in rows.values()])
    count = int(np.logical_and.accumulate((sizes == sizes[:, :1]).all(axis=0)).sum())
    table = np.zeros((capacity_for(rows), sizes[:, 0].sum()), np.int32)
    spans, shapes, start = [], {}, 0
    for name, size in zip(rows, sizes[:, 0].tolist(), strict=True):
        table[:count, start : start + size] = np.concatenate(rows[name][:count]).reshape(
            count, size
        )
        spans.append((name, start, start := start + size))
        shapes[name] = _shape_and_type((size, *arrays[name].shape[1:]), arrays[name].dtype)
    inputs = Selection(arrays, placement.put(table), np.array([0, count], np.int32), tuple(spans))
    return StagedBatches(inputs, read, shapes, table.nbytes, size=count)


def capacity_for(rows: Mapping[str, Sequence[np.ndarray]]) -> int:
    """How many such batches share a table, which is kept to 4 MB."""
    return max(1, min(MAX_BLOCK, (1 << 20) // sum(len(batches[0]) for batches in rows.values())))


#: The cache makes equal shapes the same object, which is quick to compare.
_shape_and_type = functools.lru_cache(256)(jax.ShapeDtypeStruct)


def _outline(x: Leaf) -> Leaf:
    return _shape_and_type(x.shape, x.dtype) if isinstance(x, np.ndarray | jax.Array) else x
