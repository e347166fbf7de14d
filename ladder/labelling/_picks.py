"""Ways to pick rows that are worth a label, among points."""

import math
from collections.abc import Sequence

import numpy as np

from ladder.features import Preprocessor
from ladder.learners import local_whitening, principal_axes
from ladder.tasks import Classification

_COMPONENTS = 100
#: So many of the least sure rows are candidates, for each one that is wanted.
_CANDIDATES = 5


def for_each_name(
    preprocessor: Preprocessor,
    x: np.ndarray,
    points: np.ndarray,
    labeled: np.ndarray,
    count: int,
    classes: Sequence[str],
) -> list[int]:
    """In turn for each class, typical rows among the texts that are nearest to its name, if any."""
    task = Classification(tuple(classes))
    named = [(each.column, each.name_vectors(task)) for each in preprocessor.embeddings]
    parts = [x[:, slice(*preprocessor.spans[c])] @ own.T for c, own in named if own is not None]
    if not parts:
        return []
    scores, each, picks = np.sum(parts, axis=0), math.ceil(count / len(classes)), []
    for own in (scores - np.sort(scores, axis=1)[:, -2:].mean(axis=1, keepdims=True)).T:
        near = np.argsort(np.where(labeled, np.inf, -own))[: min(3 * each, (~labeled).sum())]
        picks.append(near[covering(points[near], labeled[near], each)])
    return np.transpose(picks).ravel().tolist()


def covering(points: np.ndarray, labeled: np.ndarray, count: int) -> np.ndarray:
    """The middle rows of the largest clusters without a label (after Hacohen et al. 2022)."""
    clusters, nearness = _clusters(points, min(len(points), count + labeled.sum()), None)
    sizes = np.bincount(clusters) * np.where(np.bincount(clusters, labeled) > 0, 1e-6, 1)
    return _middles(clusters, np.where(labeled, np.inf, nearness), sizes, count)


def unsure_and_unlike(points: np.ndarray, doubts: np.ndarray, count: int) -> np.ndarray:
    """The middle rows of the clusters among the least sure (after Zhdanov 2019)."""
    unsure = np.argsort(-doubts, kind="stable")[: _CANDIDATES * count]
    weights = doubts[unsure] + 1e-9
    clusters, nearness = _clusters(points[unsure], count, weights)
    return unsure[_middles(clusters, nearness, np.bincount(clusters, weights), count)]


def points_of(x: np.ndarray, *, whiten: bool) -> np.ndarray:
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

    found = KMeans(count, n_init=3 if count < 200 else 1, random_state=0).fit(points, None, weights)
    return found.labels_, np.linalg.norm(points - found.cluster_centers_[found.labels_], axis=1)


def _middles(
    clusters: np.ndarray, distance: np.ndarray, merit: np.ndarray, count: int
) -> np.ndarray:
    """One row of each cluster, in order of merit; and then second ones, if that is too few."""
    order = np.lexsort((distance, clusters))
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    ranks[np.isinf(distance[order])] = len(order)
    return order[np.lexsort((-merit[clusters[order]], ranks))][:count]
