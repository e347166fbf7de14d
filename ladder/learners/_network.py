"""A trained ladder's clean encoder, run over many rows in batches of one fixed size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from ladder.base import Leaf, NamedArrays, Params
from ladder.config import Config, NetworkSettings
from ladder.data import Rows, blocks, take
from ladder.devices import fetched, local_device
from ladder.learners._bins import Bins
from ladder.learners._ladder_settings import encoder_for
from ladder.model import Architecture, Ladder, activations, flatten
from ladder.tasks import softmax

_Weights = tuple[Params, NamedArrays, Bins | None]

_PATH_STEPS = 3
#: In standard deviations of a feature.
_LONGEST_STEP = 2.0


class Inference(NamedTuple):
    """The device and batch size for predicting. They change the results only by rounding."""

    device: str | None
    batch_size: int

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.launch.device, config.cadence.valid_batch_size)


@dataclass(frozen=True, eq=False)
class Network:
    """A trained encoder.

    Attributes:
        input_shape: That of the first layer's input, with any inputs that the `bins` add.
        statistics: The means and variances that batch normalisation uses in prediction.
    """

    settings: NetworkSettings
    input_shape: tuple[int, ...]
    params: Params
    statistics: NamedArrays
    bins: Bins | None = None

    @classmethod
    def measured(
        cls,
        settings: NetworkSettings,
        params: Params,
        x: Rows,
        batches: Sequence[np.ndarray],
        inference: Inference,
    ) -> Self:
        """Return a network with its normalisation statistics averaged over `batches` of rows."""
        encoder, device = encoder_for(settings, x.shape[1:]), local_device(inference.device)
        placed = jax.device_put(_without_decoder(params), device)
        per_batch = list(
            fetched(encoder.statistics(placed, jax.device_put(take(x, b), device)) for b in batches)
        )
        means = {name: np.mean([one[name] for one in per_batch], axis=0) for name in per_batch[0]}
        return cls(settings, tuple(x.shape[1:]), params, means)

    @property
    def encoder(self) -> Ladder:
        return encoder_for(self.settings, self.input_shape)

    @property
    def num_features(self) -> int:
        return math.prod(self.encoder.architecture.levels[-2].shape)

    def shifted(self, offsets: np.ndarray) -> Self:
        """Return a copy with `offsets` added to the top layer's outputs."""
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
        device = local_device(inference.device)
        fixed = jax.device_put((self._weights, summarize), device)
        compute = partial(_top_two, self.encoder.architecture, *fixed)
        results = fetched(map(compute, _batches(x, inference.batch_size)))
        below, top = (np.concatenate(parts)[: x.shape[0]] for parts in zip(*results, strict=True))
        return below, top

    def integrated_gradients(
        self, mean: np.ndarray, x: np.ndarray, weights: np.ndarray, inference: Inference
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's part in a weighted sum of top outputs, and its mean gradient.

        Both are taken along a line to each row (Sundararajan et al. 2017). It starts at `mean`,
        or where the outputs are scores of classes, at a nearby point that is undecided.

        Args:
            weights: For each row, those of the first outputs.
        """
        device, size = local_device(inference.device), inference.batch_size
        width = x.shape[1]
        # A few points on the line would miss a bin's steep rise, so bins count as inputs here.
        if self.bins:
            mean, x = self.bins.added_to(mean[None])[0], self.bins.added_to(x)
        fixed = jax.device_put(((*self._weights[:2], None), mean), device)
        compute = partial(_integrated_gradients, self.encoder.architecture, *fixed)
        batches = _batches(x, size), _batches(weights.astype(np.float32), size)
        results = zip(*fetched(map(compute, *batches)), strict=True)
        parts, gradients = (np.concatenate(blocks)[: len(x)] for blocks in results)
        if self.bins:
            for place, feature in enumerate(self.bins.features, width):
                parts[:, feature] += parts[:, place]
        return parts[:, :width], gradients[:, :width]

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        """Probabilities, or a single output as it is."""
        top = np.concatenate([self.layers(block, inference)[1] for block in blocks(x)])
        return softmax(top.astype(float)) if top.shape[1] > 1 else top.astype(float)

    @property
    def _weights(self) -> _Weights:
        return _without_decoder(self.params), self.statistics, self.bins


def _activations(network: Architecture, trained: _Weights, x: jax.Array) -> list[jax.Array]:
    params, statistics, bins = trained
    return activations(network, params, dict(statistics), bins.added_to(x) if bins else x)


@partial(jax.jit, static_argnums=0)
def _top_two(
    network: Architecture,
    trained: _Weights,
    summarize: Partial | None,
    x: jax.Array,
) -> Leaf:
    with jax.default_matmul_precision("highest"):  # Or a GPU's answers would differ from ONNX's.
        *_, below, top = _activations(network, trained, x)
        return summarize(x, flatten(below)) if summarize else flatten(below), top


@partial(jax.jit, static_argnums=0)
def _integrated_gradients(
    network: Architecture,
    trained: _Weights,
    mean: jax.Array,
    x: jax.Array,
    weights: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    def scores(points: jax.Array) -> jax.Array:
        top = _activations(network, trained, points)[-1]
        return (top[:, : weights.shape[1]] * weights).sum(axis=1)

    gradient = jax.grad(lambda points: scores(points).sum())
    start = jnp.broadcast_to(mean, x.shape)
    if weights.shape[1] > 1:
        # If the mean row has this answer too, no column would seem to matter. One step of Newton's
        # method takes the start to where the answer changes.
        slopes = gradient(start)
        steepness = jnp.linalg.norm(slopes, axis=1, keepdims=True) + 1e-9
        start -= (scores(start)[:, None] / steepness).clip(0, _LONGEST_STEP) * slopes / steepness
    shares = ((np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS).tolist()
    gradients = jnp.stack([gradient(start + share * (x - start)) for share in shares]).mean(axis=0)
    return (x - start) * gradients, gradients


def _batches(x: Rows, size: int) -> Iterator[np.ndarray]:
    """Yield batches of one size. The last repeats rows to fill up."""
    count = x.shape[0]
    for start in range(0, count, size):
        if isinstance(x, np.ndarray) and start + size <= count:
            yield x[start : start + size]
        else:
            yield take(x, np.resize(np.arange(start, min(start + size, count)), size))


def _without_decoder(params: Params) -> Params:
    return {name: value for name, value in params.items() if name.startswith("f_")}
