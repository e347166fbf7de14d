"""Finds the regions of a table that hold many rows but almost no labels."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ladder.base import listed
from ladder.data import Rows, block_rows, sketch
from ladder.datasets import Dataset
from ladder.learners import one_thread, principal_axes

_MOST_ROWS, _FEWEST_ROWS = 4000, 50
#: A region is bounded in at most so many directions: features, or principal axes of them.
_DEPTH, _AXES = 3, 8
#: A region is uncovered if it has at most this part of the labels that its size calls for.
_THIN = 0.1
_FALSE_ALARMS = 0.002
#: A feature describes a region if its mean there differs by so many standard deviations.
_TELLING_GAP = 0.8


@dataclass(frozen=True, eq=False)
class Regions:
    """Some boxes among the features. A row is in one if it is above all of that one's limits.

    Attributes:
        directions: For each limit, the weights of a row's sketched features.
        boxes: For each limit, the number of its box.
    """

    directions: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    limits: np.ndarray = field(default_factory=lambda: np.zeros(0))
    boxes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def without_labels(cls, x: Rows, labeled: np.ndarray, pool: np.ndarray, count: float) -> Self:
        """Return the regions whose lack of labels chance does not explain.

        A small tree separates the `labeled` rows from the `pool`. Each of its nodes is then tested,
        allowing for all the boxes that the tree might have chosen.

        Args:
            count: As how many independent rows the labelled ones count.
        """
        from scipy.special import betainc
        from sklearn.tree import DecisionTreeClassifier

        if len(pool) < _FEWEST_ROWS or len(labeled) < 2:
            return cls()
        rng = np.random.RandomState(0)
        labeled, pool = (rng.permutation(rows)[:_MOST_ROWS] for rows in (labeled, pool))
        points = sketch(x, np.r_[labeled, pool]).astype(float)
        with one_thread():
            axes = principal_axes(points - points.mean(axis=0), _AXES)
            directions = np.vstack([np.eye(points.shape[1]), axes.T])
            points = np.hstack([points, points @ axes])
        is_labeled, count = np.arange(len(points)) < len(labeled), min(count, len(labeled))
        tree = DecisionTreeClassifier(max_depth=_DEPTH, class_weight="balanced", random_state=0)
        nodes = tree.fit(points, is_labeled).tree_

        def is_uncovered(inside: np.ndarray, depth: int) -> bool:
            share, labels = inside.mean(), count * inside[is_labeled].mean()
            if labels > _THIN * count * inside[~is_labeled].mean():
                return False
            chance = betainc(count - labels, labels + 1, 1 - share)  # Of so few labels, or fewer.
            return chance * (len(directions) * count) ** depth < _FALSE_ALARMS

        limits: list[tuple[np.ndarray, float, int]] = []

        def visit(node: int, inside: np.ndarray, path: list[tuple[np.ndarray, float]]) -> None:
            if path and is_uncovered(inside, len(path)):
                limits.extend((direction, limit, node) for direction, limit in path)
            elif nodes.children_left[node] >= 0:
                feature, limit = nodes.feature[node], nodes.threshold[node]
                above, direction = points[:, feature] > limit, directions[feature]
                visit(nodes.children_left[node], inside & ~above, [*path, (-direction, -limit)])
                visit(nodes.children_right[node], inside & above, [*path, (direction, limit)])

        visit(0, np.ones(len(points), bool), [])
        return cls(*map(np.array, zip(*limits, strict=True)))

    def contain(self, x: Rows, rows: np.ndarray) -> np.ndarray:
        """Return which of these rows lie in any of the regions."""
        inside = np.zeros(len(rows), bool)
        for block in block_rows((len(rows), math.prod(x.shape[1:]))) if len(self.boxes) else ():
            is_above = sketch(x, rows[block]) @ self.directions.T > self.limits
            for box in np.unique(self.boxes):
                inside[block] |= is_above[:, self.boxes == box].all(axis=1)
        return inside


def describe_rows(dataset: Dataset, rows: np.ndarray, others: np.ndarray) -> str:
    """Return what sets some rows apart from others, by their columns. It quotes no rare cell."""
    preprocessor, width = dataset.preprocessor, math.prod(dataset.features.shape[1:])
    if not preprocessor.is_table:
        return "other values"
    rng = np.random.RandomState(0)
    x, rest = (
        sketch(dataset.features, rng.permutation(part)[:_MOST_ROWS], width)
        for part in (rows, others)
    )
    gaps = (x.mean(axis=0) - rest.mean(axis=0)) / (np.vstack([x, rest]).std(axis=0) + 1e-9)
    phrases = {}
    for name, features in preprocessor.features_by_column().items():
        if len(features):
            categories = [preprocessor.category_of(feature) for feature in features]
            is_category = any(category is not None for category in categories)
            place = int(np.argmax(gaps[features] if is_category else abs(gaps[features])))
            gap = gaps[features[place]]
            if categories[place] is not None:
                phrases[f"{categories[place]!r} as {name!r}"] = gap
            elif place == 0 and name not in preprocessor.spans:
                phrases[f"{'high' if gap > 0 else 'low'} values of {name!r}"] = abs(gap)
            else:
                phrases[f"other values of {name!r}"] = abs(gap)
    ranked = sorted(phrases, key=lambda phrase: -phrases[phrase])
    return listed([p for p in ranked[:4] if phrases[p] >= _TELLING_GAP] or ranked[:2])
