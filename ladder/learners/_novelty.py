"""Telling the rows that are unlike anything in training."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.learners._direct import flat
from ladder.learners._learner import TrainingData
from ladder.learners._neighbours import nearest

_MOST_ROWS, _MOST_VALUES, _MOST_FEATURES = 2000, 400_000, 4000
#: Not the nearest, which for a training row is the row itself.
_RANK = 3


@dataclass(frozen=True, eq=False)
class Novelty:
    """A row is unusual if its third nearest of some training `rows` is beyond `limit`."""

    rows: np.ndarray
    limit: float

    @classmethod
    def of(cls, data: TrainingData) -> Self | None:
        if (width := math.prod(data.x.shape[1:])) > _MOST_FEATURES:
            return None
        order = np.random.RandomState(0).permutation(data.split.train)
        rows = flat(data.x, order[: min(_MOST_ROWS, _MOST_VALUES // width)])
        rows = rows.clip(-1e4, 1e4).astype(np.float16)
        usual, far = np.quantile(_distances(rows[:500], rows, _RANK + 1), [0.5, 0.98])
        # Among copies of a few rows all distances are 0, and a step of one category is not far.
        return cls(rows, float(max(far + (far - usual), 1.2 * usual, 1.5)))

    def unusual(self, x: np.ndarray) -> np.ndarray:
        return _distances(x.reshape(len(x), -1), self.rows, _RANK) > self.limit


def _distances(x: np.ndarray, rows: np.ndarray, rank: int) -> np.ndarray:
    return np.sqrt(nearest(x.astype(np.float32), rows.astype(np.float32), rank)[1].max(axis=1))
