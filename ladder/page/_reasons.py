"""The columns on which the learners' guess for a row rests. The page has no network to ask."""

from collections.abc import Callable

import numpy as np

from ladder.datasets import Dataset
from ladder.tasks import Task

_MOST_COLUMNS, _NAMED, _STAND_INS = 100, 2, 4
#: A column is named if other rows' cells move so much of the answer, in the units of `distances`.
_LEAST_EFFECT = 0.02


def telling_columns(
    dataset: Dataset,
    task: Task,
    x: np.ndarray,
    others: np.ndarray,
    answer: Callable[[np.ndarray], np.ndarray],
) -> list[list[str]]:
    """Return for each row the columns that most change its answer when they take others' cells.

    Args:
        x: The rows' features, and `others` those of some rows that were drawn at random.
    """
    preprocessor = dataset.preprocessor
    columns = preprocessor.features_by_column() if preprocessor.is_table else {}
    if not len(x) or not 1 < len(columns) <= _MOST_COLUMNS:
        return [[] for _ in x]
    stand_ins = others[:_STAND_INS]
    changed = np.tile(x, (len(columns), len(stand_ins), 1, 1))
    for place, features in enumerate(columns.values()):
        changed[place][..., features] = stand_ins[:, None, features]
    after = answer(changed.reshape(-1, x.shape[1]))
    before = np.tile(answer(x), (len(columns) * len(stand_ins), 1))
    effects = task.distances(before, after, dataset.labels).reshape(changed.shape[:3]).mean(axis=1)
    names = list(columns)
    return [
        [names[place] for place in np.argsort(-row)[:_NAMED] if row[place] >= _LEAST_EFFECT]
        for row in effects.T
    ]
