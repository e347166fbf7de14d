"""Nested values in a versioned, checksummed HDF5 file. Nothing is pickled.

The root attributes are `format`, `format_version` and `sha256`. Each array is a dataset at its
path in the nesting. The dataset `contents` is UTF-8 JSON of all the rest, where an object with a
`$` key stands for an array, a tuple, or a dict whose keys are not all plain strings.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import h5py
import numpy as np

from ladder.base import BadInput, SavedState, StateDict, Storable
from ladder.storage._files import write_file


class Format(NamedTuple):
    """A kind of file, and the newest version of it that this program reads and writes."""

    name: str
    version: int


class Damaged(BadInput):
    """A file is truncated or corrupt."""


def save(path: Path, kind: Format, contents: SavedState) -> None:
    """Replace the file at `path` with `contents`, whole or not at all.

    Args:
        contents: Numbers, strings and numeric arrays, in dicts, lists and tuples.

    Raises:
        BadInput: If `contents` holds anything else; the message names the entry.
        OSError: If the file cannot be written. An earlier one is then intact.
    """
    write_file(path, encode(kind, contents))


def encode(kind: Format, contents: Mapping[str, Any]) -> bytes:
    """Return the bytes of the file. Building them in memory spares HDF5 full disks and locks."""
    arrays: dict[str, np.ndarray] = {}
    text = json.dumps(_flatten(contents, "", arrays)).encode()
    buffer = io.BytesIO()
    # This version of HDF5 checksums its own metadata.
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:
        file.attrs["format"] = np.bytes_(kind.name)
        file.attrs["format_version"] = kind.version
        file.attrs["sha256"] = np.bytes_(_checksum(text, arrays))
        file["contents"] = np.frombuffer(text, np.uint8)
        for name, array in arrays.items():
            # Unlike assignment, this puts no time stamp on the groups, so the bytes repeat.
            file.create_dataset(name, data=array)
    return buffer.getvalue()


def load(path: Path, kind: Format) -> StateDict:
    """Return the contents that `save` wrote to `path`.

    Raises:
        Damaged: If the file is cut short or corrupt.
        BadInput: If it is absent, of another kind, or of a newer version.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    return decode(data, kind, path)


def decode(data: bytes, kind: Format, path: Path | str) -> StateDict:
    """The contents of the bytes that `encode` gave. `path` names them in errors."""
    arrays: dict[str, np.ndarray] = {}
    try:
        with h5py.File(io.BytesIO(data)) as file:
            _check_format(path, kind, file.attrs)
            text = file["contents"][()].tobytes()
            contents = _unflatten(json.loads(text), file, arrays)
            intact = file.attrs["sha256"].decode() == _checksum(text, arrays)
    except (BadInput, MemoryError):
        raise
    except Exception as error:  # HDF5 reports damage by many types of error.
        raise Damaged(f"{path} is damaged, or is not an HDF5 file: {error}") from error
    if not intact:
        raise Damaged(f"{path} is damaged: its checksum does not match.")
    return contents


def _check_format(path: Path | str, kind: Format, attributes: h5py.AttributeManager) -> None:
    name = attributes["format"].decode() if "format" in attributes else "some other"
    if name != kind.name:
        raise BadInput(f"{path} is {name} file where a {kind.name} file is needed.")
    if (version := int(attributes["format_version"])) > kind.version:
        raise BadInput(
            f"{path} has format version {version}, and this release reads up to version "
            f"{kind.version}. Upgrade ladder to open it."
        )


def _checksum(text: bytes, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text)
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _flatten(value: Storable, path: str, arrays: dict[str, np.ndarray]) -> Storable:
    def inner(key: object, item: Storable) -> Storable:
        if item is None or type(item) in (bool, int, float, str):
            return item
        part = quote(str(key), safe="").replace(".", "%2E") or "%"
        return _flatten(item, f"{path}/{part}", arrays)

    if isinstance(value, Mapping):
        if all(type(key) is str and key != "$" for key in value):
            return {key: inner(key, item) for key, item in value.items()}
        pairs = enumerate(value.items())
        return {"$": "dict", "items": [[inner(f"key{i}", k), inner(i, v)] for i, (k, v) in pairs]}
    if type(value) in (list, tuple):
        items = [inner(index, item) for index, item in enumerate(value)]
        return items if type(value) is list else {"$": "tuple", "items": items}
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "dtype") and not str(value.dtype).startswith("key"):
        array = np.asarray(value)
        if array.dtype.kind in "biufc" or array.dtype.name == "bfloat16":
            arrays[path] = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
            tag = "scalar" if isinstance(value, np.generic) else "array"
            return {"$": tag, "path": path, "dtype": array.dtype.name}
    raise BadInput(
        f"{path.lstrip('/')} is a {type(value).__name__} that cannot be saved. Use numbers, "
        "strings and numeric arrays, in plain dicts, lists and tuples. `jax.tree.leaves` turns any "
        "other pytree into a list, and `jax.random.key_data` a key into an array."
    )


def _unflatten(value: Storable, file: h5py.File, arrays: dict[str, np.ndarray]) -> Storable:
    if isinstance(value, list):
        return [_unflatten(item, file, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: _unflatten(item, file, arrays) for key, item in value.items()}
    if "items" in value:
        return {"dict": dict, "tuple": tuple}[value["$"]](_unflatten(value["items"], file, arrays))
    arrays[value["path"]] = stored = np.asarray(file[value["path"]][()])
    array = stored.view(value["dtype"]) if value["dtype"] == "bfloat16" else stored
    return array[()] if value["$"] == "scalar" else array
