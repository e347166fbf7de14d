"""Error rates of a trained model."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ladder._errors import BadInput
from ladder.data._datasets import Rows, take
from ladder.data._examples import ReadOptions
from ladder.data._rows import ComputedRows
from ladder.data._splits import Split
from ladder.experiment._data import Source
from ladder.experiment._model import Model


class Score(NamedTuple):
    error_percent: float
    examples: int


Parts = Iterable[tuple[Rows, np.ndarray]]


def predictions(model: Model, parts: Parts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The predicted and the true class of every row that has a label."""
    for features, labels in parts:
        labeled = np.flatnonzero(labels >= 0)
        yield model.probabilities(_subset(features, labeled)).argmax(1), labels[labeled]


def score(model: Model, parts: Parts) -> Score | None:
    """The error, or None if no row has a label."""
    wrong = total = 0
    for predicted, labels in predictions(model, parts):
        wrong, total = wrong + int((predicted != labels).sum()), total + len(labels)
    return Score(100 * wrong / total, total) if total else None


def score_file(model: Model, path: str, options: ReadOptions) -> Score:
    chunks = model.codec.read(Path(path), with_labels=True, options=options)
    result = score(model, ((c.features, c.labels) for c in chunks if c.labels is not None))
    if result is None:
        raise BadInput(f"No row of {path} has a label, so there is no error to measure.")
    return result


def rows_of(source: Source, split: Split, part: str) -> Parts:
    """The `train`, `valid` or `test` rows of the data that a run was trained on."""
    examples = source.examples
    if part == "test":
        return [examples.test] if examples.test else []
    rows = split.valid if part == "valid" else np.union1d(split.train, split.labeled)
    return [(_subset(examples.features, rows), examples.labels[rows])]


def _subset(features: Rows, rows: np.ndarray) -> Rows:
    return ComputedRows((len(rows), *features.shape[1:]), lambda some: take(features, rows[some]))
