"""What the labels so far say: which rows to label next, the estimate, and the doubtful labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ladder.active import Picker, by_doubt
from ladder.automl import CrossValidation, choose_settings, cross_validate, training_data
from ladder.base import Settings, StateDict
from ladder.config import Config
from ladder.datasets import Dataset
from ladder.page._reasons import telling_columns
from ladder.tasks import Task

#: The learners see so many unlabelled rows, and pick among them, however large the table is.
_CANDIDATES = 3000
_PICKS, _FIRST_PICKS, _FEWEST_HELD_OUT = 8, 32, 5


class Targets(NamedTuple):
    """The labelled rows of the table with their targets, and how any of them were picked."""

    task: Task
    rows: np.ndarray
    targets: np.ndarray
    picked: Mapping[int, str]


@dataclass(frozen=True)
class Verdict:
    """What held-out labels have shown.

    Attributes:
        point: The estimate with its interval, if there is one.
        doubts: The rows whose labels look wrong, the worst first, each with the learners' guess.
        checked: How many labels were held out, and so could be doubted.
        labels: Those that it is about, by row.
    """

    point: StateDict | None = None
    doubts: Sequence[tuple[int, str]] = ()
    checked: int = 0
    labels: Mapping[int, str] = field(default_factory=dict)


class Learning:
    """Fits quick learners to the labels so far. Rows are numbered as they are in the table.

    Args:
        order: That in which rows are drawn at random.

    Attributes:
        reasons: For each row that has had a guess, the columns on which the last one rested.
    """

    def __init__(self, dataset: Dataset, order: np.ndarray, settings: Settings) -> None:
        self._sorted, self._settings = dataset.in_key_order(), settings
        self.unreadable = dataset.unreadable
        self._places = np.argsort(self._sorted.positions)
        # From the far end of the order, so as not to use up the rows that are drawn at random.
        rows = order[::-1][~np.isin(order[::-1], dataset.unreadable)]
        rows = rows[np.sort(np.unique(dataset.keys[rows], return_index=True)[1])]
        self.picker = Picker(dataset, rows[:_CANDIDATES])
        self.reasons: dict[int, list[str]] = {}

    def first_picks(self, taken: Sequence[int], names: Sequence[str]) -> list[int]:
        """Return typical rows of what has no label yet, which need no model."""
        return self.picker.typical(taken, _FIRST_PICKS, names).tolist()

    def picks(self, labels: Targets, taken: Sequence[int]) -> dict[int, str]:
        """Return the rows most worth a label, best first, each with the learners' guess."""
        if not len(self.picker.free(taken)):
            return {}
        fitted = self._fitted(labels, folds=0)
        task = fitted.data.task
        rows, answers = self.picker.unsure(taken, _PICKS, task, partial(_answers, fitted))
        x, others = (self.picker.features(part) for part in (rows, self.picker.rows[:10]))
        reasons = telling_columns(self._sorted, task, x, others, partial(_answers, fitted))
        self.reasons.update(zip(rows.tolist(), reasons, strict=True))
        return dict(zip(rows.tolist(), _guesses(task, answers), strict=True))

    def verdict(self, labels: Targets) -> Verdict:
        """Return the estimate and the doubtful labels."""
        fitted = self._fitted(labels, folds=5)
        estimate, held, task = fitted.estimate, fitted.held_out, fitted.data.task
        order = by_doubt(task, held.answers, held.labels)
        is_checked = ~np.isnan(held.answers[:, 0])
        worst = order[(task.are_wrong(held.answers, held.labels) & is_checked)[order]]
        rows = self._sorted.positions[fitted.data.split.labeled[worst]].tolist()
        doubts = list(zip(rows, _guesses(task, held.answers[worst]), strict=True))
        if not estimate or not estimate.interval or estimate.held_out_labels < _FEWEST_HELD_OUT:
            return Verdict(None, doubts, int(is_checked.sum()))
        point = {"labels": len(labels.rows), "metric": estimate.metric, "value": estimate.error}
        point |= dict(zip(("low", "high"), estimate.interval, strict=True))
        return Verdict(point, doubts, int(is_checked.sum()))

    def _fitted(self, labels: Targets, folds: int) -> CrossValidation:
        dataset, task = self._sorted, labels.task
        targets = task.no_targets(len(dataset.labels))
        targets[self._places[labels.rows]] = labels.targets
        picked = (
            np.full(len(targets), "", object) if dataset.picked is None else dataset.picked.copy()
        )
        picked[self._places[list(labels.picked)]] = list(labels.picked.values())
        preprocessor = dataset.preprocessor.with_task(task)
        dataset = replace(
            dataset, labels=targets, preprocessor=preprocessor, picked=picked, identity="page"
        )
        pool = min(_CANDIDATES, len(targets) - len(dataset.unreadable))
        given = {"effort": "quick", "folds": folds, "unlabeled_samples": pool, **self._settings}
        config = Config.of(choose_settings(given, dataset) | given)
        return cross_validate(dataset, training_data(dataset, config)[0], config)


def _answers(fitted: CrossValidation, x: np.ndarray) -> np.ndarray:
    return fitted.data.task.from_outputs(fitted.blend.predict(x))


def _guesses(task: Task, answers: np.ndarray) -> list[str]:
    cells = task.predictions(answers).to_list()
    return [f"{float(f'{cell:.4g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells]
