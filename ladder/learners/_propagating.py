"""The rounds of label propagation in a run."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from ladder.base import logger
from ladder.data import Rows
from ladder.learners._orientations import edge_histograms
from ladder.learners._training_data import TrainingData
from ladder.methods import Propagation
from ladder.model import Ladder
from ladder.training import Extension, MainLoop

#: Neighbours are more often of one class among learnt features than among the inputs.
_SHARE_KEPT_OF_INPUTS, _SHARE_KEPT_OF_FEATURES = 0.9, 0.97
_EDGE_COMPONENTS = 100
_FEATURES_WEIGHT_BESIDE_EDGES = 0.6


class PropagateLabels(Extension):
    """Spreads the labels through the inputs at the start, and later through the top hidden layer.

    A convolutional network's images are compared by their edges in every round.
    The guesses are part of the model's state, so a checkpoint holds them.
    """

    def __init__(
        self,
        data: TrainingData,
        ladder: Ladder,
        epochs: Collection[int],
        learnt_features: Callable[[], Rows],
    ) -> None:
        self._x = data.x
        self._network = ladder.architecture
        self._epochs = epochs
        self._learnt_features = learnt_features
        self._propagation = Propagation(data.y, data.split.train, data.split.labeled)

    def before_epoch(self, loop: MainLoop) -> None:
        if loop.epochs_done not in self._epochs:
            return
        views = self._views(loop)
        logger.info(f"Spreading the labels through the {' and the '.join(views)}.")
        guesses = self._propagation.guesses(
            lambda: np.hstack([points() for points in views.values()]),
            _SHARE_KEPT_OF_FEATURES if loop.epochs_done else _SHARE_KEPT_OF_INPUTS,
        )
        loop.algorithm.state = loop.algorithm.state | {"propagated": guesses}

    def _views(self, loop: MainLoop) -> dict[str, Callable[[], np.ndarray]]:
        """What this round compares, by name."""
        points, views, weight = self._propagation.points, {}, 1.0
        if self._sees_positions:
            views["edges"], weight = lambda: self._edges, _FEATURES_WEIGHT_BESIDE_EDGES
        if loop.epochs_done:
            views["learnt features"] = lambda: weight * points(self._learnt_features())
        return views or {"inputs": lambda: points(self._x)}

    @property
    def _sees_positions(self) -> bool:
        """A network that ignores the pixels' positions must not learn of them through edges."""
        network = self._network
        return len(network.levels[0].shape) == 3 and not network.layer(1).flattens

    @cached_property
    def _edges(self) -> np.ndarray:
        histograms = edge_histograms(self._x, self._network.levels[0].shape)
        return self._propagation.points(histograms, _EDGE_COMPONENTS)
