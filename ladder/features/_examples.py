"""The user's own data, from a file or from arrays, made ready for a model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows, logger
from ladder.config import ReadOptions
from ladder.data import Rows, fingerprint_rows, stacked, take
from ladder.features._codec import Codec
from ladder.features._gathering import UnscaledData, gather, gather_files
from ladder.features._registry import fit_content, fit_featurizer
from ladder.io import Notices, ReadRequest, array_chunk, read_chunks
from ladder.pretrained import Shelf
from ladder.tasks import find_task


@dataclass(frozen=True)
class Examples:
    """Training data.

    Attributes:
        features: Scaled float32, channels first. An array if that fits in memory with ease, and
            otherwise lazy rows for `take`.
        labels: Class numbers as int32, with -1 for a row without a label.
        test: The features and labels of the file's test part, if it has one with labels.
        identity: What stands for the features of texts and photos, in the data's digest.
        unreadable: The rows that are nothing but a photo which cannot be read.
    """

    features: Rows
    labels: np.ndarray
    codec: Codec
    test: tuple[Rows, np.ndarray] | None = None
    identity: tuple[str, ...] = ()
    unreadable: tuple[int, ...] = ()

    @property
    def kind(self) -> str:
        return self.codec.kind


def read_examples(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    unlabeled_path: str | os.PathLike[str] | None = None,
    version: int | None = None,
    device: str | None = None,
    labels_paths: Sequence[str] = (),
    needs_labels: bool = True,
) -> Examples:
    """Read a file or a folder, and optionally a second one of unlabelled rows.

    `version` is that of the features; by default the newest.
    """
    shelf = _shelf(options, version, device)
    data = gather_files(
        path, options, unlabeled_path, version, shelf, labels_paths, needs_labels=needs_labels
    )
    examples = _scale(data, version, shelf)
    codec, notices = examples.codec, Notices()
    request = ReadRequest(
        options, "test", shape=codec.layout.shape, version=version, by_network=codec.reads_photos
    )
    if needs_labels and (chunks := list(read_chunks(Path(path), request))):
        labels = np.concatenate([codec.task.targets(chunk, notices) for chunk in chunks])
        if codec.task.has_label(labels).any():
            return replace(examples, test=(stacked(list(map(codec.features, chunks))), labels))
        logger.info("The test part of %s has no labels, so it is not used.", path)
    return examples


def examples_from_arrays(
    X: UserRows,
    y: UserLabels,
    *,
    options: ReadOptions | None = None,
    device: str | None = None,
    version: int | None = None,
    task: str = "classification",
) -> Examples:
    """Take an array, a sparse matrix or a frame. None, NaN, "" and the class -1 are no label."""
    if y is None:
        raise BadInput("Training requires y to be passed, but the target y is None.")
    options = options or ReadOptions()
    shape, shelf = options.input_shape, _shelf(options, version, device)
    chunk = array_chunk(X, y, options=options)
    for name in options.column_types.keys() - set(chunk.names or ()):
        raise BadInput(f"X has no column {name!r}, which `column_type` names.")
    found = find_task([chunk], task, from_file=False)
    return _scale(gather([chunk], found, shape, version, shelf), version, shelf)


def _shelf(options: ReadOptions, version: int | None, device: str | None) -> Shelf | None:
    return None if version == 1 else Shelf(options.pretrained or ("none",), device)


def _scale(data: UnscaledData, version: int | None, shelf: Shelf | None) -> Examples:
    first = data.chunks[0]
    stored = take(first.x, np.arange(0)).dtype
    if stored != np.float32 and first.lines is None and first.columns is None:
        logger.info("Casting the values from %s to float32.", stored)
    codec = Codec(
        data.classes,
        data.columns,
        data.layout,
        fit_featurizer(data.x, data.columns, version),
        first.options.label_column,
        None if first.ids is None else first.options.id_column,
        next((chunk.options.decimal for chunk in data.chunks if chunk.options.decimal), None),
    )
    notices = Notices()
    for chunk in data.chunks:
        codec.featurizer.remark_on(chunk, data.columns, notices)
    examples = Examples(codec.training_features(data.x), data.labels, codec)
    if shelf:
        examples = _with_contents(examples, data.cells, shelf) if data.cells else examples
        shelf.refuse_unused()
    return examples


def _with_contents(examples: Examples, cells: Mapping[str, list[str]], shelf: Shelf) -> Examples:
    kinds, table = (
        examples.codec.table or {},
        take(examples.features, np.arange(len(examples.labels))),
    )
    contents, vectors = zip(
        *(fit_content(name, str(kinds[name]), own, shelf) for name, own in cells.items()),
        strict=True,
    )
    codec = replace(examples.codec, contents=contents)
    features = codec.joined(table, vectors)
    unreadable = np.flatnonzero(np.isnan(features[:, 0])).tolist()
    identity = fingerprint_rows(table), *(each.identity(cells[each.column]) for each in contents)
    features[unreadable] = 0
    return Examples(features, examples.labels, codec, None, identity, tuple(unreadable))
