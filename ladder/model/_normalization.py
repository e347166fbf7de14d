"""Batch normalisation over every axis but the last. It is jitted, to be traced once a shape."""

import math
from functools import partial

import jax
import jax.numpy as jnp

EPSILON = 1e-10


def column_sum(x: jax.Array) -> jax.Array:
    if x.ndim == 2:  # On a CPU, a product is quicker than a reduction of so few rows.
        return jnp.dot(jnp.ones(len(x), x.dtype), x, precision="highest")
    return x.sum(tuple(range(x.ndim - 1)))


def column_mean(x: jax.Array) -> jax.Array:
    return column_sum(x) / math.prod(x.shape[:-1])


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def broadcast(vector: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Its gradient is a `column_sum`."""
    return jnp.broadcast_to(vector, shape)


broadcast.defvjp(lambda v, shape: (broadcast(v, shape), None), lambda _, __, g: (column_sum(g),))


def moments(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The mean and the biased variance of each unit or channel."""
    mean = column_mean(x)
    return mean, column_mean(jnp.square(x - mean))


@jax.custom_vjp
@jax.jit
def normalize(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The normalised batch, and the reciprocal of the standard deviation that it was divided by."""
    mean, variance = moments(x)
    scale = jax.lax.rsqrt(variance + EPSILON)
    return (x - mean) * scale, scale


Pair = tuple[jax.Array, jax.Array]


def _forward(x: jax.Array) -> tuple[Pair, Pair]:
    result = normalize.fun(x)
    return result, result


@jax.jit
def _backward(result: Pair, cotangents: Pair) -> tuple[jax.Array]:
    (z, scale), (dz, dscale) = result, cotangents
    along_z = column_mean(dz * z) + dscale * scale / math.prod(z.shape[:-1])
    return (scale * (dz - column_mean(dz) - z * along_z),)


normalize.defvjp(_forward, _backward)
