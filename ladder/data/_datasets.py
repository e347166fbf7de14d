"""Data sets: named sources with the same number of rows."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ladder.base import BadInput, Leaf, UserRows, overrides

Batch = dict[str, Leaf]
Request = slice | Sequence[int] | np.ndarray

_HASH_BLOCK_BYTES = 1 << 24


class Rows(Protocol):
    """A source: an array, a SciPy sparse matrix, or anything else that yields rows by number."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> Any: ...


class Dataset(ABC):
    """Rows that can be read in any order."""

    @property
    @abstractmethod
    def sources(self) -> tuple[str, ...]:
        """The keys of a batch."""

    @property
    @abstractmethod
    def num_examples(self) -> int:
        """The number of rows."""

    @abstractmethod
    def read(self, rows: np.ndarray) -> Batch:
        """Return the given rows, which are in range, in the given order."""

    def get_data(self, request: Request) -> Batch:
        """Return the rows that a slice or a list names. A row out of range is an error."""
        return self.read(row_numbers(request, self.num_examples))

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        """Every source whole, if all are dense and in memory, so that a device can keep them."""
        return None

    def fingerprint(self) -> str:
        """A digest of the content, by which a resumed run knows its data."""
        digests = {source: hashlib.sha256() for source in sorted(self.sources)}
        for start in range(0, self.num_examples, 256):
            batch = self.read(np.arange(start, min(start + 256, self.num_examples)))
            for source, digest in digests.items():
                _hash_array(digest, np.asarray(batch[source]))
        return digest_of(*(f"{name}:{digest.hexdigest()}" for name, digest in digests.items()))


class ArrayDataset(Dataset):
    """A data set of arrays whose first axis is the row.

    A source may also be a SciPy sparse matrix, which is made dense one batch at a time, or a list
    of sequences of different lengths, for `Padding`.
    """

    def __init__(self, sources: Mapping[str, UserRows]) -> None:
        if not isinstance(sources, Mapping) or not sources:
            raise BadInput('ArrayDataset takes a dict of arrays, such as {"x": x, "y": y}.')
        self._sources = {name: as_rows(name, value) for name, value in sources.items()}
        lengths = {name: rows.shape[0] for name, rows in self._sources.items()}
        if len(set(lengths.values())) > 1:
            raise BadInput(f"All sources need the same number of rows, but they have {lengths}.")

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(self._sources)

    @property
    def num_examples(self) -> int:
        return next(iter(self._sources.values())).shape[0]

    def read(self, rows: np.ndarray) -> Batch:
        return {name: take(source, rows) for name, source in self._sources.items()}

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        dense = {
            name: rows
            for name, rows in self._sources.items()
            if type(rows) is np.ndarray and rows.dtype.kind in "biufc"
        }
        customised = overrides(self, ArrayDataset, "read", "get_data")
        return dense if len(dense) == len(self._sources) and not customised else None

    def fingerprint(self) -> str:
        return digest_of(*(f"{k}:{fingerprint_rows(v)}" for k, v in sorted(self._sources.items())))


def take(source: Rows, rows: np.ndarray) -> np.ndarray:
    """Return some rows of any source as a dense array."""
    block = source[rows]
    return block.toarray() if hasattr(block, "toarray") else np.asarray(block)


def row_numbers(request: Request, num_examples: int) -> np.ndarray:
    """Turn a request into an array of row numbers, refusing any outside `0..num_examples-1`."""
    if isinstance(request, slice):
        stop = num_examples if request.stop is None else request.stop
        rows = np.arange(request.start or 0, stop, request.step)
    else:
        rows = np.asarray(request)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise BadInput(f"Ask for rows by a slice or a list of row numbers, not {request!r}.")
    outside = rows[(rows < 0) | (rows >= num_examples)]
    if outside.size:
        raise BadInput(f"Row {outside[0]} was asked for, but the rows are 0 to {num_examples - 1}.")
    return rows.astype(np.int64, copy=False)


def fingerprint_rows(source: UserRows) -> str:
    """A digest of a source's content. A source may supply its own as `fingerprint()`."""
    if hasattr(source, "fingerprint"):
        return source.fingerprint()
    digest = hashlib.sha256(repr(tuple(source.shape)).encode())
    if hasattr(source, "indptr"):
        for part in (source.indptr.astype(np.int64), source.indices.astype(np.int64), source.data):
            _hash_array(digest, part)
    else:
        step = max(1, _HASH_BLOCK_BYTES // (4 * max(1, int(np.prod(source.shape[1:])))))
        for start in range(0, source.shape[0], step):
            _hash_array(digest, take(source, np.arange(start, min(start + step, source.shape[0]))))
    return digest.hexdigest()


def digest_of(*parts: object) -> str:
    """Return the SHA-256 of the parts' string forms, in hexadecimal."""
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()


def _hash_array(digest: "hashlib._Hash", array: np.ndarray) -> None:
    if array.dtype == object:
        for item in array.flat:
            digest.update(repr(np.asarray(item).tolist()).encode())
    else:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def as_rows(name: str, value: UserRows) -> Rows:
    if hasattr(value, "tocsr"):
        return value.tocsr()
    if isinstance(value, list | tuple) and len({np.shape(item) for item in value}) > 1:
        return np.fromiter((np.asarray(item) for item in value), object, len(value))
    # Frames and device arrays index differently or slowly; lazy sources must stay lazy.
    if not hasattr(value, "shape") or hasattr(value, "iloc") or hasattr(value, "__dlpack__"):
        value = value if isinstance(value, np.ndarray) else np.asarray(value)
    if not value.shape:
        raise BadInput(f"The source {name!r} is a single value; it needs one row per example.")
    return value
