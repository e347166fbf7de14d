"""How each learner in a model of format 2 answers, from its stored arrays."""

import numpy as np

from ladder.base import SavedState
from ladder.learners import borrowed, matern, unit
from ladder.tasks import softmax


def _trees(own: SavedState, x: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array

    nodes, rows = np.tile(own["roots"], (len(x), 1)), np.arange(len(x))[:, None]
    while True:  # A leaf leads to itself.
        right = x[rows, own["feature"][nodes]] > own["threshold"][nodes]
        if np.array_equal(nodes, nodes := own["children"][nodes, right.view(np.int8)]):
            break
    shape = len(own["feature"]), len(own["offset"])
    leaves = csr_array((own["values"].astype(float), own["outputs"], own["starts"]), shape)
    return own["offset"] + sum(leaves[tree].toarray() for tree in nodes.T)


def _linear(own: SavedState, x: np.ndarray) -> np.ndarray:
    return x @ own["slopes"] + own["bias"]


def _kernel(own: SavedState, x: np.ndarray) -> np.ndarray:
    similarity = matern(x * own["scales"], own["centres"].astype(float))[0]
    scores = own["offset"] + similarity @ own["coefficients"]
    return softmax(5 * scores) if scores.shape[1] > 1 else scores


def _graph(own: SavedState, x: np.ndarray) -> np.ndarray:
    points = x @ own["metric"]
    return _kernel(own, np.c_[points, borrowed(points, own["nodes"].astype(float), own["signals"])])


def _gaussian(own: SavedState, x: np.ndarray) -> np.ndarray:
    scores = _linear(own, x) - np.square(x @ own["axes"] @ own["roots"]).sum(axis=2).T / 2
    return softmax(np.log(softmax(scores) + 0.002 / scores.shape[1]) / 2)


def _propagation(own: SavedState, x: np.ndarray) -> np.ndarray:
    near = borrowed(unit(x), own["nodes"].astype(float), own["signals"])
    scores = _linear(own, unit(unit(x) + 1.5 * near))
    return softmax(scores) if scores.shape[1] > 1 else scores


LEARNERS = {
    each.__name__.removeprefix("_"): each
    for each in (_trees, _linear, _kernel, _graph, _gaussian, _propagation)
}
