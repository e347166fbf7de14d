"""Fuel's `H5PYDataset`: some splits of an HDF5 file, as a data set."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ladder.base import overrides
from ladder.data._datasets import ArrayDataset, Batch, Dataset, Request
from ladder.data._hdf5 import FuelFile


class H5PYDataset(Dataset):
    """Some splits of an HDF5 file in Fuel's layout. Several threads may read it at once.

    Args:
        path: The file.
        which_sets: The splits to read, such as `("train",)`. As in Fuel, several give their
            rows once each, in the file's order.
        sources: The sources to read. By default, those that every chosen split has.
        subset: A slice or a list of row numbers, counted within the chosen splits. As in Fuel,
            a list is sorted, and its repeats are dropped.
        load_in_memory: Read everything now and close the file. The batches are the same.

    Attributes:
        axis_labels: The names of each source's axes, with "" for an axis that has none.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        which_sets: str | Sequence[str],
        *,
        sources: str | Sequence[str] | None = None,
        subset: Request | None = None,
        load_in_memory: bool = False,
    ) -> None:
        self._file = FuelFile(Path(path))
        try:
            stored = self._file.select(_names(which_sets), _names(sources or ()))
            if subset is not None:
                stored = {name: rows.subset(subset) for name, rows in stored.items()}
            self.axis_labels = {name: rows.axis_labels for name, rows in stored.items()}
            self._data = ArrayDataset(
                {name: rows.whole() if load_in_memory else rows for name, rows in stored.items()}
            )
        except BaseException:
            self.close()
            raise
        if load_in_memory:
            self.close()

    @property
    def sources(self) -> tuple[str, ...]:
        return self._data.sources

    @property
    def num_examples(self) -> int:
        return self._data.num_examples

    def read(self, rows: np.ndarray) -> Batch:
        return self._data.read(rows)

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        return None if overrides(self, H5PYDataset, "read", "get_data") else self._data.arrays()

    def fingerprint(self) -> str:
        return self._data.fingerprint()

    def close(self) -> None:
        """Release the file. It is also released when the data set is no longer referred to."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
