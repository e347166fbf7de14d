"""What the labels so far say: which rows to label next, the estimate, and the doubtful labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ladder.automl import (
    CrossValidation,
    choose_settings,
    cross_validate,
    random_order,
    training_data,
)
from ladder.base import Settings, StateDict
from ladder.config import Config
from ladder.data import take
from ladder.features import Dataset
from ladder.labelling import (
    covering,
    for_each_name,
    least_confidence,
    points_of,
    unsure_and_unlike,
)
from ladder.learners import one_thread
from ladder.tasks import Categorical, Regression, Task

#: The learners see so many unlabelled rows, and pick among them, however large the table is.
_CANDIDATES = 3000
_PICKS, _FIRST_PICKS, _DOUBTS, _FEWEST_HELD_OUT = 8, 32, 30, 5
TARGET_ERRORS = (0.01, 0.02, 0.05, 0.1, 0.2)


class Labels(NamedTuple):
    """`added` are those of the `rows` that the page has labelled."""

    task: Task
    rows: np.ndarray
    targets: np.ndarray
    added: tuple[int, ...]


@dataclass(frozen=True)
class Verdict:
    """`fillable` is the share of the other rows that each of the `TARGET_ERRORS` allows."""

    point: StateDict | None
    fillable: list[StateDict]
    doubts: list[tuple[int, str]]


class Learning:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self._dataset, self._settings = dataset, settings
        # From the far end of the shuffle, so as not to use up the rows that are drawn at random.
        rows = random_order(dataset.own_rows)[::-1]
        rows = rows[~np.isin(rows, dataset.unreadable)]
        rows = rows[np.sort(np.unique(dataset.keys[rows], return_index=True)[1])]
        self._rows = rows[:_CANDIDATES]
        self._x = take(dataset.features, self._rows)
        with one_thread():
            flat = self._x.reshape(len(self._x), -1).astype(float)
            self._points = points_of(flat, whiten=dataset.preprocessor.is_table)

    def first_picks(self, taken: Sequence[int], names: Sequence[str]) -> list[int]:
        """Typical rows of what has no label yet, which need no model."""
        labeled = np.isin(self._rows, taken)
        if not (count := min(_FIRST_PICKS, int((~labeled).sum()))):
            return []
        with one_thread():
            preprocessor, points = self._dataset.preprocessor, self._points
            named = for_each_name(preprocessor, self._x, points, labeled, len(names), names)
            return self._rows[[*named, *covering(points, labeled, count)]].tolist()

    def picks(self, labels: Labels, taken: Sequence[int]) -> dict[int, str]:
        """The rows most worth a label, best first, each with the learners' guess."""
        free = np.flatnonzero(~np.isin(self._rows, taken))
        if not len(free):
            return {}
        task, answers = self._answers(self._fitted(labels, folds=0), free)
        doubts = task.uncertainties(answers)
        if isinstance(task, Regression):  # Without folds there is no interval, so go far.
            known = self._points[np.isin(self._rows, labels.rows)][-500:]
            gaps = (np.linalg.norm(self._points[free] - point, axis=1) for point in known)
            doubts = np.min([*gaps, np.full(len(free), 1e9)], axis=0)
        with one_thread():
            best = unsure_and_unlike(self._points[free], doubts, min(_PICKS, len(free)))
        return dict(
            zip(self._rows[free[best]].tolist(), _guesses(task, answers[best]), strict=True)
        )

    def verdict(self, labels: Labels) -> Verdict:
        fitted = self._fitted(labels, folds=5)
        estimate, held, task = fitted.estimate, fitted.held_out, fitted.data.task
        judged = np.flatnonzero(~np.isnan(held.answers[:, 0]))
        answers, targets = held.answers[judged], held.labels[judged]
        worst = np.argsort(-task.misfits(answers, targets), kind="stable")
        if isinstance(task, Categorical):
            worst = worst[task.are_wrong(answers, targets)[worst]]
        rows = fitted.data.split.labeled[judged[worst[:_DOUBTS]]].tolist()
        doubts = list(zip(rows, _guesses(task, answers[worst[:_DOUBTS]]), strict=True))
        if not estimate or not estimate.interval or estimate.held_out_labels < _FEWEST_HELD_OUT:
            return Verdict(None, [], doubts)
        point = {"labels": len(labels.rows), "metric": estimate.metric, "value": estimate.error}
        point |= dict(zip(("low", "high"), estimate.interval, strict=True))
        return Verdict(point, self._fillable(fitted, labels), doubts)

    def alike(self, row: int, taken: Sequence[int], count: int) -> list[int]:
        own = take(self._dataset.features, np.array([row]))
        gaps = np.square(self._x - own).reshape(len(self._x), -1).sum(axis=1)
        rows = self._rows[np.argsort(gaps, kind="stable")]
        return rows[~np.isin(rows, [row, *taken])][:count].tolist()

    def _fitted(self, labels: Labels, folds: int) -> CrossValidation:
        dataset, task = self._dataset, labels.task
        shape = len(dataset.labels), *labels.targets.shape[1:]
        every = np.full(shape, np.nan if isinstance(task, Regression) else -1, labels.targets.dtype)
        every[labels.rows] = labels.targets
        preprocessor = replace(dataset.preprocessor, task=task)
        dataset = replace(
            dataset, labels=every, preprocessor=preprocessor, added=labels.added, identity="page"
        )
        pool = min(_CANDIDATES, len(every) - len(dataset.unreadable))
        given = {"effort": "quick", "folds": folds, "unlabeled_samples": pool, **self._settings}
        config = Config.of(choose_settings(given, dataset) | given)
        return cross_validate(dataset, training_data(dataset, config)[0], config)

    def _answers(self, fitted: CrossValidation, places: np.ndarray) -> tuple[Task, np.ndarray]:
        task, answers = fitted.data.task, fitted.blend.predict(self._x[places])
        return task, answers if isinstance(task, Categorical) else task.answers(answers)

    def _fillable(self, fitted: CrossValidation, labels: Labels) -> list[StateDict]:
        free, held = np.flatnonzero(~np.isin(self._rows, labels.rows)), fitted.held_out
        if not isinstance(task := fitted.data.task, Categorical) or not len(free):
            return []
        sure, counts = task.confidences(self._answers(fitted, free)[1]), held.weights > 0
        answers, weights = held.answers[counts], held.weights[counts]
        evidence = task.confidences(answers), task.are_wrong(answers, held.labels[counts]), weights
        return [
            {
                "error": error,
                "share": float(np.mean(sure >= least_confidence(sure, *evidence, error))),
            }
            for error in TARGET_ERRORS
        ]


def _guesses(task: Task, answers: np.ndarray) -> list[str]:
    cells = (row[0] for row in task.output_rows(answers))
    return [f"{float(f'{cell:.4g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells]
