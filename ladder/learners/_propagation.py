"""For embeddings: the vectors propagate among neighbours, and a linear model is self-trained.

Mixing a vector with those around it removes what is peculiar to one photo or text, and keeps what
its cluster shares. No class is forced to a share of the rows, so classes may be unequal. Only the
surer half of the rows get pseudo-labels, which leaves out most that belong to no class.
"""

from functools import cached_property

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV

from ladder.learners._base import SampleLearner
from ladder.learners._neighbours import borrowed, neighbour_graph, unit

#: A row's neighbourhood counts this many times as much as the row itself.
_NEIGHBOURHOOD = 1.5
_STEPS = 10
#: It scales the rows' weights, as scikit-learn's versions name the penalty differently.
_INVERSE_PENALTY = 100
_PSEUDO_LABELED_SHARE, _MOST_PSEUDO_LABELS = 0.5, 5000


class PropagationLearner(SampleLearner):
    """A linear model of a row's direction, mixed with the signals of its nearest rows."""

    def _fit(self, x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        known = self._placed(x)
        if targets.shape[1] == 1:
            self.model_ = RidgeCV(np.logspace(-3, 2, 11)).fit(known, targets[:, 0], weights)
            return
        labels, model = targets.argmax(axis=1), LogisticRegression(max_iter=60)
        guesses = model.fit(known, labels, _INVERSE_PENALTY * weights).predict_proba(self._others)
        sure = _surest(guesses)
        self.model_ = model.fit(
            np.r_[known, self._others[sure]],
            np.r_[labels, guesses[sure].argmax(axis=1)],
            _INVERSE_PENALTY * np.r_[weights, np.full(len(sure), min(1, len(x) / len(sure)))],
        )

    def _answers(self, x: np.ndarray) -> np.ndarray:
        if isinstance(self.model_, RidgeCV):
            return self.model_.predict(self._placed(x))[:, None]
        return self.model_.predict_proba(self._placed(x))

    def _placed(self, x: np.ndarray) -> np.ndarray:
        directions = unit(x).astype(np.float32)
        return unit(directions + _NEIGHBOURHOOD * borrowed(directions, *self._graph))

    @cached_property
    def _graph(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes and their signals."""
        signals = nodes = unit(self.sample.distinct).astype(np.float32)
        edges = neighbour_graph(nodes)
        step = (edges / edges.sum(axis=1)[:, None]).tocsr()
        for _ in range(_STEPS):
            signals = step @ signals
        return nodes, unit(signals).astype(np.float32)

    @cached_property
    def _others(self) -> np.ndarray:
        return self._placed(self._graph[0][: int(_MOST_PSEUDO_LABELS / _PSEUDO_LABELED_SHARE)])


def _surest(guesses: np.ndarray) -> np.ndarray:
    """Return the indices of the most confident rows: the same share of each predicted class."""
    best, confidence, sure = guesses.argmax(axis=1), guesses.max(axis=1), []
    for label in np.unique(best):
        rows = np.flatnonzero(best == label)
        sure.append(
            rows[confidence[rows] >= np.quantile(confidence[rows], 1 - _PSEUDO_LABELED_SHARE)]
        )
    return np.concatenate(sure)
