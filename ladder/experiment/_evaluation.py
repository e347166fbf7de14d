"""Error rates of a trained model."""

from collections.abc import Iterable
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


def score(model: Model, parts: Iterable[tuple[Rows, np.ndarray]]) -> Score | None:
    """The error over every row that has a label, or None if none has."""
    wrong = total = 0
    for features, labels in parts:
        labeled = np.flatnonzero(labels >= 0)
        predicted = model.probabilities(_subset(features, labeled)).argmax(1)
        wrong, total = wrong + int((predicted != labels[labeled]).sum()), total + len(labeled)
    return Score(100 * wrong / total, total) if total else None


def score_file(model: Model, path: str, options: ReadOptions) -> Score:
    chunks = model.codec.read(Path(path), with_labels=True, options=options)
    result = score(model, ((c.features, c.labels) for c in chunks if c.labels is not None))
    if result is None:
        raise BadInput(f"No row of {path} has a label, so there is no error to measure.")
    return result


def score_part(model: Model, source: Source, split: Split, part: str) -> Score | None:
    """The error on the `train`, `valid` or `test` rows of the data that the run was trained on."""
    examples = source.examples
    if part == "test":
        return score(model, [examples.test] if examples.test else [])
    rows = split.valid if part == "valid" else np.union1d(split.train, split.labeled)
    return score(model, [(_subset(examples.features, rows), examples.labels[rows])])


def _subset(features: Rows, rows: np.ndarray) -> Rows:
    return ComputedRows((len(rows), *features.shape[1:]), lambda some: take(features, rows[some]))
