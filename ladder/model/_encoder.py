"""The encoder, run on several groups of rows at once, each with its own batch statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp

from ladder.base import BadInput
from ladder.model._activations import ACTIVATIONS
from ladder.model._architecture import Architecture
from ladder.model._convolution import Convolution
from ladder.model._layers import Dense, Normalize, Weights, by_the_batch
from ladder.model._layout import channels_last, flatten
from ladder.model._normalization import normalize
from ladder.model._parameters import Parameters

#: Unit normals for a level, in the given channels-last shape.
Noise = Callable[[int, tuple[int, ...]], jax.Array]

NO_FEATURES = (
    "A cost term needs the features below the network's head. Give Backbone `num_features`, and "
    "let `apply` return the logits, the state and the features."
)


@dataclass
class Pass:
    """What one batch leaves at each level of the encoder, in lists from the input up.

    Arrays have the channels last. Each level computes `z = (pre - mean) * scale + noise`, by the
    batch's own statistics, and then `h = activation((z + b) * c)`. The input is not normalised.

    Attributes:
        pre: The layer's output; at level 0, the input.
        scale: The reciprocal of its standard deviation; None at level 0.
        z: The normalised values, with any noise.
        h: The activations. The top level stops short of the softmax.
    """

    pre: list[jax.Array] = field(default_factory=list)
    scale: list[jax.Array | None] = field(default_factory=list)
    z: list[jax.Array] = field(default_factory=list)
    h: list[jax.Array] = field(default_factory=list)

    @property
    def logits(self) -> jax.Array:
        """The top level's `h`, of shape (rows, outputs)."""
        return self.h[-1]

    @property
    def features(self) -> jax.Array:
        """The activations below the top level, of shape (rows, features).

        Raises:
            BadInput: If the network is a `Backbone` that gives none.
        """
        if len(self.h) < 2:
            raise BadInput(NO_FEATURES)
        return flatten(self.h[-2])


def encode(
    network: Architecture, params: Parameters, groups: Sequence[tuple[jax.Array, Noise | None]]
) -> list[Pass]:
    """Encode each channels-first batch, corrupted if it comes with noise and clean otherwise."""
    passes = [Pass() for _ in groups]
    for index, level in enumerate(network.levels):
        with jax.named_scope(f"encoder_{index}"):
            if index == 0:
                inputs = [channels_last(x) for x, _ in groups]
            else:
                inputs = _transform_all(
                    network, params, index, [current.h[-1] for current in passes]
                )
            for current, pre, (_, noise) in zip(passes, inputs, groups, strict=True):
                z, scale = normalize(pre) if index else (pre, None)
                if noise is not None and level.noise:
                    z += level.noise * noise(index, z.shape)
                current.pre.append(pre)
                current.scale.append(scale)
                current.z.append(z)
                current.h.append(activate(network, params, index, z))
    return passes


def transform(
    network: Architecture,
    params: Parameters,
    index: int,
    h: jax.Array,
    within: Normalize = by_the_batch,
) -> jax.Array:
    """Apply the layer of level `index` to the activations of the level below."""
    operands = in_precision(network, params.get(f"f_{index}_W"), h)
    return network.layer(index).encode_with(*operands, within).astype(jnp.float32)


def activate(network: Architecture, params: Parameters, index: int, z: jax.Array) -> jax.Array:
    """Bias, scale and activation. The top level stops short of the softmax, at the logits."""
    level = network.levels[index]
    if level.biased:
        z = z + params[f"f_{index}_b"]
    if level.scaled:
        z = z * params[f"f_{index}_c"]
    return flatten(z) if index == network.top else ACTIVATIONS[level.activation](z)


def in_precision(
    network: Architecture, weights: Weights, x: jax.Array
) -> tuple[Weights, jax.Array]:
    """The operands of a layer in the network's precision. Layers without weights stay float32."""
    if weights is None:
        return None, x
    return jax.tree.map(lambda w: w.astype(network.precision), weights), x.astype(network.precision)


def _transform_all(
    network: Architecture, params: Parameters, index: int, batches: list[jax.Array]
) -> list[jax.Array]:
    def together() -> list[jax.Array]:
        """Transform all groups in one product, which reads the weights once."""
        joined = transform(network, params, index, jnp.concatenate(batches))
        return list(jax.lax.split(joined, [len(h) for h in batches]))

    def apart() -> list[jax.Array]:
        return [transform(network, params, index, h) for h in batches]

    layer = network.layer(index)
    if isinstance(layer, Convolution) and len(batches) > 1:
        # On a CPU the groups run apart, since smaller arrays fit its cache.
        return jax.lax.platform_dependent(cpu=apart, default=together)
    # A user's layer may look across the rows, which must not mix the groups.
    return together() if isinstance(layer, Dense) else apart()


def answers_from(logits: jax.Array) -> jax.Array:
    """Class probabilities, or a single output as it is."""
    return jax.nn.softmax(logits) if logits.shape[1] > 1 else logits
