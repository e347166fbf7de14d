"""Prediction with fixed statistics, so that no row's answer depends on the rows beside it."""

from functools import partial

import jax
import numpy as np

from ladder.model._architecture import Architecture
from ladder.model._encoder import activate, answers_from, encode, transform
from ladder.model._layout import channels_last, flatten
from ladder.model._normalization import EPSILON, moments
from ladder.model._parameters import Parameters

#: `mean_<l>` and `variance_<l>` for each level above the input.
Statistics = dict[str, jax.Array]


@partial(jax.jit, static_argnums=0)
def batch_statistics(network: Architecture, params: Parameters, x: jax.Array) -> Statistics:
    """The clean encoder's statistics on one batch, with the original's correction n / (n - 1)."""
    (clean,) = encode(network, params, [(x, None)])
    statistics = {}
    for index, pre in enumerate(clean.pre[1:], 1):
        mean, variance = moments(pre)
        statistics[f"mean_{index}"] = mean
        statistics[f"variance_{index}"] = variance * (len(x) / (len(x) - 1))
    return statistics


def activations(
    network: Architecture, params: Parameters, statistics: Statistics, x: jax.Array
) -> list[jax.Array]:
    """The clean activations of each level, channels last. The last entry holds the logits."""
    levels = [channels_last(x)]
    for index in range(1, len(network.levels)):
        centred = transform(network, params, index, levels[-1]) - statistics[f"mean_{index}"]
        z = centred * jax.lax.rsqrt(statistics[f"variance_{index}"] + EPSILON)
        levels.append(activate(network, params, index, z))
    return levels


def initial_statistics(network: Architecture) -> dict[str, np.ndarray]:
    return {
        f"{name}_{index}": np.full(level.shape[0], start, np.float32)
        for index, level in enumerate(network.levels[1:], 1)
        for name, start in (("mean", 0), ("variance", 1))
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
