"""Ways to pick rows that are worth a label, among points."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ladder.data import take
from ladder.datasets import Dataset, Preprocessor
from ladder.learners import local_whitening, one_thread, principal_axes
from ladder.tasks import Classification, Task

_COMPONENTS = 100
#: So many of the least sure rows are candidates, for each one that is wanted.
_CANDIDATES = 5
_MOST_KNOWN = 500


class Picker:
    """Picks rows that are worth a label, for `suggest` and for the page alike.

    Args:
        rows: The candidates, and labelled rows to keep away from. Of copies, the first is kept.
    """

    def __init__(self, dataset: Dataset, rows: np.ndarray) -> None:
        self._dataset = dataset
        self.rows = rows[np.sort(np.unique(dataset.keys[rows], return_index=True)[1])]
        self._x = take(dataset.features, self.rows)
        with one_thread():
            flat = self._x.reshape(len(self._x), -1).astype(float)
            self._points = _points_of(flat, whiten=dataset.preprocessor.is_table)

    def free(self, taken: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the candidates that are neither taken nor copies of a taken row."""
        return self.rows[~self._is_taken(taken)]

    def features(self, rows: np.ndarray) -> np.ndarray:
        return take(self._dataset.features, rows)

    def typical(
        self, taken: Sequence[int] | np.ndarray, count: int, names: Sequence[str]
    ) -> np.ndarray:
        """Return typical rows of unlabelled clusters and of each class's name, without a model."""
        is_taken, points = self._is_taken(taken), self._points
        if not (count := min(count, int((~is_taken).sum()))):
            return self.rows[:0]
        with one_thread():
            named = _for_each_name(
                self._dataset.preprocessor, self._x, points, is_taken, count, names
            )
            places = dict.fromkeys([*named, *covering(points, is_taken, count).tolist()])
        return self.rows[list(places)[:count]]

    def unsure(
        self,
        taken: Sequence[int] | np.ndarray,
        count: int,
        task: Task,
        answer: Callable[[np.ndarray], np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return varied rows among those that a model is least sure of, and its answers."""
        free = np.flatnonzero(~(is_taken := self._is_taken(taken)))
        answers = answer(self._x[free])
        doubts = task.uncertainties(answers)
        if not np.ptp(
            doubts
        ):  # A number without an interval has no doubt, so go far from the rest.
            known = self._points[is_taken][-_MOST_KNOWN:]
            gaps = (np.linalg.norm(self._points[free] - point, axis=1) for point in known)
            doubts = np.min([*gaps, np.full(len(free), 1e9)], axis=0)
        with one_thread():
            best = _unsure_and_unlike(self._points[free], doubts, min(count, len(free)))
        return self.rows[free[best]], answers[best]

    def alike(self, row: int, taken: Sequence[int], count: int) -> np.ndarray:
        """Return the free rows that are nearest to one."""
        gaps = np.square(self._x - self.features(np.array([row]))).reshape(len(self._x), -1)
        rows = self.rows[np.argsort(gaps.sum(axis=1), kind="stable")]
        return rows[~np.isin(rows, [row, *taken])][:count]

    def _is_taken(self, taken: Sequence[int] | np.ndarray) -> np.ndarray:
        keys = self._dataset.keys
        return np.isin(keys[self.rows], keys[np.asarray(taken, int)])


def _for_each_name(
    preprocessor: Preprocessor,
    x: np.ndarray,
    points: np.ndarray,
    labeled: np.ndarray,
    count: int,
    classes: Sequence[str],
) -> list[int]:
    """Return typical rows among the texts nearest to each class's name, the classes in turn."""
    task = Classification(tuple(classes))
    named = [(content.column, content.name_vectors(task)) for content in preprocessor.contents]
    parts = [
        x[:, slice(*preprocessor.spans[c])] @ per_name.T
        for c, per_name in named
        if per_name is not None
    ]
    if not parts:
        return []
    scores, per_class, picks = np.sum(parts, axis=0), math.ceil(count / len(classes)), []
    for per_name in (scores - np.sort(scores, axis=1)[:, -2:].mean(axis=1, keepdims=True)).T:
        near = np.argsort(np.where(labeled, np.inf, -per_name))[
            : min(3 * per_class, (~labeled).sum())
        ]
        picks.append(near[covering(points[near], labeled[near], per_class)])
    return np.transpose(picks).ravel().tolist()


def covering(points: np.ndarray, labeled: np.ndarray, count: int) -> np.ndarray:
    """Return the central rows of the largest unlabelled clusters (after Hacohen et al. 2022)."""
    clusters, nearness = _clusters(points, min(len(points), count + labeled.sum()), None)
    sizes = np.bincount(clusters) * np.where(np.bincount(clusters, labeled) > 0, 1e-6, 1)
    return _middles(clusters, np.where(labeled, np.inf, nearness), sizes, count)


def _unsure_and_unlike(points: np.ndarray, doubts: np.ndarray, count: int) -> np.ndarray:
    """The middle rows of the clusters among the least sure (after Zhdanov 2019)."""
    unsure = np.argsort(-doubts, kind="stable")[: _CANDIDATES * count]
    weights = doubts[unsure] + 1e-9
    clusters, nearness = _clusters(points[unsure], count, weights)
    return unsure[_middles(clusters, nearness, np.bincount(clusters, weights), count)]


def _points_of(x: np.ndarray, *, whiten: bool) -> np.ndarray:
    x -= x.mean(axis=0)
    points = x @ principal_axes(x, _COMPONENTS)
    parts = [(points, 1.0), *([(points @ local_whitening(points), 0.5)] if whiten else [])]
    return np.hstack(
        [weight * part / (np.sqrt(part.var(axis=0).sum()) or 1) for part, weight in parts]
    )


def _clusters(
    points: np.ndarray, count: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and its distance from that one's centre."""
    from sklearn.cluster import KMeans

    kmeans = KMeans(count, n_init=3 if count < 200 else 1, random_state=0).fit(
        points, None, weights
    )
    return kmeans.labels_, np.linalg.norm(points - kmeans.cluster_centers_[kmeans.labels_], axis=1)


def _middles(
    clusters: np.ndarray, distance: np.ndarray, merit: np.ndarray, count: int
) -> np.ndarray:
    """Return `count` rows: the most central of each cluster, in the order of their `merit`.

    If there are too few clusters, the second most central rows follow, and so on.
    """
    order = np.lexsort((distance, clusters))
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    ranks[np.isinf(distance[order])] = len(order)
    return order[np.lexsort((-merit[clusters[order]], ranks))][:count]
