"""How many rows of a table have each class or tag, with 95% intervals."""

import math

import numpy as np

from ladder.automl import CalibrationCurves, HeldOut, histogram
from ladder.tasks import Task

#: For each class or tag: the estimate, and the lower and the upper end of its interval.
Counts = dict[str, list[int]]


class ClassCounter:
    """Adds up a model's answers for unlabelled rows, a block at a time."""

    def __init__(self, task: Task) -> None:
        self._task, self._uncovered_rows = task, 0
        self._histograms = [histogram(np.zeros(0)) for _ in task.names]
        self._uncovered_sums = np.zeros(len(task.names))

    def add(self, answers: np.ndarray, is_covered: np.ndarray) -> None:
        """Take in more rows. Held-out labels say nothing of those that are not covered."""
        if not self._task.names:
            return
        is_covered = is_covered & ~np.isnan(answers[:, 0])
        for place, probabilities in enumerate(answers[is_covered].T):
            self._histograms[place] += histogram(probabilities)
        self._uncovered_sums += np.nansum(answers[~is_covered], axis=0)
        self._uncovered_rows += int((~is_covered).sum())

    def counts(self, given: np.ndarray, held: HeldOut | None) -> Counts:
        """Return the counts in the whole table, whose labelled rows have the targets `given`."""
        task, counts = self._task, np.zeros((len(self._task.names), 3))
        if not task.names:
            return {}
        if held is not None and (counted := held.weights > 0).any():
            answers, weights = held.answers[counted], held.weights[counted]
            for place, has in enumerate(task.as_matrix(held.labels[counted]).T > 0):
                curves = CalibrationCurves.of_class(answers[:, place], has, weights)
                counts[place] = curves.count(self._histograms[place])
        if task.classes and counts[:, 0].any():  # Each row has one class, so the counts add up.
            counts[:, 0] *= self._histograms[0].sum() / counts[:, 0].sum()
            counts[:, 1:] = np.c_[counts.min(axis=1), counts.max(axis=1)]
        counts[:, 0] += self._uncovered_sums
        counts[:, 2] += self._uncovered_rows
        counts += task.as_matrix(given).sum(axis=0)[:, None]
        return {
            str(name): [round(estimate), math.floor(low), math.ceil(high)]
            for name, (estimate, low, high) in zip(task.names, counts.tolist(), strict=True)
        }
