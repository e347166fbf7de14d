"""A trained ladder's clean encoder, run over many rows in batches of one fixed size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import jax
import numpy as np
from jax.tree_util import Partial

from ladder.base import Leaf, NamedArrays, Params
from ladder.config import Config, NetworkSettings
from ladder.data import Rows, blocks, take
from ladder.devices import fetched, local_device
from ladder.learners._ladder_settings import encoder_for
from ladder.model import Architecture, Ladder, activations, flatten
from ladder.tasks import softmax


class Inference(NamedTuple):
    """Where predictions are computed. They do not depend on it, beyond rounding."""

    device: str | None
    batch_size: int

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.launch.device, config.cadence.valid_batch_size)


@dataclass(frozen=True, eq=False)
class Network:
    """`statistics` take the place of a batch's own."""

    settings: NetworkSettings
    input_shape: tuple[int, ...]
    params: Params
    statistics: NamedArrays

    @classmethod
    def measured(
        cls,
        settings: NetworkSettings,
        params: Params,
        x: Rows,
        batches: Sequence[np.ndarray],
        inference: Inference,
    ) -> Self:
        """With the mean of the statistics of some batches, each given by its row numbers."""
        encoder, device = encoder_for(settings, x.shape[1:]), local_device(inference.device)
        placed = jax.device_put(_without_decoder(params), device)
        each = list(
            fetched(encoder.statistics(placed, jax.device_put(take(x, b), device)) for b in batches)
        )
        means = {name: np.mean([one[name] for one in each], axis=0) for name in each[0]}
        return cls(settings, tuple(x.shape[1:]), params, means)

    @property
    def encoder(self) -> Ladder:
        return encoder_for(self.settings, self.input_shape)

    @property
    def num_features(self) -> int:
        return math.prod(self.encoder.architecture.levels[-2].shape)

    def shifted(self, offsets: np.ndarray) -> Self:
        """With these added to its top layer's outputs."""
        top = len(self.settings.encoder_layers)
        bias = self.params[f"f_{top}_b"] + offsets / self.params.get(f"f_{top}_c", 1)
        return replace(self, params=self.params | {f"f_{top}_b": bias.astype(np.float32)})

    def layers(
        self, x: Rows, inference: Inference, summarize: Partial | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the activations below the top layer, and the top's own before any softmax.

        Args:
            summarize: A function of some rows and their activations, whose result is returned in
                place of the activations. It runs on the device, so that they need not be fetched.
        """
        device, size, count = local_device(inference.device), inference.batch_size, x.shape[0]
        fixed = jax.device_put((_without_decoder(self.params), self.statistics, summarize), device)
        network = self.encoder.architecture

        def batch(start: int) -> np.ndarray:
            if isinstance(x, np.ndarray) and start + size <= count:
                return x[start : start + size]
            # The last batch repeats rows to keep its size, and they are cut off below.
            return take(x, np.resize(np.arange(start, min(start + size, count)), size))

        results = fetched(_top_two(network, *fixed, batch(at)) for at in range(0, count, size))
        below, top = (np.concatenate(parts)[:count] for parts in zip(*results, strict=True))
        return below, top

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        """Probabilities, or a single output as it is."""
        top = np.concatenate([self.layers(block, inference)[1] for block in blocks(x)])
        return softmax(top.astype(float)) if top.shape[1] > 1 else top.astype(float)


@partial(jax.jit, static_argnums=0)
def _top_two(
    network: Architecture,
    params: Params,
    statistics: NamedArrays,
    summarize: Partial | None,
    x: jax.Array,
) -> Leaf:
    with jax.default_matmul_precision("highest"):  # Or a GPU's answers would differ from ONNX's.
        *_, below, top = activations(network, params, dict(statistics), x)
        return summarize(x, flatten(below)) if summarize else flatten(below), top


def _without_decoder(params: Params) -> Params:
    return {name: value for name, value in params.items() if name.startswith("f_")}
