"""Reading HDF5 files in Fuel's layout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from ladder.base import BadInput, suggest
from ladder.data._datasets import Request, row_numbers

FORMAT_ATTRIBUTE = "ladder_data_format"
FORMAT_VERSION = 2

_CHUNK_CACHE_BYTES = 64 << 20


class StoredRows:
    """Some rows of one HDF5 dataset, read on request in any order."""

    def __init__(self, path: Path, dataset: h5py.Dataset, rows: np.ndarray) -> None:
        self._path = path
        self._dataset = dataset
        self.rows_in_file = rows
        self.shape: tuple[int, ...] = (len(rows), *dataset.shape[1:])
        self.dtype: np.dtype = dataset.dtype.newbyteorder("=")
        self.axis_labels: tuple[str, ...] = tuple(axis.label for axis in dataset.dims)
        self.is_text = h5py.check_string_dtype(dataset.dtype) is not None
        # Fuel stores examples of different sizes flat, with their shapes beside them.
        has_shapes = self.dtype == object and "shapes" in list(dataset.dims[0].keys())
        self._shapes = dataset.dims[0]["shapes"][()] if has_shapes else None

    def subset(self, request: Request) -> "StoredRows":
        rows = self.rows_in_file[np.unique(row_numbers(request, self.shape[0]))]
        return StoredRows(self._path, self._dataset, rows)

    def whole(self) -> np.ndarray:
        return self[np.arange(self.shape[0])]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        wanted = self.rows_in_file[rows]
        if not self._dataset.id.valid:
            raise BadInput(f"{self._path} has been closed. Open it again to read from it.")
        # h5py takes only rising indices, and is slow with many, so read runs of neighbours.
        ordered, places = np.unique(wanted, return_inverse=True)
        block = np.empty((len(ordered), *self.shape[1:]), self.dtype)
        edges = [0, *(np.flatnonzero(np.diff(ordered) > 1) + 1).tolist(), len(ordered)]
        with _reading(self._path):
            for start, stop in zip(edges, edges[1:] if len(ordered) else [], strict=False):
                first = int(ordered[start])
                run = self._dataset[first : first + stop - start]
                if len(edges) == 2:
                    block = run.astype(self.dtype, copy=False)
                else:
                    block[start:stop] = run
        if self._shapes is not None:
            for place, row in enumerate(ordered):
                block[place] = block[place].reshape(self._shapes[row])
        return block if np.array_equal(ordered, wanted) else block[places]


class FuelFile:
    """An open file and its table of splits.

    Attributes:
        splits: For each split, its available sources and the rows of them that it holds.
        version: The format version, which is 0 in a file that another program wrote.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise BadInput(f"There is no file {path}.")
        with _reading(path):
            self._file = h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES)
        try:
            with _reading(path):
                self.version = int(self._file.attrs.get(FORMAT_ATTRIBUTE, 0))
                self._check_version()
                self.splits = self._read_splits()
        except BaseException:
            self.close()
            raise

    def attribute(self, name: str) -> str | None:
        return _text(self._file.attrs[name]) if name in self._file.attrs else None

    def whole(self, dataset: str) -> np.ndarray:
        """A dataset that belongs to no split."""
        with _reading(self.path):
            return self._file[dataset][()]

    def select(
        self, which_sets: Sequence[str], sources: Sequence[str] | None
    ) -> dict[str, StoredRows]:
        """The given sources of the given splits, or else all that the splits share."""
        if not which_sets:
            raise BadInput('which_sets must name at least one split, as in ("train",).')
        for split in which_sets:
            if split not in self.splits:
                raise BadInput(f"{self.path} has no split {split!r}. {suggest(split, self.splits)}")
        shared = sorted(set.intersection(*(set(self.splits[split]) for split in which_sets)))
        where = f"{' and '.join(which_sets)} of {self.path}"
        if not shared:
            raise BadInput(f"No source is available in {where}.")
        selected = {}
        for source in sources or shared:
            if source not in shared:
                raise BadInput(
                    f"The source {source!r} is not available in {where}. {suggest(source, shared)}"
                )
            rows = np.concatenate([self.splits[split][source] for split in which_sets])
            if len(which_sets) > 1:  # A row that two splits share counts once.
                rows = np.unique(rows)
            with _reading(self.path):
                selected[source] = StoredRows(self.path, self._file[source], rows)
        lengths = {source: rows.shape[0] for source, rows in selected.items()}
        if len(set(lengths.values())) > 1:
            raise BadInput(f"The sources in {where} differ in their number of rows: {lengths}.")
        return selected

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_version(self) -> None:
        if self.version > FORMAT_VERSION:
            raise BadInput(
                f"{self.path} is in data format {self.version}, but this release reads only up to "
                f"{FORMAT_VERSION}. Upgrade ladder."
            )

    def _read_splits(self) -> dict[str, dict[str, np.ndarray]]:
        if "split" not in self._file.attrs:
            raise BadInput(
                f"{self.path} is not in Fuel's layout: it has no attribute named split. "
                "Write the arrays with ladder.data.write_hdf5, or save x and y in an .npz file."
            )
        splits: dict[str, dict[str, np.ndarray]] = {}
        for entry in self._file.attrs["split"]:
            split, source = _text(entry["split"]), _text(entry["source"])
            splits.setdefault(split, {})
            if entry["available"]:
                splits[split][source] = self._rows_of(entry, split, source)
        return splits

    def _rows_of(self, entry: Any, split: str, source: str) -> np.ndarray:
        size = len(self._file[source])
        if "indices" in entry.dtype.names and entry["indices"]:
            rows = np.asarray(self._file[entry["indices"]], np.int64).reshape(-1)
            if ((rows >= 0) & (rows < size)).all():
                # Fuel sorts the listed rows, but ladder's files of format 1 keep the order in which
                # they were listed.
                return rows if self.version == 1 else np.unique(rows)
        elif 0 <= entry["start"] <= entry["stop"] <= size:
            return np.arange(entry["start"], entry["stop"], dtype=np.int64)
        raise BadInput(
            f"The split {split!r} of {self.path} names rows outside the {size} that the source "
            f"{source!r} has. Write the file again."
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except PermissionError as error:
        raise BadInput(f"Cannot read {path}: permission denied.") from error
    except (OSError, KeyError, IndexError, RuntimeError, TypeError, ValueError) as error:
        if "already open for write" in str(error) or "unable to lock" in str(error):
            raise BadInput(
                f"{path} is locked by a program that writes it. Close it there."
            ) from error
        raise BadInput(
            f"{path} is damaged, or is not an HDF5 file in Fuel's layout ({error}). "
            "Copy or write it again."
        ) from error


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
