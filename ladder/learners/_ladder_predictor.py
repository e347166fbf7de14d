"""A trained ladder's clean encoder, run over many rows in batches of one fixed size."""

import math
from collections.abc import Callable, Sequence
from typing import Self

import jax
import numpy as np

from ladder.base import ModelState, NamedArrays, Params, SavedState, StateDict
from ladder.config import NetworkSettings
from ladder.data import Rows, take
from ladder.devices import Device, fetched, local_device
from ladder.learners._ladder_settings import encoder_for
from ladder.learners._learner import Inference, Predictor
from ladder.model import Ladder


class LadderPredictor(Predictor):
    kind = "ladder"

    def __init__(self, encoder: Ladder, params: Params, statistics: NamedArrays) -> None:
        self.encoder = encoder
        self.params = params
        self.statistics = statistics
        self._placed: dict[Device, tuple[Params, ModelState]] = {}

    @classmethod
    def measured(
        cls,
        encoder: Ladder,
        params: Params,
        x: Rows,
        batches: Sequence[np.ndarray],
        inference: Inference,
    ) -> Self:
        """With the mean of the statistics of some batches, each given by its row numbers."""
        device = local_device(inference.device)
        placed = jax.device_put(_without_decoder(params), device)
        each = list(
            fetched(encoder.statistics(placed, jax.device_put(take(x, b), device)) for b in batches)
        )
        return cls(encoder, params, {k: np.mean([one[k] for one in each], axis=0) for k in each[0]})

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        return self._in_batches(self.encoder.outputs, x, inference)

    def features(self, x: Rows, inference: Inference) -> np.ndarray:
        return self._in_batches(self.encoder.features, x, inference)

    @property
    def num_features(self) -> int:
        return math.prod(self.encoder.architecture.levels[-2].shape)

    def to_arrays(self) -> StateDict:
        return {"params": self.params, "statistics": self.statistics}

    @classmethod
    def from_arrays(
        cls, arrays: SavedState, network: NetworkSettings, input_shape: tuple[int, ...]
    ) -> Self:
        return cls(encoder_for(network, input_shape), arrays["params"], arrays["statistics"])

    def _in_batches(
        self, compute: Callable[..., jax.Array], x: Rows, inference: Inference
    ) -> np.ndarray:
        device, size, rows = (
            local_device(inference.device),
            inference.batch_size,
            np.arange(x.shape[0]),
        )
        if device not in self._placed:
            arrays = _without_decoder(self.params), {"statistics": self.statistics}
            self._placed[device] = jax.device_put(arrays, device)
        # The last batch repeats rows to keep its size, and they are cut off below.
        batches = (take(x, np.resize(rows[at : at + size], size)) for at in rows[::size])
        outputs = (compute(*self._placed[device], jax.device_put(b, device)) for b in batches)
        return np.concatenate(list(fetched(outputs)))[: len(rows)]


def _without_decoder(params: Params) -> Params:
    return {name: value for name, value in params.items() if name.startswith("f_")}
