"""Label propagation on a graph of nearest neighbours, as a Gaussian process.

Random signals are diffused along the graph, so that rows of one cluster end with like values. A
kernel on those values and on the rows themselves then carries each label through its cluster,
while the evidence sets how far.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ladder.learners._direct import DirectLearner
from ladder.learners._kernel import KernelPredictor, fit_kernel
from ladder.learners._neighbours import (
    borrowed,
    inverse_root,
    neighbour_graph,
    shrunk,
    unit,
    within_classes,
)

_DIFFUSION_STEPS, _SIGNALS = (15, 60), 64


@dataclass(frozen=True, eq=False)
class GraphPredictor(KernelPredictor):
    """A row is put at `x @ metric`, and takes the `signals` of the `nodes` nearest to that."""

    kind = "graph"
    metric: np.ndarray
    nodes: np.ndarray
    signals: np.ndarray

    def answers(self, x: np.ndarray) -> np.ndarray:
        return super().answers(self.placed(x))

    def placed(self, x: np.ndarray) -> np.ndarray:
        points = x @ self.metric
        return np.hstack([points, borrowed(points, self.nodes, self.signals)])


class GraphLearner(DirectLearner):
    """Its distances come from the features alone."""

    name, most_labels, uses_unlabeled_rows = "graph", 2000, True

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> GraphPredictor:
        return _labelled(self._graph, x, targets)

    @cached_property
    def _graph(self) -> GraphPredictor:
        return self._graph_for(self.sample.whitening)

    def _graph_for(self, whitening: np.ndarray) -> GraphPredictor:
        sample, unset = self.sample, np.empty(0)
        spread = np.sqrt((sample.points @ whitening).var(axis=0).sum()) or 1
        metric = (sample.axes @ whitening / spread).astype(np.float32)
        nodes = (sample.distinct @ metric).astype(np.float32)
        signals = _diffused(nodes - nodes.mean(axis=0), sample.seed)
        return GraphPredictor(unset, unset, unset, unset, metric, nodes, signals)


class LearnedGraphLearner(GraphLearner):
    """Its distances are learned from the labels: directions that vary within a class count less."""

    name, tasks = "learned-graph", ("classification",)

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> GraphPredictor:
        covariance, share = within_classes(x @ self.sample.axes, targets)
        variance = np.trace(covariance) / len(covariance) or 1
        graph = self._graph_for(inverse_root(shrunk(covariance, share, variance)))
        return _labelled(graph, x, targets)


def _labelled(graph: GraphPredictor, x: np.ndarray, targets: np.ndarray) -> GraphPredictor:
    variance = float(1 + graph.signals.astype(np.float32).var(axis=0).sum())
    return replace(graph, **fit_kernel(graph.placed(x), targets, variance).to_arrays())


def _diffused(nodes: np.ndarray, seed: int) -> np.ndarray:
    edges = neighbour_graph(nodes)
    scale = edges.sum(axis=1) ** -0.5
    step = (edges * scale[:, None] * scale).tocsr()
    signals, kept = np.random.RandomState(seed).randn(len(nodes), _SIGNALS).astype(np.float32), []
    for number in range(1, max(_DIFFUSION_STEPS) + 1):
        signals = step @ signals
        kept += [unit(signals)] if number in _DIFFUSION_STEPS else []
    return unit(np.hstack(kept)).astype(np.float16)
