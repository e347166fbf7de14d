"""Forests and boosted trees. scikit-learn grows them, and they are kept as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ladder.base import SparseMatrix
from ladder.learners._direct import ArrayPredictor, DirectLearner

_TREES = 150
#: With more labels, leaves hold several rows, which bounds the size of the model.
_LEAVES = 1000
#: The votes that all classes get between them, so that none is ruled out.
_SPARE_VOTES = 0.1
_MOST_FEATURES_TRIED = 60


@dataclass(frozen=True, eq=False)
class TreesPredictor(ArrayPredictor):
    """`offset`, plus the values of the leaf that a row reaches in each tree.

    Attributes:
        roots: Each tree's first node, among those of all the trees.
        children: For each node, where a row goes if its `feature` is at most its `threshold`, and
            where otherwise. A leaf leads to itself.
        values: With `outputs` and `starts`, the leaves' values as a CSR matrix of nodes by outputs.
    """

    kind = "trees"
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    values: np.ndarray
    outputs: np.ndarray
    starts: np.ndarray
    offset: np.ndarray

    def answers(self, x: np.ndarray) -> np.ndarray:
        from scipy.sparse import csr_array

        nodes, rows = np.tile(self.roots, len(x)), np.repeat(np.arange(len(x)), len(self.roots))
        moving = np.arange(len(nodes))
        while len(moving):
            here = nodes[moving]
            right = x[rows[moving], self.feature[here]] > self.threshold[here]
            nodes[moving] = following = self.children[here, right.view(np.int8)]
            moving = moving[following != here]
        starts = np.arange(len(x) + 1) * len(self.roots)
        reached = csr_array((np.ones(len(nodes)), nodes, starts), (len(x), len(self.feature)))
        return self.offset + (reached @ self.leaves).toarray()

    @cached_property
    def leaves(self) -> SparseMatrix:
        from scipy.sparse import csr_array

        shape = len(self.feature), len(self.offset)
        return csr_array((self.values.astype(float), self.outputs, self.starts), shape)


class ForestLearner(DirectLearner):
    """Extremely randomised trees (Geurts et al. 2006)."""

    name, most_labels = "forest", 10_000

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> TreesPredictor:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        width, count = targets.shape[1], round(_TREES * self.sample.diligence)
        if width > 1:
            kind, y, share, spare = ExtraTreeClassifier, targets.argmax(axis=1), 0.4, _SPARE_VOTES
        else:
            kind, y, share, spare = ExtraTreeRegressor, targets[:, 0], 1.0, 0.0
        tree = kind(
            max_features=_features_tried(x, share),
            min_samples_leaf=1 + len(x) // _LEAVES,
            random_state=np.random.RandomState(self.sample.seed),
        )
        x = np.asfortranarray(x, np.float32)
        with config_context(skip_parameter_validation=True):
            grown = (tree.fit(x, y, check_input=False).tree_ for _ in range(count))
            outputs = np.unique(y) if width > 1 else np.zeros(1, int)
            return _joined(grown, (1 - spare) / count, outputs, np.full(width, spare / width))


class BoostingLearner(DirectLearner):
    """Stochastic gradient boosting (Friedman 2002)."""

    name, most_labels, tasks = "boosting", 5000, ("regression",)

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> TreesPredictor:
        from sklearn.tree import DecisionTreeRegressor

        rng, rate = np.random.RandomState(self.sample.seed), 0.05
        tree = DecisionTreeRegressor(
            max_depth=3 + len(x) // 1000,
            min_samples_leaf=2,
            max_features=_features_tried(x, 0.5),
            random_state=rng,
        )
        x, rest, grown = x.astype(np.float32), targets[:, 0] - targets.mean(), []
        for _ in range(round(8 / rate)):
            rows = rng.permutation(len(x))[: 1 + int(0.6 * len(x))]
            grown.append(tree.fit(x[rows], rest[rows], check_input=False).tree_)
            rest -= rate * tree.predict(x, check_input=False)
        return _joined(grown, rate, np.zeros(1, int), targets.mean(axis=0))


def _features_tried(x: np.ndarray, share: float) -> int:
    return int(np.clip(share * x.shape[1], 1, max(_MOST_FEATURES_TRIED, x.shape[1] ** 0.5)))


def _joined(
    trees: Iterable[Any], factor: float, outputs: np.ndarray, offset: np.ndarray
) -> TreesPredictor:
    """`outputs` are those that the trees have values for."""
    parts, first = [], 0
    for tree in trees:
        is_leaf = tree.children_left[:, None] < 0
        own = np.arange(tree.node_count)[:, None]
        children = np.where(is_leaf, own, np.c_[tree.children_left, tree.children_right])
        values = tree.value[:, 0] * is_leaf
        splits = [first], tree.feature.clip(0), tree.threshold.copy(), children + first
        leaves = values[values != 0], outputs[values.nonzero()[1]], (values != 0).sum(axis=1)
        parts.append((*splits, *leaves))
        first += tree.node_count
    roots, feature, threshold, children, values, columns, counts = map(
        np.concatenate, zip(*parts, strict=True)
    )
    return TreesPredictor(
        roots.astype(np.int32),
        feature.astype(np.int32),
        threshold,
        children.astype(np.int32),
        (factor * values).astype(np.float32),
        columns.astype(np.int32),
        np.r_[0, counts.cumsum()].astype(np.int32),
        offset,
    )
