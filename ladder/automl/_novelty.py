"""Detects rows that are unlike the training rows, without storing any training row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jax.tree_util import Partial

from ladder.base import Leaf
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
        usual, far = np.quantile(_errors(mean, axes, shares, others), [0.5, 0.95])
        return replace(plain, limit=float(far + max(2 * (far - usual), usual / 2)))

    @property
    def measure(self) -> Partial:
        """A function of rows and their activations, which gives how far each is moved."""
        return Partial(_errors_of_rows, self.mean, self.axes, self.shares)

    def unusual(self, x: np.ndarray, measures: np.ndarray) -> np.ndarray:
        """Return which rows are unusual, given what `measure` gave for them."""
        return measures > self.limit


def _errors_of_rows(mean: Leaf, axes: Leaf, shares: Leaf, x: Leaf, learnt: Leaf) -> Leaf:
    return _errors(mean, axes, shares, _points(x, learnt))


def _errors(mean: Leaf, axes: Leaf, shares: Leaf, points: Leaf) -> Leaf:
    centred = points - mean
    return ((centred**2).sum(axis=1) - (centred @ axes) ** 2 @ shares).clip(0) ** 0.5


def _points(x: Leaf, learnt: Leaf) -> Leaf:
    numpy = learnt.__array_namespace__()
    return numpy.concat([x.reshape(len(x), -1), _ACTIVATIONS_WEIGHT * learnt], axis=1)
