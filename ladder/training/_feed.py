"""Gets batches from a stream to the device: by index if the data fit there, else prefetched."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import jax
import numpy as np

from ladder.base import BadInput, BatchTree
from ladder.devices import Placement
from ladder.training._casting import BatchCaster, device_dtype
from ladder.training._prefetch import prefetched
from ladder.training._staging import StagedBatches, capacity_for, select, transfer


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


class Feed:
    def __init__(self, stream: StreamLike, placement: Placement | None, prefetch: int) -> None:
        self._stream: Any = stream
        self._placement = placement
        self._prefetch = prefetch
        self._caster = BatchCaster()
        self._resident = self._keep_on_device()

    def batches(self, epoch: int, start: int) -> Generator[StagedBatches, None, None]:
        if self._resident is not None:
            return self._selections(epoch, start)
        staged = (
            transfer(batch, self._caster, self._placement)
            for batch in self._stream.get_epoch_iterator(epoch, start)
        )
        return prefetched(staged, self._prefetch) if self._prefetch else staged

    def first(self) -> StagedBatches:
        """The run's first batch, with nothing read ahead."""
        if self._resident is not None:
            return next(self._selections(0, 0)).part(0, 1)
        return transfer(next(self._stream.get_epoch_iterator(0, 0)), self._caster, self._placement)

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
        placed = self._placement.keep(self._caster.cast(distinct))
        return {name: placed[names[id(array)]] for name, array in arrays.items()}

    def _selections(self, epoch: int, start: int) -> Generator[StagedBatches, None, None]:
        assert self._resident is not None and self._placement is not None
        length = self._stream.num_batches(epoch)
        while start < length:
            rows = {name: [one] for name, one in self._stream.get_rows(epoch, start).items()}
            # An error in reading ahead is ignored here. It is raised again when that batch's turn
            # comes.
            with suppress(Exception):
                ahead = range(start, min(length, start + capacity_for(rows)))
                rows = self._stream._rows_of(epoch, ahead)
            staged = select(
                self._resident, rows, partial(self._read, epoch, start), self._placement
            )
            yield staged
            start += staged.size

    def _read(self, epoch: int, start: int, offset: int) -> BatchTree:
        return self._stream.get_batch(epoch, start + offset)
