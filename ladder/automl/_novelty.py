"""Telling the rows that are unlike anything in training, without keeping any."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.learners import principal_axes

MOST_ROWS, MOST_FEATURES = 2000, 4000
#: Each axis sums up at least ten rows, so that together they span none.
_AXES, _ROWS_AN_AXIS = 32, 10
#: The activations are many, and would drown the features.
_ACTIVATIONS_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Novelty:
    """A linear denoiser of a row's features and the network's activations, side by side.

    It keeps the `shares` of a row along some `axes`. A row is unusual if that moves it too far.
    """

    mean: np.ndarray
    axes: np.ndarray
    shares: np.ndarray
    limit: float = np.inf

    @classmethod
    def of(cls, x: np.ndarray, learnt: np.ndarray) -> Self:
        points = _points(x, learnt).astype(float)
        # The rows that set the limit have no say in the axes, as new rows have none.
        fitted, others = points[len(points) // 4 :], points[: max(1, len(points) // 4)]
        centred = fitted - (mean := fitted.mean(axis=0))
        axes = principal_axes(centred, _AXES)[:, : len(fitted) // _ROWS_AN_AXIS]
        variances = np.square(centred @ axes).mean(axis=0)
        total = np.square(centred).sum(axis=1).mean()
        noise = max(total - variances.sum(), 0.01 * total) / _AXES + 1e-12
        shares = variances / (variances + noise)
        plain = cls(mean.astype(np.float32), axes.astype(np.float32), shares.astype(np.float32))
        usual, far = np.quantile(plain._errors(others), [0.5, 0.95])
        return replace(plain, limit=float(far + max(2 * (far - usual), usual / 2)))

    def unusual(self, x: np.ndarray, learnt: np.ndarray) -> np.ndarray:
        return self._errors(_points(x, learnt)) > self.limit

    def _errors(self, points: np.ndarray) -> np.ndarray:
        centred = points - self.mean
        kept = np.square(centred @ self.axes) @ self.shares
        return np.sqrt(np.maximum(np.einsum("ij,ij->i", centred, centred) - kept, 0))


def _points(x: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    return np.hstack([x.reshape(len(x), -1), _ACTIVATIONS_WEIGHT * learnt])
