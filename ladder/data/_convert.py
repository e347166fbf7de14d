"""Writing the user's data in Fuel's layout, unscaled, with its classes and columns by name."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder._errors import BadInput
from ladder._files import make_writable_folder
from ladder._messages import logger
from ladder.data._encoding._columns import coded
from ladder.data._encoding._gathering import Gathered, gather_files, join
from ladder.data._encoding._layout import arranged
from ladder.data._hdf5_writer import write_hdf5
from ladder.data._read_options import ReadOptions
from ladder.data._readers import read_pieces
from ladder.data._readers._cells import cell_text, distinct
from ladder.data._readers._fuel import SPARSE_PARTS
from ladder.data._readers._piece import Once, Order, Piece
from ladder.data._rows import blocks

_AXES = {
    2: ("batch", "feature"),
    3: ("batch", "channel", "time"),
    4: ("batch", "channel", "height", "width"),
}


def convert(
    source: Path,
    target: Path,
    options: ReadOptions,
    *,
    unlabeled: Path | None = None,
    test: Path | None = None,
) -> None:
    """Write `source` to `target`. The test split is `test`, or else the source's own, if any."""
    if target.is_dir():
        raise BadInput(f"{target} is a folder. Name a file, such as {target / 'data.hdf5'}.")
    for path in (source, unlabeled, test):
        if path and path.exists() and target.exists() and path.samefile(target):
            raise BadInput(f"The output would replace the input, {path}. Choose another name.")
    make_writable_folder(target.parent)
    data = gather_files(source, options, unlabeled)
    order = Order(
        options if test in (None, source) else replace(options, sheet=None),
        "test" if test is None else "new",
        columns=tuple(data.columns or ()) or None,
        shape=data.layout.shape,
    )
    once = Once()
    held_out = list(read_pieces(test or source, order))
    if data.columns is not None:
        held_out = [coded(piece, data.columns, (), once) for piece in held_out]
    pieces = [*data.pieces, *held_out]
    x = join([data.x, *(arranged(piece, data.layout, once) for piece in held_out)])
    classes, test_labels = _test_labels(data, held_out)
    sources: dict[str, Any] = {"targets": np.concatenate([data.labels, *test_labels])[:, None]}
    if has_ids := pieces[0].ids is not None:
        sources["ids"] = np.array([i for p in pieces for i in p.ids or [""] * len(p)], object)
    if data.layout.padded:
        sources["lengths"] = np.concatenate([_lengths(piece, data, once) for piece in pieces])
    is_sparse = hasattr(x, "indptr")
    by_row = [*sources, *([] if is_sparse else ["features"])]
    # Fuel has no sparse sources, so the matrix is kept in three parts that are in no split.
    sources |= (
        {f"features_{part}": getattr(x, part) for part in SPARSE_PARTS}
        if is_sparse
        else {"features": x}
    )
    count = len(data.labels)
    rows = {"train": slice(count)} | ({"test": slice(count, None)} if held_out else {})
    kept = {
        "classes": classes,
        "columns": data.columns,
        "sparse_columns": x.shape[1] if is_sparse else None,
        "full_scale": pieces[0].full_scale,
        "read_options": {
            "label_column": pieces[0].options.label_column,
            "id_column": pieces[0].options.id_column if has_ids else None,
            "unlabeled_value": data.classes.unlabeled_value,
        },
    }
    write_hdf5(
        target,
        sources,
        {split: dict.fromkeys(by_row, request) for split, request in rows.items()},
        axis_labels={"targets": ("batch", "index")}
        | ({} if is_sparse else {"features": _AXES[len(x.shape)]}),
        attributes={name: json.dumps(value) for name, value in kept.items() if value},
    )
    logger.info("Wrote %s: %d training and %d test rows.", target, count, x.shape[0] - count)


def _test_labels(data: Gathered, pieces: list[Piece]) -> tuple[list[str | int], list[np.ndarray]]:
    """Number the test rows' classes, adding any that training lacks so that its name is kept."""
    names, once, numbered = list(data.classes.names), Once(), []
    for piece in pieces:
        numbers = data.classes.numbers(piece, once)
        new = np.flatnonzero(numbers == len(data.classes.names))
        if piece.labels is not None and new.size:
            values, places = distinct(piece.labels[new])
            texts = [cell_text(value) for value in values]
            names += sorted(set(texts) - set(names))
            numbers[new] = np.array([names.index(text) for text in texts])[places]
        numbered.append(numbers)
    return names, numbered


def _lengths(piece: Piece, data: Gathered, once: Once) -> np.ndarray:
    if piece.lengths is not None:
        return piece.lengths
    real = (~np.isnan(block).all(1) for block in blocks(arranged(piece, data.layout, once)))
    return np.concatenate([steps.shape[1] - steps[:, ::-1].argmax(1) for steps in real])
