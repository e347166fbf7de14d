"""Error rates of a trained model."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ladder.automl import Model
from ladder.base import BadInput, StateDict
from ladder.config import ReadOptions
from ladder.data import Rows, subset
from ladder.datasets import Dataset, Split
from ladder.table import Location


class Score(NamedTuple):
    name: str
    value: float
    examples: int
    worded: str
    by_class: StateDict
    noun: str


#: Features and targets, a part at a time.
Parts = Iterable[tuple[Rows, np.ndarray]]


def labeled_answers(model: Model, parts: Parts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the model's answers and the targets of the labelled rows, a part at a time."""
    for features, targets in parts:
        labeled = np.flatnonzero(model.task.has_label(targets))
        answers = model.answers(subset(features, labeled))
        read = ~np.isnan(answers[:, 0])
        yield answers[read], targets[labeled][read]


def score(model: Model, parts: Parts) -> Score | None:
    """The task's headline score, or None if no row has a label."""
    task, scored = (
        model.task,
        [part for part in labeled_answers(model, parts) if len(part[1])],
    )
    if not scored:
        return None
    answers, targets = map(np.concatenate, zip(*scored, strict=True))
    value = task.score(answers, targets)
    return Score(
        task.metric.name,
        value,
        len(targets),
        f"{task.metric.wording.format(value)} of {len(targets):,} rows",
        task.figures(answers, targets),
        task.metric.noun,
    )


def parts_in(model: Model, path: Location, options: ReadOptions) -> Parts:
    """Read a labelled file lazily, as chunks of features and targets for the model."""
    chunks = model.preprocessor.read(path, with_labels=True, options=options)
    return ((chunk.features, chunk.labels) for chunk in chunks if chunk.labels is not None)


def score_file(model: Model, path: Location, options: ReadOptions) -> Score:
    """Return the model's score on a file's labelled rows. Raise `BadInput` if it has none."""
    if (result := score(model, parts_in(model, path, options))) is None:
        raise BadInput(f"No row of {path} has a label, so there is no error to measure.")
    return result


def rows_of(dataset: Dataset, split: Split, part: str) -> Parts:
    """Return the features and targets of a run's `train`, `valid` or `test` rows."""
    if part == "test":
        return [dataset.test] if dataset.test else []
    rows = split.valid if part == "valid" else np.union1d(split.train, split.labeled)
    return [(subset(dataset.features, rows), dataset.labels[rows])]
