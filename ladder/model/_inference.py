"""Prediction with fixed statistics, so that no row's answer depends on the rows beside it."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np

from ladder.model._architecture import Architecture
from ladder.model._encoder import activate, answers_from, transform
from ladder.model._layout import channels_last, flatten
from ladder.model._normalization import EPSILON, moments, normalize
from ladder.model._parameters import Parameters

#: `mean_<l>` and `variance_<l>` for each level above the input, and `mean_<l>_<n>` and
#: `variance_<l>_<n>` for each normalisation within its layer.
Statistics = dict[str, jax.Array]


@partial(jax.jit, static_argnums=0)
def batch_statistics(network: Architecture, params: Parameters, x: jax.Array) -> Statistics:
    """The clean encoder's statistics on one batch, with the original's correction n / (n - 1)."""
    statistics = {}

    def measuring(name: str, pre: jax.Array) -> jax.Array:
        mean, variance = moments(pre)
        statistics[f"mean_{name}"] = mean
        statistics[f"variance_{name}"] = variance * (len(x) / (len(x) - 1))
        return normalize(pre)[0]

    _levels(network, params, x, measuring)
    return statistics


def activations(
    network: Architecture, params: Parameters, statistics: Statistics, x: jax.Array
) -> list[jax.Array]:
    """The clean activations of each level, channels last. The last entry holds the logits."""

    def stored(name: str, pre: jax.Array) -> jax.Array:
        centred = pre - statistics[f"mean_{name}"]
        return centred * jax.lax.rsqrt(statistics[f"variance_{name}"] + EPSILON)

    return _levels(network, params, x, stored)


def _levels(
    network: Architecture,
    params: Parameters,
    x: jax.Array,
    normalized: Callable[[str, jax.Array], jax.Array],
) -> list[jax.Array]:
    def within(index: int, number: int, pre: jax.Array) -> jax.Array:
        return normalized(f"{index}_{number}", pre)

    levels = [channels_last(x)]
    for index in range(1, len(network.levels)):
        pre = transform(network, params, index, levels[-1], partial(within, index))
        levels.append(activate(network, params, index, normalized(str(index), pre)))
    return levels


def initial_statistics(network: Architecture) -> dict[str, np.ndarray]:
    channels: dict[str, int] = {}
    for index, level in enumerate(network.levels[1:], 1):
        within = enumerate(network.layer(index).normalized_within())
        channels |= {f"{index}_{n}": count for n, count in within} | {str(index): level.shape[0]}
    return {
        f"{moment}_{name}": np.full(count, start, np.float32)
        for name, count in channels.items()
        for moment, start in (("mean", 0), ("variance", 1))
    }


@partial(jax.jit, static_argnums=0)
def answers(
    network: Architecture, params: Parameters, statistics: Statistics, x: jax.Array
) -> jax.Array:
    return answers_from(activations(network, params, statistics, x)[-1])


@partial(jax.jit, static_argnums=0)
def top_features(
    network: Architecture, params: Parameters, statistics: Statistics, x: jax.Array
) -> jax.Array:
    return flatten(activations(network, params, statistics, x)[-2])
