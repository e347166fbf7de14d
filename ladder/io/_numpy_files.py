"""NumPy's .npz and .npy files. Nothing in them is unpickled."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ladder.base import BadInput, listed
from ladder.data import block_rows
from ladder.io._arrays import check_features, label_vector
from ladder.io._cells import cell_text
from ladder.io._chunk import RawChunk, ReadRequest

_FEATURES = ("x", "X", "features")
_LABELS = ("y", "Y", "labels", "label", "targets")


def read_npy(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    if request.part == "test":
        return
    if request.labels:
        raise BadInput(f"{path} holds no labels. Save both: numpy.savez(path, x=x, y=y).")
    with _reading(path):
        x = np.load(path, mmap_mode="r", allow_pickle=False)
    check_features(x, str(path))
    yield RawChunk(str(path), x, options=request.options)


def read_npz(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    options, origin = request.options, str(path)
    named_label = options.label_column not in (None, *_LABELS)
    with _reading(path), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        # Keras keeps both parts in one file, as x_train, y_train, x_test and y_test.
        has_test = any(f"{name}_test" in archive for name in _FEATURES)
        endings = ("_test",) if has_test and request.part != "train" else ("", "_train")
        if request.part == "test" and not has_test:
            return

        def find(*names: str) -> str | None:
            return next((n + end for n in names for end in endings if n + end in archive), None)

        features = find(*_FEATURES)
        labels = find(options.label_column or "") or (
            None if named_label and request.part == "train" else find(*_LABELS)
        )
        ids = find(options.id_column) if options.id_column else None
        for what, absent in {
            "x": not features,
            options.label_column or "y": request.labels and not labels,
            options.id_column: options.id_column
            and request.part == "train"
            and request.labels
            and not ids,
        }.items():
            if absent:
                raise BadInput(
                    f"{path} has no array named {what}, only {listed(archive.files)}. "
                    "Save it with numpy.savez(path, x=features, y=labels)."
                )
        with archive.zip.open(f"{features}.npy") as member:
            count, blocks = _blocks(member, whole=request.part != "new")
            y = label_vector(archive[labels], count, origin) if labels and request.labels else None
            extras = {key: archive[key] for key in (ids, find("lengths")) if key}
            for key, values in extras.items():
                if values.shape != (count,):
                    raise BadInput(f"{key} in {path} has shape {values.shape}, not ({count},).")
            lengths, start = extras.get(find("lengths") or ""), 0
            for x in blocks:
                check_features(x, origin)
                rows = slice(start, start + len(x))
                yield RawChunk(
                    origin,
                    x,
                    labels=None if y is None else y[rows],
                    ids=[cell_text(value) for value in extras[ids][rows]] if ids else None,
                    lengths=None if lengths is None else lengths[rows],
                    options=options,
                    first_index=start,
                )
                start += len(x)


def _blocks(member: IO[bytes], *, whole: bool) -> tuple[int, Iterator[np.ndarray]]:
    """The number of rows of a stored array, and the rows, a block at a time where possible."""
    if not whole and np.lib.format.read_magic(member) == (1, 0):
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
        if len(shape) > 1 and all(shape) and not by_column and not dtype.hasobject:
            row_bytes = dtype.itemsize * math.prod(shape[1:])
            return shape[0], (
                np.frombuffer(member.read(len(rows) * row_bytes), dtype).reshape(
                    len(rows), *shape[1:]
                )
                for rows in block_rows(shape)
            )
    member.seek(0)
    array = np.atleast_1d(np.lib.format.read_array(member, allow_pickle=False))
    return len(array), iter([array])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,
    ) as e:
        if "pickle" in str(e) or "Python objects" in str(e):
            raise BadInput(
                f"{path} holds pickled Python objects, which are never opened. Save numbers or "
                'plain text, as with y.astype(str), and -1 or "" where there is no label.'
            ) from e
        raise BadInput(f"{path} is damaged ({e}). Save it again.") from e
