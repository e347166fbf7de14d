"""Writing HDF5 files in Fuel's layout."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ladder.base import BadInput, UserRows, suggest
from ladder.data._datasets import Request, Rows, as_rows, row_numbers, take
from ladder.data._hdf5 import FORMAT_ATTRIBUTE, FORMAT_VERSION
from ladder.data._rows import block_rows
from ladder.storage import make_writable_folder, replacing

_INDEX_GROUP = "split_indices"


def write_hdf5(
    path: str | os.PathLike[str],
    sources: Mapping[str, UserRows],
    splits: Mapping[str, Request | Mapping[str, Request]],
    *,
    axis_labels: Mapping[str, Sequence[str]] | None = None,
    attributes: Mapping[str, str] | None = None,
) -> None:
    """Write a file that `H5PYDataset` and Fuel can read, whole or not at all.

    Args:
        path: The file, which is replaced if it exists.
        sources: Arrays whose first axis is the row, with all splits together.
        splits: The rows of each split, as a slice or a list of row numbers, which is sorted as Fuel
            sorts it. Where the sources differ, give a dict from source to rows; a source left out
            is unavailable.
        axis_labels: The names of each source's axes, such as `("batch", "feature")`.
        attributes: Text to keep in the file's root attributes.
    """
    target = Path(path)
    arrays = {name: as_rows(name, value) for name, value in sources.items()}
    chosen = {split: _split_rows(split, request, arrays) for split, request in splits.items()}
    if not arrays or not chosen:
        raise BadInput('Give at least one source and one split, as in {"train": slice(None)}.')
    labels = axis_labels or {}
    for name, axes in labels.items():
        if len(axes) != len(_source(name, arrays).shape):
            raise BadInput(f"{name!r} has shape {arrays[name].shape}, but the axis labels {axes}.")
    make_writable_folder(target.parent)
    with replacing(target) as partial, h5py.File(partial, "w") as file:
        for name, rows in arrays.items():
            dataset = _write_source(file, name, rows)
            for axis, label in zip(dataset.dims, labels.get(name, ()), strict=False):
                axis.label = label
        file.attrs.update(attributes or {})
        file.attrs["split"] = _split_table(file, chosen, list(arrays))
        file.attrs[FORMAT_ATTRIBUTE] = FORMAT_VERSION


def _source(name: str, arrays: Mapping[str, Rows]) -> Rows:
    if name not in arrays:
        raise BadInput(f"There is no source named {name!r}. {suggest(name, arrays)}")
    return arrays[name]


def _split_rows(
    split: str, request: Request | Mapping[str, Request], arrays: Mapping[str, Rows]
) -> dict[str, np.ndarray]:
    requests = request if isinstance(request, Mapping) else dict.fromkeys(arrays, request)
    rows = {
        name: np.unique(row_numbers(wanted, _source(name, arrays).shape[0]))
        for name, wanted in requests.items()
    }
    lengths = {name: len(numbers) for name, numbers in rows.items()}
    if len(set(lengths.values())) > 1:
        raise BadInput(f"The sources of split {split!r} differ in their number of rows: {lengths}.")
    return rows


def _write_source(file: h5py.File, name: str, source: Rows) -> h5py.Dataset:
    first = take(source, np.arange(min(1, source.shape[0])))
    is_text = first.dtype.kind == "U" or (first.size and isinstance(first.flat[0], str))
    if not is_text and first.dtype.kind not in "biufcS":
        raise BadInput(f"The source {name!r} must hold numbers or text, in rows of one shape.")
    dataset = file.create_dataset(
        name, source.shape, h5py.string_dtype() if is_text else first.dtype
    )
    for rows in block_rows(source.shape):
        block = take(source, rows)
        dataset[rows[0] : rows[-1] + 1] = block.astype(object) if is_text else block
    return dataset


def _split_table(
    file: h5py.File, splits: Mapping[str, Mapping[str, np.ndarray]], sources: list[str]
) -> np.ndarray:
    entries: list[tuple[Any, ...]] = []
    for split, available in splits.items():
        for source in sources:
            rows = available.get(source, np.arange(0))
            start = int(rows[0]) if len(rows) else 0
            stop, indices = start + len(rows), h5py.Reference()
            if not np.array_equal(rows, np.arange(start, stop)):
                start = stop = -1
                indices = file.create_dataset(f"{_INDEX_GROUP}/{len(entries)}", data=rows).ref
            names = (split.encode(), source.encode())
            entries.append((*names, start, stop, indices, source in available, b"."))
    fields = [
        ("split", f"S{max(len(entry[0]) for entry in entries)}"),
        ("source", f"S{max(len(entry[1]) for entry in entries)}"),
        ("start", np.int64),
        ("stop", np.int64),
        ("indices", h5py.ref_dtype),
        ("available", bool),
        ("comment", "S1"),
    ]
    return np.array(entries, fields)
