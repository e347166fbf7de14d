"""The user's own data, from a file or from arrays, made ready for a model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows, logger
from ladder.config import ReadOptions
from ladder.data import Rows, take
from ladder.features._codec import Codec
from ladder.features._gathering import UnscaledData, gather, gather_files
from ladder.features._registry import fit_featurizer
from ladder.io import Notices, ReadRequest, array_chunk, read_chunks
from ladder.tasks import ClassFinder, Regression


@dataclass(frozen=True)
class Examples:
    """Training data.

    Attributes:
        features: Scaled float32, channels first. An array if that fits in memory with ease, and
            otherwise lazy rows for `take`.
        labels: Class numbers as int32, with -1 for a row without a label.
        test: The features and labels of the file's test part, if it has one with labels.
    """

    features: Rows
    labels: np.ndarray
    codec: Codec
    test: tuple[Rows, np.ndarray] | None = None

    @property
    def kind(self) -> str:
        return self.codec.kind


def read_examples(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    unlabeled_path: str | os.PathLike[str] | None = None,
    version: int | None = None,
) -> Examples:
    """Read a file or a folder of images, and optionally a second one of unlabelled rows.

    `version` is that of the features; by default the newest.
    """
    examples = _scale(gather_files(path, options, unlabeled_path, version), version)
    codec = examples.codec
    for chunk in read_chunks(
        Path(path), ReadRequest(options, "test", shape=codec.layout.shape, version=version)
    ):
        labels = codec.task.targets(chunk, Notices())
        if codec.task.has_label(labels).any():
            return replace(examples, test=(codec.features(chunk), labels))
        logger.info("The test part of %s has no labels, so it is not used.", path)
    return examples


def examples_from_arrays(
    X: UserRows,
    y: UserLabels,
    *,
    input_shape: tuple[int, ...] | None = None,
    column_type: tuple[str, ...] = (),
    version: int | None = None,
    continuous: bool = False,
) -> Examples:
    """Take an array, a sparse matrix or a frame. None, NaN, "" and the class -1 are no label."""
    if y is None:
        raise BadInput("Training requires y to be passed, but the target y is None.")
    options = ReadOptions(input_shape=input_shape, column_type=column_type)
    shape = options.input_shape
    chunk, finder = array_chunk(X, y, options=options), ClassFinder(from_file=False)
    for name in options.column_types.keys() - set(chunk.names or ()):
        raise BadInput(f"X has no column {name!r}, which `column_type` names.")
    if continuous:
        return _scale(gather([chunk], Regression.of(chunk), shape, version), version)
    finder.add(chunk)
    return _scale(gather([chunk], finder.classes(), shape, version), version)


def _scale(data: UnscaledData, version: int | None) -> Examples:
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
    return Examples(codec.training_features(data.x), data.labels, codec)
