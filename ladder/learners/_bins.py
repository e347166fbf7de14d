"""Piecewise-linear inputs, by which a small network can follow a sharp threshold.

Batch normalisation moves a unit's threshold a little with each batch, so a network on the plain
features blurs every edge. An input that rises steeply at the edge keeps it in place (after
Gorishniy et al. 2022).
"""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from ladder.base import Leaf

#: In standard deviations: an input rises from -1 to 1 within twice this.
HALF_WIDTH = 1 / 32
_MOST_ROWS, _MOST_OUTPUTS, _MOST_VALUES = 20_000, 20, 2_000_000
#: An edge must explain this share of the answers' variance by a jump there.
_LEAST_JUMP = 0.01


class Bins(NamedTuple):
    """Extra inputs for a network, each of which rises steeply at a threshold of one feature."""

    features: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def learned(cls, x: np.ndarray, answers: np.ndarray, count: int) -> Self | None:
        """Return the splits of a small tree fitted to a teacher's answers, if it makes any."""
        from sklearn.tree import DecisionTreeRegressor

        rows = slice(None, None, 1 + max(len(x) // _MOST_ROWS, x.size // _MOST_VALUES))
        x, answers = x[rows], answers[rows][:, np.argsort(-answers.var(axis=0))[:_MOST_OUTPUTS]]
        least = _LEAST_JUMP * answers.var(axis=0).mean()
        options = {"max_leaf_nodes": count + 1, "min_impurity_decrease": least, "random_state": 0}
        nodes = DecisionTreeRegressor(**options).fit(x, answers).tree_
        # On a grid, no threshold is a row's cell, and another machine finds the same ones.
        steps = np.floor(nodes.threshold / HALF_WIDTH * 2) + 0.5
        splits = np.unique(np.c_[nodes.feature, steps][nodes.feature >= 0], axis=0)
        if not len(splits):
            return None
        # Fewer splits are repeated, so that the network's shape does not depend on rounding.
        splits = np.resize(splits, (count, 2))
        return cls(splits[:, 0].astype(np.int32), (splits[:, 1] * HALF_WIDTH / 2).astype("f"))

    def added_to(self, x: Leaf) -> Leaf:
        """Return rows of features, followed by the added inputs."""
        rises = ((x[:, self.features] - self.thresholds) / HALF_WIDTH).clip(-1, 1)
        return x.__array_namespace__().concat([x, rises], axis=1)
