"""Which labels each fit of a learner is not shown."""

from collections.abc import Sequence

import numpy as np

from ladder.data import subset
from ladder.ensemble._blend import Member
from ladder.learners import Inference, Predictor, TrainingData

_MIN_PARTS = 5
_MAX_HELD_OUT = 2000


class Folds:
    """With a count of 0, there is one set of labels, and it holds all."""

    def __init__(self, data: TrainingData, count: int, seed: int) -> None:
        self.count, labeled = count, data.split.labeled
        #: For each labelled row, the fold that holds it out, or -1.
        self.assigned = assign_folds(data.task.strata(data.y[labeled]), count, seed)
        self.label_sets = [labeled[self.assigned != fold] for fold in range(count)] or [labeled]
        self.held_rows, held = labeled[self.assigned >= 0], self.assigned[self.assigned >= 0]
        #: For each fold that holds any out, which of `held_rows` those are.
        self.held_masks = [held == fold for fold in np.unique(held)]
        self._data = data

    def answers(
        self,
        predictors: Sequence[Predictor],
        inference: Inference,
        span: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """For each held-out row, the answer of the predictor that has not seen its label."""
        found = np.zeros((len(self.held_rows), self._data.task.num_outputs))
        for predictor, own in zip(predictors, self.held_masks, strict=False):
            x = Member(predictor, span=span).view(subset(self._data.x, self.held_rows[own]))
            found[own] = predictor.predict(x, inference)
        return found


def assign_folds(labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """For each labelled row, the network that never sees its label, or -1 if all do.

    Classes are dealt out evenly. A network loses at most a fifth of the labels, and never the only
    one of a class.
    """
    order = np.random.RandomState(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.bincount(labels)[labels[order]] > 1]
    parts = max(folds, _MIN_PARTS, len(labels) // _MAX_HELD_OUT)
    assigned = np.full(len(labels), -1)
    assigned[order] = np.arange(len(order)) % parts
    return np.where(assigned < folds, assigned, -1)
