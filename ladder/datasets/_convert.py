"""Writing the user's data in Fuel's layout, unscaled, with its classes and columns by name."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, logger
from ladder.config import ReadOptions
from ladder.data import Rows, blocks, write_hdf5
from ladder.features import Layout, arranged, coded, find_columns, join, read_table
from ladder.io import SPARSE_PARTS, Notices, RawChunk, ReadRequest, cell_text, distinct, read_chunks
from ladder.storage import make_writable_folder
from ladder.tasks import Classification, find_task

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
    table = read_table(source, options, unlabeled)
    if not isinstance(task := find_task(table.chunks, options.task), Classification):
        raise BadInput(
            f"The labels of {source} are continuous, and a data set holds classes. Train on the "
            "file itself."
        )
    named = [chunk for chunk in table.chunks if chunk.names is not None]
    columns = table.chunks[0].columns or (find_columns(named, {}) if named else None)
    if columns == {}:
        raise BadInput(f"{source} has no column to learn from, unless given a `column_type`.")
    labels, layout = table.targets(task), table.layout(columns, options.input_shape)
    x = table.unscaled(columns, layout)
    request = ReadRequest(
        options if test in (None, source) else replace(options, sheet=None),
        "test" if test is None else "new",
        columns=tuple(columns or ()) or None,
        shape=layout.shape,
    )
    notices = Notices()
    held_out = list(read_chunks(test or source, request))
    if columns is not None:
        held_out = [coded(chunk, columns, (), notices) for chunk in held_out]
    chunks = [*table.chunks, *held_out]
    x = join([x, *(arranged(chunk, layout, notices) for chunk in held_out)])
    classes, test_labels = _test_labels(task, held_out)
    sources: dict[str, Rows] = {"targets": np.concatenate([labels, *test_labels])[:, None]}
    if has_ids := chunks[0].ids is not None:
        sources["ids"] = np.array([i for p in chunks for i in p.ids or [""] * len(p)], object)
    if layout.padded:
        sources["lengths"] = np.concatenate([_lengths(chunk, layout, notices) for chunk in chunks])
    is_sparse = hasattr(x, "indptr")
    by_row = [*sources, *([] if is_sparse else ["features"])]
    # Fuel has no sparse sources, so the matrix is kept in three parts that are in no split.
    sources |= (
        {f"features_{part}": getattr(x, part) for part in SPARSE_PARTS}
        if is_sparse
        else {"features": x}
    )
    count = len(labels)
    rows = {"train": slice(count)} | ({"test": slice(count, None)} if held_out else {})
    kept = {
        "classes": classes,
        "columns": columns,
        "sparse_columns": x.shape[1] if is_sparse else None,
        "full_scale": chunks[0].full_scale,
        "read_options": {
            "label_column": chunks[0].options.label_column,
            "id_column": chunks[0].options.id_column if has_ids else None,
            "unlabeled_value": task.unlabeled_value,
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


def _test_labels(
    task: Classification, chunks: list[RawChunk]
) -> tuple[list[str | int], list[np.ndarray]]:
    """Number the test rows' classes, adding any that training lacks so that its name is kept."""
    names, notices, numbered = list(task.names), Notices(), []
    for chunk in chunks:
        numbers = task.targets(chunk, notices)
        new = np.flatnonzero(numbers == len(task.names))
        if chunk.labels is not None and new.size:
            values, places = distinct(chunk.labels[new])
            texts = [cell_text(value) for value in values]
            names += sorted(set(texts) - set(names))
            numbers[new] = np.array([names.index(text) for text in texts])[places]
        numbered.append(numbers)
    return names, numbered


def _lengths(chunk: RawChunk, layout: Layout, notices: Notices) -> np.ndarray:
    if chunk.lengths is not None:
        return chunk.lengths
    real = (~np.isnan(block).all(1) for block in blocks(arranged(chunk, layout, notices)))
    return np.concatenate([steps.shape[1] - steps[:, ::-1].argmax(1) for steps in real])
