"""Which labels each network of an ensemble is not shown."""

import numpy as np

from ladder.learners import TrainingData

_MIN_PARTS = 5
_MAX_HELD_OUT = 2000


class Folds:
    """With a count of 0, there is one set of labels, and it holds all."""

    def __init__(self, data: TrainingData, count: int, seed: int) -> None:
        self.count, labeled = count, data.split.labeled
        #: For each labelled row, the fold that holds it out, or -1.
        self.assigned = assign_folds(data.task.strata(data.y[labeled]), count, seed)
        self.label_sets = [labeled[self.assigned != fold] for fold in range(count)] or [labeled]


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
