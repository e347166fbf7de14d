"""The rounds of label propagation in a run."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ladder._messages import logger
from ladder.data._datasets import Rows
from ladder.data._orientations import edge_histograms
from ladder.data._propagation import Propagation
from ladder.data._rows import ComputedRows
from ladder.experiment._learners import Learner
from ladder.training import Extension, MainLoop

#: Neighbours are more often of one class among learnt features than among the inputs.
_SHARE_KEPT_OF_INPUTS, _SHARE_KEPT_OF_FEATURES = 0.9, 0.97
_STATISTICS_BATCHES = 20
_EDGE_COMPONENTS = 100
_FEATURES_WEIGHT_BESIDE_EDGES = 0.6


class PropagateLabels(Extension):
    """Spreads the labels through the inputs at the start, and later through the top hidden layer.

    A convolutional network's images are compared by their edges in every round.
    The guesses are part of the model's state, so a checkpoint holds them.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        epochs, rounds = learner.config.num_epochs, learner.config.propagation_rounds
        self._epochs = {number * epochs // rounds for number in range(rounds)}
        data = learner.data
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
            views["learnt features"] = lambda: weight * points(self._features(loop))
        return views or {"inputs": lambda: points(self._learner.data.x)}

    @property
    def _sees_positions(self) -> bool:
        """A network that ignores the pixels' positions must not learn of them through edges."""
        network = self._learner.network
        return len(network.levels[0].shape) == 3 and not network.layer(1).flattens

    @cached_property
    def _edges(self) -> np.ndarray:
        histograms = edge_histograms(self._learner.data.x, self._learner.network.levels[0].shape)
        return self._propagation.points(histograms, _EDGE_COMPONENTS)

    def _features(self, loop: MainLoop) -> Rows:
        learner, predictor, x = self._learner, self._learner.predictor, self._learner.data.x
        members, _ = learner.finish(learner.current_weights(loop.algorithm), _STATISTICS_BATCHES)
        placed = predictor.place(members)
        width = predictor.features(placed, x, np.arange(1)).shape[1]
        return ComputedRows((x.shape[0], width), lambda rows: predictor.features(placed, x, rows))
