"""The decoder, which reconstructs each level from its corrupted version and the level above."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp

from ladder.model._architecture import Architecture
from ladder.model._combinators import Combinator
from ladder.model._encoder import Pass, answers_from, in_precision
from ladder.model._layout import flatten, unflatten
from ladder.model._normalization import normalize
from ladder.model._parameters import Parameters


def decode(
    network: Architecture, params: Parameters, corrupted: Pass, wanted: Sequence[int]
) -> dict[int, jax.Array]:
    """Reconstructions of the `wanted` levels and of those that they rest on, channels last."""
    estimates: dict[int, jax.Array] = {}
    for index in network.decoded(wanted):
        level, z, u = network.levels[index], corrupted.z[index], None
        assert level.combinator is not None
        with jax.named_scope(f"decoder_{index}"):
            if level.combinator.vertical and index == network.top:
                u, _ = normalize(answers_from(corrupted.logits))
            elif level.combinator.vertical:
                u, _ = normalize(signal_from_above(network, params, index, estimates[index + 1]))
            combine = partial(_combine, level.combinator, params.get(f"g_{index}_combinator"))
            if network.per_unit(index):
                flat = combine(flatten(z), u)
                estimates[index] = unflatten(flat, level.shape)
            else:
                estimates[index] = combine(z, u)
    return estimates


@partial(jax.jit, static_argnums=0)
def _combine(
    combinator: Combinator, vectors: jax.Array | None, z: jax.Array, u: jax.Array | None
) -> jax.Array:
    """Apply a combinator. It is jitted, so that levels of one shape are traced only once."""
    rows = () if vectors is None else jnp.unstack(vectors)
    return combinator.combine(dict(zip(combinator.initial, rows, strict=True)), z, u)


def signal_from_above(
    network: Architecture, params: Parameters, index: int, estimate_above: jax.Array
) -> jax.Array:
    """The decoder's input at level `index`, before normalisation."""
    operands = in_precision(network, params.get(f"g_{index}_W"), estimate_above)
    signal = network.layer(index + 1).decode(*operands, network.levels[index].shape)
    return signal.astype(jnp.float32)


def has_decoder(network: Architecture, params: Parameters, index: int) -> bool:
    """Whether `params` can reconstruct a level. Decoders that no cost reaches start with none."""
    combinator = network.levels[index].combinator
    if combinator is None:
        return False
    needs_above = combinator.vertical and index < network.top
    has_own = not combinator.initial or f"g_{index}_combinator" in params
    return has_own and (not needs_above or has_decoder(network, params, index + 1))
