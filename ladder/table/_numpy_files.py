"""NumPy's .npz and .npy files. Nothing in them is unpickled."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ladder.base import BadInput, listed
from ladder.table._arrays import array_table, check_features, label_vector
from ladder.table._request import ReadRequest
from ladder.table._table import Array, Table

_FEATURES = ("x", "X", "features")
_LABELS = ("y", "Y", "labels", "label", "targets")
_DAMAGE = OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, tokenize.TokenError


def read_npy(path: Path, request: ReadRequest) -> Iterator[Table]:
    if request.part == "test":
        return
    if request.needs_labels:
        raise BadInput(f"{path} holds no labels. Save both: numpy.savez(path, x=x, y=y).")
    with _reading(path):
        x = np.load(path, mmap_mode="r", allow_pickle=False)
    yield array_table(Array(x), str(path), request.options)


def read_npz(path: Path, request: ReadRequest) -> Iterator[Table]:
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
            options.label_column or "y": request.needs_labels and not labels,
            options.id_column: options.id_column
            and request.part == "train"
            and request.needs_labels
            and not ids,
        }.items():
            if absent:
                raise BadInput(
                    f"{path} has no array named {what}, only {listed(archive.files)}. "
                    "Save it with numpy.savez(path, x=features, y=labels)."
                )
        check_features(x := archive[features], origin)
        y = label_vector(archive[labels], len(x), origin) if labels else None
        extras = {key: archive[key] for key in (ids, find("lengths")) if key}
        for key, values in extras.items():
            if values.shape != (len(x),):
                raise BadInput(f"{key} in {path} has shape {values.shape}, not ({len(x)},).")
    array = Array(x, lengths=extras.get(find("lengths") or ""))
    yield array_table(array, origin, options, y, extras.get(ids or ""))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except _DAMAGE as e:
        if "pickle" in str(e) or "Python objects" in str(e):
            raise BadInput(
                f"{path} holds pickled Python objects, which are never opened. Save numbers or "
                'plain text, as with y.astype(str), and -1 or "" where there is no label.'
            ) from e
        raise BadInput(f"{path} is damaged ({e}). Save it again.") from e
