"""The training cost: cross-entropy on labelled rows, denoising on unlabelled ones."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from ladder.model._architecture import Architecture
from ladder.model._decoder import decode
from ladder.model._encoder import Noise, Pass, encode
from ladder.model._noise import normal
from ladder.model._parameters import Parameters


class Costs(NamedTuple):
    total: jax.Array
    classification: jax.Array
    #: Unweighted, by level.
    denoising: dict[int, jax.Array]
    passes: dict[str, Pass]


def noise_from(key: jax.Array) -> tuple[Noise, Noise]:
    """Independent noise for the labelled and the unlabelled rows."""

    def draw(half: int, level: int, shape: tuple[int, ...]) -> jax.Array:
        return normal(key, 2 * level + half, shape)

    return partial(draw, 0), partial(draw, 1)


def ladder_costs(
    network: Architecture,
    params: Parameters,
    batch: Mapping[str, jax.Array],
    noise: tuple[Noise, Noise],
    *,
    classify_unlabeled: bool = False,
    everything: bool = False,
) -> Costs:
    """The costs of a batch of `x_labeled`, `y` and `x_unlabeled`.

    Only the passes and decoders that the total needs are run. `classify_unlabeled` asks for the
    corrupted unlabelled pass in any case. `everything` adds the clean pass of the labelled rows and
    the denoising costs whose weight is 0.
    """
    with_decoder = [index for index, level in enumerate(network.levels) if level.combinator]
    wanted = with_decoder if everything else network.costed
    groups: dict[str, tuple[jax.Array, Noise | None]] = {
        "corrupted labelled": (batch["x_labeled"], noise[0])
    }
    if wanted or classify_unlabeled:
        groups["corrupted unlabelled"] = (batch["x_unlabeled"], noise[1])
    if any(index > 0 for index in wanted):
        groups["clean unlabelled"] = (batch["x_unlabeled"], None)
    if everything:
        groups["clean labelled"] = (batch["x_labeled"], None)
    passes = dict(zip(groups, encode(network, params, list(groups.values())), strict=True))

    classification = cross_entropy(passes["corrupted labelled"].logits, batch["y"]).mean()
    denoising = {}
    if wanted:
        corrupted = passes["corrupted unlabelled"]
        estimates = decode(network, params, corrupted, wanted)
        for index in wanted:
            clean = passes["clean unlabelled"] if index else corrupted
            denoising[index] = _denoising_cost(network, index, estimates[index], clean)
    weighted = (network.levels[index].cost * denoising[index] for index in network.costed)
    return Costs(sum(weighted, classification), classification, denoising, passes)


def cross_entropy(logits: jax.Array, y: jax.Array) -> jax.Array:
    """`-log p[y]` for each row."""
    chosen = y[:, None] == jnp.arange(logits.shape[1])[None]
    return -jnp.where(chosen, jax.nn.log_softmax(logits), 0).sum(axis=1)


def input_spread(params: Parameters) -> jax.Array:
    """The root of the number of inputs in use. Normalisation ignores scale, and so does this."""
    squares = jnp.square(params["f_1_W"]).sum(axis=1) + 1e-12
    return jnp.sqrt(squares).sum() / jnp.sqrt(squares.sum())


def _denoising_cost(
    network: Architecture, index: int, estimate: jax.Array, clean: Pass
) -> jax.Array:
    scale = clean.scale[index]
    if scale is None:
        error = estimate - clean.pre[index]
    elif network.normalize_estimates:
        # Estimate and target are normalised by the same statistics, so the mean cancels.
        error = (estimate - clean.pre[index]) * scale
    else:
        error = estimate - clean.z[index]
    return jnp.square(error).mean()
