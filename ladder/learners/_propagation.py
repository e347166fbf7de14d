"""For embeddings: the vectors propagate among neighbours, and a linear model teaches itself.

Mixing a vector with those around it removes what is peculiar to one photo or text, and keeps what
its cluster shares. No class is forced to a share of the rows, so classes may be unequal. Only the
surer half of the rows get pseudo-labels, which leaves out most that belong to no class.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ladder.learners._direct import ArrayPredictor, DirectLearner, softmax
from ladder.learners._neighbours import borrowed, neighbour_graph, unit

#: A row's neighbourhood counts this many times as much as the row itself.
NEIGHBOURHOOD = 1.5
_STEPS = 10
#: It scales the rows' weights, as scikit-learn's versions name the penalty differently.
_INVERSE_PENALTY = 100
_PSEUDO_LABELED_SHARE, _MOST_PSEUDO_LABELS = 0.5, 5000


@dataclass(frozen=True, eq=False)
class PropagationPredictor(ArrayPredictor):
    """A linear model of a row's direction, mixed with the `signals` of its nearest `nodes`."""

    kind = "propagation"
    nodes: np.ndarray
    signals: np.ndarray
    slopes: np.ndarray
    bias: np.ndarray

    def answers(self, x: np.ndarray) -> np.ndarray:
        scores = self.placed(x) @ self.slopes + self.bias
        return softmax(scores) if len(self.bias) > 1 else scores

    def placed(self, x: np.ndarray) -> np.ndarray:
        return unit(unit(x) + NEIGHBOURHOOD * borrowed(unit(x), self.nodes, self.signals))


class PropagationLearner(DirectLearner):
    name, most_labels, uses_unlabeled_rows = "propagation", 20_000, True
    parts = ("vectors",)

    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> PropagationPredictor:
        graph, others = self._graph
        known = graph.placed(x.astype(np.float32))
        slopes, bias = _linear(known, targets, np.ones(len(x)))
        if targets.shape[1] > 1:
            guesses = softmax(others @ slopes + bias)
            sure = _surest(guesses)
            guessed = np.eye(targets.shape[1])[guesses[sure].argmax(axis=1)]
            weights = np.r_[np.ones(len(x)), np.full(len(sure), min(1, len(x) / len(sure)))]
            slopes, bias = _linear(np.r_[known, others[sure]], np.r_[targets, guessed], weights)
        return replace(graph, slopes=slopes, bias=bias)

    @cached_property
    def _graph(self) -> tuple[PropagationPredictor, np.ndarray]:
        """With some of its nodes, as it places them."""
        signals = nodes = unit(self.sample.distinct).astype(np.float32)
        edges = neighbour_graph(nodes)
        step = (edges / edges.sum(axis=1)[:, None]).tocsr()
        for _ in range(_STEPS):
            signals = step @ signals
        halves = nodes.astype(np.float16), unit(signals).astype(np.float16)
        graph = PropagationPredictor(*halves, np.empty(0), np.empty(0))
        return graph, graph.placed(nodes[: int(_MOST_PSEUDO_LABELS / _PSEUDO_LABELED_SHARE)])


def _surest(guesses: np.ndarray) -> np.ndarray:
    """Of each class, the same share of the rows that it is given."""
    best, confidence, sure = guesses.argmax(axis=1), guesses.max(axis=1), []
    for label in np.unique(best):
        own = np.flatnonzero(best == label)
        sure.append(own[confidence[own] >= np.quantile(confidence[own], 1 - _PSEUDO_LABELED_SHARE)])
    return np.concatenate(sure)


def _linear(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and a bias for each output. A class without a label gets almost no probability."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, RidgeCV

    if targets.shape[1] == 1:
        model = RidgeCV(np.logspace(-3, 2, 11)).fit(x.astype(float), targets[:, 0])
        return model.coef_[:, None], np.array([model.intercept_])
    slopes, bias = np.zeros((x.shape[1], targets.shape[1])), np.full(targets.shape[1], -30.0)
    bias[present := np.unique(labels := targets.argmax(axis=1))] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=60).fit(x, labels, _INVERSE_PENALTY * weights)
        own = present[-len(model.coef_) :]  # Of two classes, only the second has slopes.
        slopes[:, own], bias[own] = model.coef_.T, model.intercept_
    return slopes, bias
