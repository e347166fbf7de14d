"""Label propagation on a graph of nearest neighbours, as a Gaussian process.

Random signals are diffused along the graph, so that rows of one cluster end with like values. A
kernel on those values and on the rows themselves then carries each label through its cluster,
while the evidence sets how far.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladder.learners._base import SampleLearner
from ladder.learners._kernel import fit_kernel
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
class _Graph:
    """A row is put at `x @ metric`, and takes the `signals` of the `nodes` nearest to that."""

    kind = "graph"
    metric: np.ndarray
    nodes: np.ndarray
    signals: np.ndarray

    def placed(self, x: np.ndarray) -> np.ndarray:
        points = x @ self.metric
        return np.hstack([points, borrowed(points, self.nodes, self.signals)])


class GraphLearner(SampleLearner):
    """Propagates labels on a neighbour graph whose distances come from the features alone."""

    def _fit(self, x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        self.graph_ = self._graph(x, targets)
        variance = float(1 + self.graph_.signals.var(axis=0).sum())
        self.process_ = fit_kernel(self.graph_.placed(x), targets, weights, variance)

    def _answers(self, x: np.ndarray) -> np.ndarray:
        return self.process_.answers(self.graph_.placed(x))

    def _graph(self, x: np.ndarray, targets: np.ndarray) -> _Graph:
        return self._unsupervised

    @cached_property
    def _unsupervised(self) -> _Graph:
        return self._graph_for(self.sample.whitening)

    def _graph_for(self, whitening: np.ndarray) -> _Graph:
        sample = self.sample
        spread = np.sqrt((sample.points @ whitening).var(axis=0).sum()) or 1
        metric = (sample.axes @ whitening / spread).astype(np.float32)
        nodes = (sample.distinct @ metric).astype(np.float32)
        return _Graph(metric, nodes, _diffused(nodes - nodes.mean(axis=0), sample.seed))


class LearnedGraphLearner(GraphLearner):
    """A `GraphLearner` with a learned metric: directions that vary within a class count less."""

    def _graph(self, x: np.ndarray, targets: np.ndarray) -> _Graph:
        covariance, share = within_classes(x @ self.sample.axes, targets)
        variance = np.trace(covariance) / len(covariance) or 1
        return self._graph_for(inverse_root(shrunk(covariance, share, variance)))


def _diffused(nodes: np.ndarray, seed: int) -> np.ndarray:
    edges = neighbour_graph(nodes)
    scale = edges.sum(axis=1) ** -0.5
    step = (edges * scale[:, None] * scale).tocsr()
    signals, kept = np.random.RandomState(seed).randn(len(nodes), _SIGNALS).astype(np.float32), []
    for number in range(1, max(_DIFFUSION_STEPS) + 1):
        signals = step @ signals
        kept += [unit(signals)] if number in _DIFFUSION_STEPS else []
    return unit(np.hstack(kept)).astype(np.float32)
