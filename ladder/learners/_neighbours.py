"""Nearest neighbours, and linear maps that make distances between rows more informative."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ladder.base import SparseMatrix

NEIGHBOURS = 10
_WHITENING_NEIGHBOURS = 5
#: This share of the mean variance is added in every direction, so that whitening does not magnify
#: directions in which nothing varies.
_WHITENING_FLOOR = 0.05
#: BLAS has one limit for the process, which the first to come sets and the last to go lifts.
_LOCK, _LIMITS = threading.Lock(), list[Any]()
#: Up to so many dimensions, a tree finds neighbours faster than trying all.
_FEW_DIMENSIONS = 6


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread within the block.

    Small products gain nothing from threads, and results then do not depend on the number of cores.
    """
    import sklearn.neighbors  # noqa: F401 (It brings pools of threads, which the limit must find.)
    from threadpoolctl import threadpool_limits

    with _LOCK:
        _LIMITS.append(None if _LIMITS else threadpool_limits(1, "blas"))
    try:
        with threadpool_limits(1, "openmp"):
            yield
    finally:
        with _LOCK:
            if first := _LIMITS.pop():
                first.restore_original_limits()


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = a @ (-2 * b.T)
    squares += np.square(b).sum(axis=1)
    squares += np.square(a).sum(axis=1, keepdims=True)
    return np.maximum(squares, 0, out=squares)


def nearest(points: np.ndarray, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of each point's `count` nearest nodes, and their squared distances."""
    from sklearn.neighbors import NearestNeighbors

    method = "kd_tree" if nodes.shape[1] <= _FEW_DIMENSIONS else "brute"
    index = NearestNeighbors(n_neighbors=min(count, len(nodes)), algorithm=method).fit(nodes)
    distances, places = index.kneighbors(points.astype(nodes.dtype))
    return places, np.square(distances, dtype=nodes.dtype)


def neighbour_graph(nodes: np.ndarray) -> SparseMatrix:
    """Symmetric weights, which fall with distance on each node's own scale."""
    from scipy.sparse import csr_array

    places, squares = nearest(nodes, nodes, NEIGHBOURS + 1)
    weights = np.exp(-2 * squares / (squares.max(axis=1, keepdims=True) + 1e-9))
    weights[places == np.arange(len(nodes))[:, None]] = 1e-6
    starts = np.arange(len(nodes) + 1) * places.shape[1]
    edges = csr_array((weights.ravel(), places.ravel(), starts), (len(nodes),) * 2)
    return edges + edges.T


def borrowed(points: np.ndarray, nodes: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Return for each point a weighted mean of its nearest nodes' signals, scaled to length 1."""
    places, squares = nearest(points, nodes, NEIGHBOURS + 1)
    # The farthest has no share, so that a tie for its place changes nothing.
    shares = 1 - squares / (squares.max(axis=1, keepdims=True) + 1e-6)
    return unit(sum(shares[:, [n]] * signals[places[:, n]] for n in range(places.shape[1])))


def unit(rows: Any) -> np.ndarray:
    """Return the rows scaled to length 1. A row of zeros stays zero."""
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)


def principal_axes(centred: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` principal axes of centred rows as columns, by falling variance."""
    if centred.shape[1] > 4 * most:
        from sklearn.utils.extmath import randomized_svd

        return randomized_svd(centred, min(most, len(centred)), n_iter=2, random_state=0)[2].T
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :most]


def inverse_root(covariance: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Return the symmetric inverse square root, after adding `floor` times the mean variance."""
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 0) + floor * variances.mean() + 1e-12
    return axes / np.sqrt(variances) @ axes.T


def local_whitening(points: np.ndarray) -> np.ndarray:
    """Return the linear map under which neighbours differ equally in every direction.

    Neighbours mostly share a class, so this approaches the within-class metric without a label.
    """
    nodes = points.astype(np.float32)
    places, _ = nearest(nodes[:2000], nodes, _WHITENING_NEIGHBOURS + 1)
    steps = (points[places] - points[:2000, None]).reshape(-1, points.shape[1])
    return inverse_root(steps.T @ steps / len(steps), _WHITENING_FLOOR)


def within_classes(points: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """The covariance about each class's mean, and how far to shrink it (Ledoit and Wolf 2004)."""
    targets = targets.astype(float)
    means = targets.T @ points / np.maximum(targets.sum(axis=0), 1)[:, None]
    rest = points - targets @ means
    covariance, count = rest.T @ rest / len(rest), len(rest)
    uneven = np.square(
        covariance - np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    )
    noise = (np.square(np.square(rest).sum(axis=1)).mean() - np.square(covariance).sum()) / count
    return covariance, float(np.clip(noise / uneven.sum(), 1e-3, 1)) if uneven.any() else 1.0


def shrunk(covariance: np.ndarray, share: float, variance: float) -> np.ndarray:
    return (1 - share) * covariance + share * variance * np.eye(len(covariance))


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Matérn's kernel of order 3/2, and its derivative by the squared distance."""
    distance = np.sqrt(3 * squared_distances(a, b))
    decay = np.exp(-distance)
    return (1 + distance) * decay, -1.5 * decay
