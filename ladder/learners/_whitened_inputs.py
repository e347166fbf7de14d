"""The ladder's view of a table: whitened, so that its noise is shaped like the neighbours'."""

from dataclasses import replace

import numpy as np

from ladder.data import ComputedRows, Rows, blocks, take
from ladder.learners._neighbours import local_whitening, one_thread
from ladder.learners._network import Network
from ladder.learners._sample import Sample
from ladder.learners._training_data import TrainingData


class WhitenedInputs:
    """Whitens a table's features by the differences between neighbouring rows.

    Each new feature stays close to its old one, and the total variance is kept.
    """

    def __init__(self, data: TrainingData) -> None:
        sample = Sample(data.x, data.split.train, seed=0)
        with one_thread():
            matrix = local_whitening(sample.distinct - sample.mean)
        matrix *= np.sqrt(sample.variances.sum() / ((sample.x @ matrix).var(axis=0).sum() or 1))
        self._matrix, self._mean = matrix.astype(np.float32), sample.mean.astype(np.float32)

    def of(self, x: Rows) -> Rows:
        lazy = ComputedRows(x.shape, lambda rows: (take(x, rows) - self._mean) @ self._matrix)
        return np.concatenate(list(blocks(lazy))) if isinstance(x, np.ndarray) else lazy

    def absorbed_by(self, network: Network) -> Network:
        """Return the network with the whitening in its first layer, to take plain features."""
        weights, statistics = self._matrix @ network.params["f_1_W"], dict(network.statistics)
        statistics["mean_1"] = statistics["mean_1"] + self._mean @ weights
        return replace(network, params=network.params | {"f_1_W": weights}, statistics=statistics)
