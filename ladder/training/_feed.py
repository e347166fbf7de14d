"""Gets batches from a stream to the device: by index if the data fit there, else prefetched."""

import functools
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar, cast, runtime_checkable

import jax
import numpy as np

from ladder.base import BadInput, BatchTree, Leaf
from ladder.devices import Placement
from ladder.training._casting import BatchCaster, device_dtype

T = TypeVar("T")


@runtime_checkable
class StreamLike(Protocol):
    """The part of `ladder.data.Stream` that training needs."""

    def num_batches(self, epoch: int) -> int: ...

    def get_epoch_iterator(self, epoch: int = 0, start: int = 0) -> Iterator[BatchTree]: ...


@dataclass
class _Repeated:
    """A list of batches, or another library's loader, seen as a stream."""

    batches: Any

    def num_batches(self, epoch: int) -> int:
        return len(self.batches)

    def get_epoch_iterator(self, epoch: int = 0, start: int = 0) -> Iterator[BatchTree]:
        return islice(self.batches, start, None)


def as_stream(source: StreamLike | Iterable[BatchTree]) -> StreamLike:
    if isinstance(source, StreamLike):
        return source
    if isinstance(source, Sized) and not isinstance(source, Iterator | Mapping | np.ndarray):
        return _Repeated(source)
    raise BadInput(
        f"A {type(source).__name__} cannot serve as a stream. Pass a DataStream, a subclass of "
        "ladder.data.Stream, or a list of batches."
    )


@jax.tree_util.register_dataclass
@dataclass
class Selection:
    """A batch that the step gathers from arrays already on the device."""

    arrays: dict[str, jax.Array]
    #: The row numbers of all sources, end to end, so that a step needs one small transfer.
    rows: Leaf
    spans: tuple[tuple[str, int, int], ...] = field(metadata={"static": True})


def gathered(inputs: BatchTree | Selection) -> BatchTree:
    """Inside a jitted function, the batch that `StagedBatch.inputs` stands for."""
    if not isinstance(inputs, Selection):
        return inputs
    return {
        name: inputs.arrays[name].at[inputs.rows[start:stop]].get(mode="promise_in_bounds")
        for name, start, stop in inputs.spans
    }


class StagedBatch(NamedTuple):
    """One batch on its way to the step."""

    inputs: BatchTree | Selection
    #: Returns the batch as the stream gives it.
    host: Callable[[], BatchTree]
    nbytes: int

    @property
    def shapes(self) -> BatchTree:
        """The shape and type of each array that the step sees."""
        if not isinstance(self.inputs, Selection):
            return jax.tree.map(lambda x: _shape_and_type(x.shape, x.dtype), self.inputs)
        arrays = self.inputs.arrays
        return {
            name: _shape_and_type((stop - start, *arrays[name].shape[1:]), arrays[name].dtype)
            for name, start, stop in self.inputs.spans
        }


#: Equal ones are then the same object, which is quick to compare at every step.
_shape_and_type = functools.lru_cache(256)(jax.ShapeDtypeStruct)


def transfer(batch: BatchTree, caster: BatchCaster, placement: Placement | None) -> StagedBatch:
    if placement is None:
        return StagedBatch(batch, lambda: batch, 0)
    arrays = caster.cast(batch)
    return StagedBatch(
        placement.put(arrays), lambda: batch, sum(x.nbytes for x in jax.tree.leaves(arrays))
    )


class Feed:
    def __init__(self, stream: StreamLike, placement: Placement | None, prefetch: int) -> None:
        self._stream: Any = stream
        self._placement = placement
        self._prefetch = prefetch
        self._caster = BatchCaster()
        self._resident = self._keep_on_device()

    def batches(self, epoch: int, start: int) -> Generator[StagedBatch, None, None]:
        if self._resident is not None:
            indices = range(start, self._stream.num_batches(epoch))
            return (self._select(self._resident, epoch, index) for index in indices)
        staged = (
            transfer(batch, self._caster, self._placement)
            for batch in self._stream.get_epoch_iterator(epoch, start)
        )
        return _prefetched(staged, self._prefetch) if self._prefetch else staged

    def _keep_on_device(self) -> dict[str, jax.Array] | None:
        arrays = self._stream.arrays() if hasattr(self._stream, "arrays") else None
        if arrays is None or self._placement is None:
            return None
        # Labelled and unlabelled rows often come from one array, which is placed once.
        names = {id(array): name for name, array in arrays.items()}
        distinct = {name: arrays[name] for name in names.values()}
        size = sum(array.size * device_dtype(array.dtype).itemsize for array in distinct.values())
        if size > self._placement.room_for_data():
            return None
        placed = self._placement.put(self._caster.cast(distinct))
        return {name: placed[names[id(array)]] for name, array in arrays.items()}

    def _select(self, resident: dict[str, jax.Array], epoch: int, index: int) -> StagedBatch:
        rows = self._stream.get_rows(epoch, index)
        spans, start = [], 0
        for name, numbers in rows.items():
            spans.append((name, start, start := start + len(numbers)))
        joined = np.concatenate(list(rows.values()), dtype=np.int32)
        host = partial(self._stream.get_batch, epoch, index)
        return StagedBatch(Selection(resident, joined, tuple(spans)), host, 0)


def _prefetched(items: Iterator[T], depth: int) -> Generator[T, None, None]:
    """Yield `items`, read ahead by a thread. An error surfaces at the item that caused it."""
    ready: queue.Queue[tuple[T | None, BaseException | None]] = queue.Queue(depth)
    abandoned = threading.Event()

    def read_ahead() -> None:
        try:
            while not abandoned.is_set():
                ready.put((next(items), None))
        except BaseException as error:
            if not abandoned.is_set():
                ready.put((None, error))

    reader = threading.Thread(target=read_ahead, name="ladder-prefetch", daemon=True)
    reader.start()
    try:
        while True:
            item, error = ready.get()
            if isinstance(error, StopIteration):
                return
            if error is not None:
                raise error
            yield cast(T, item)
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get()
        # Bounded, as a stream may hang; joined, as a thread inside JAX at exit aborts Python.
        reader.join(1)
