"""Streams: batches addressed by epoch and index, so that any position resumes without replay."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ladder.base import BadInput, Leaf, overrides
from ladder.data._datasets import Batch, Dataset, Request, digest_of, row_numbers
from ladder.data._schemes import Scheme


class Stream(ABC):
    """A source of batches. A batch must depend on nothing but its epoch and its index."""

    @abstractmethod
    def num_batches(self, epoch: int) -> int:
        """The length of an epoch."""

    @abstractmethod
    def get_batch(self, epoch: int, index: int) -> Batch:
        """One batch: a dict from source name to array."""

    def get_epoch_iterator(self, epoch: int = 0, start: int = 0) -> Iterator[Batch]:
        """The batches of an epoch, from the one numbered `start`."""
        return (self.get_batch(epoch, index) for index in range(start, self.num_batches(epoch)))

    def fingerprint(self) -> str:
        """A digest of the data and their order. By default it covers the first batch alone."""
        first = sorted(self.get_batch(0, 0).items())
        return digest_of(self.num_batches(0), [(k, np.asarray(v).tolist()) for k, v in first])

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        """Whole sources, if each batch is just the rows of them that `get_rows` names."""
        return None

    def get_rows(self, epoch: int, index: int) -> Mapping[str, np.ndarray]:
        """For each source of `arrays`, the row numbers of one batch."""
        raise NotImplementedError("A stream that offers arrays() must offer get_rows() too.")

    def _rows_of(self, epoch: int, indices: Sequence[int]) -> Mapping[str, Sequence[np.ndarray]]:
        """`get_rows` for many batches, by source."""
        batches = [self.get_rows(epoch, index) for index in indices]
        return {name: [rows[name] for rows in batches] for name in batches[0]}


class DataStream(Stream):
    """A data set read in the batches that a scheme chooses, optionally from some `rows` only."""

    def __init__(self, dataset: Dataset, scheme: Scheme, *, rows: Request | None = None) -> None:
        if not isinstance(dataset, Dataset):
            raise BadInput(
                f"DataStream takes a data set, not a {type(dataset).__name__}. "
                'Wrap arrays as ArrayDataset({"x": x, "y": y}).'
            )
        self.dataset = dataset
        self.scheme = scheme
        self._rows = row_numbers(slice(None) if rows is None else rows, dataset.num_examples)
        if not len(self._rows):
            raise BadInput("A stream needs at least one row, but its data set is empty.")
        self._latest_epoch: tuple[int, list[np.ndarray]] = (-1, [])

    def num_batches(self, epoch: int) -> int:
        return len(self._requests(epoch))

    def get_batch(self, epoch: int, index: int) -> Batch:
        return self.dataset.get_data(self._requests(epoch)[index])

    def fingerprint(self) -> str:
        return digest_of(self.dataset.fingerprint(), self.scheme.describe(), self._rows.tolist())

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        customised = overrides(self, DataStream, "get_batch", "get_epoch_iterator")
        return None if customised else self.dataset.arrays()

    def get_rows(self, epoch: int, index: int) -> Mapping[str, np.ndarray]:
        return dict.fromkeys(self.dataset.sources, self._requests(epoch)[index])

    def _rows_of(self, epoch: int, indices: Sequence[int]) -> Mapping[str, Sequence[np.ndarray]]:
        if overrides(self, DataStream, "get_rows"):
            return super()._rows_of(epoch, indices)
        requests = self._requests(epoch)
        return dict.fromkeys(self.dataset.sources, tuple(requests[index] for index in indices))

    def _requests(self, epoch: int) -> list[np.ndarray]:
        # The attribute is read once and written once, since a prefetching thread shares it.
        latest = self._latest_epoch
        if latest[0] != epoch:
            requests = self.scheme.requests(len(self._rows), epoch)
            self._latest_epoch = latest = (epoch, [self._rows[request] for request in requests])
        return latest[1]


class Merge(Stream):
    """Joins the sources of several streams into one batch.

    An epoch is one pass over the first stream, and the others start again when they run out. So
    `Merge(unlabeled, labeled)` pairs every unlabelled batch with a labelled one.
    """

    def __init__(self, first: Stream, *others: Stream) -> None:
        self._streams = (first, *others)

    def num_batches(self, epoch: int) -> int:
        return self._streams[0].num_batches(epoch)

    def get_batch(self, epoch: int, index: int) -> Batch:
        return _join([s.get_batch(epoch, index % s.num_batches(epoch)) for s in self._streams])

    def fingerprint(self) -> str:
        return digest_of(*(stream.fingerprint() for stream in self._streams))

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        parts = [arrays for stream in self._streams if (arrays := stream.arrays()) is not None]
        customised = overrides(self, Merge, "get_batch", "get_epoch_iterator")
        return _join(parts) if len(parts) == len(self._streams) and not customised else None

    def get_rows(self, epoch: int, index: int) -> Mapping[str, np.ndarray]:
        return _join([s.get_rows(epoch, index % s.num_batches(epoch)) for s in self._streams])

    def _rows_of(self, epoch: int, indices: Sequence[int]) -> Mapping[str, Sequence[np.ndarray]]:
        if overrides(self, Merge, "get_rows"):
            return super()._rows_of(epoch, indices)
        streams = [(stream, stream.num_batches(epoch)) for stream in self._streams]
        return _join(
            [s._rows_of(epoch, [index % length for index in indices]) for s, length in streams]
        )


def _join(parts: Sequence[Mapping[str, Leaf]]) -> Batch:
    joined: Batch = {}
    for part in parts:
        if shared := joined.keys() & part.keys():
            raise BadInput(f"Two merged streams have the source {min(shared)!r}; Rename one.")
        joined.update(part)
    return joined
