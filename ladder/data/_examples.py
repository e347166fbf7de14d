"""The user's own data, from a file or from arrays, made ready for a model."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder._errors import BadInput
from ladder._messages import logger
from ladder.data._codec import Chunk, Codec
from ladder.data._datasets import Rows, take
from ladder.data._encoding._classes import ClassFinder
from ladder.data._encoding._gathering import Gathered, gather, gather_files
from ladder.data._encoding._scaling import Kind, fit_scaling
from ladder.data._predictions import write_predictions
from ladder.data._read_options import ReadOptions
from ladder.data._readers import read_pieces
from ladder.data._readers._arrays import array_piece
from ladder.data._readers._piece import Once, Order

__all__ = [
    "Chunk",
    "Codec",
    "Examples",
    "ReadOptions",
    "examples_from_arrays",
    "read_examples",
    "write_predictions",
]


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
    def kind(self) -> Kind:
        return self.codec.kind


def read_examples(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    unlabeled_path: str | os.PathLike[str] | None = None,
) -> Examples:
    """Read a file or a folder of images, and optionally a second one of unlabelled rows."""
    examples = _scale(gather_files(path, options, unlabeled_path))
    codec = examples.codec
    for piece in read_pieces(Path(path), Order(options, "test", shape=codec.layout.shape)):
        labels = codec.labeling.numbers(piece, Once())
        if (labels >= 0).any():
            return replace(examples, test=(codec.features(piece), labels))
        logger.info("The test part of %s has no labels, so it is not used.", path)
    return examples


def examples_from_arrays(X: Any, y: Any, *, input_shape: tuple[int, ...] | None = None) -> Examples:
    """Take an array, a sparse matrix or a frame. A label of -1, None, NaN or "" is no label."""
    if y is None:
        raise BadInput("Training requires y to be passed, but the target y is None.")
    shape = ReadOptions(input_shape=input_shape).input_shape
    piece, finder = array_piece(X, y), ClassFinder(from_file=False)
    finder.add(piece)
    return _scale(gather([piece], finder.classes(), shape))


def _scale(data: Gathered) -> Examples:
    first = data.pieces[0]
    stored = take(first.x, np.arange(0)).dtype
    if stored != np.float32 and first.lines is None:
        logger.info("Casting the values from %s to float32.", stored)
    codec = Codec(
        data.classes,
        data.columns,
        data.layout,
        fit_scaling(data.x, data.columns),
        first.options.label_column,
        None if first.ids is None else first.options.id_column,
        next((piece.options.decimal for piece in data.pieces if piece.options.decimal), None),
    )
    return Examples(codec.scaled(data.x), data.labels, codec)
