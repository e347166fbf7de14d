"""Batch normalisation over every axis but the last. It is jitted, to be traced once a shape."""

import math
from collections.abc import Callable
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
    """Broadcast a vector to `shape`, with a gradient that is computed by `column_sum`."""
    return jnp.broadcast_to(vector, shape)


broadcast.defvjp(lambda v, shape: (broadcast(v, shape), None), lambda _, __, g: (column_sum(g),))


def moments(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The mean and the biased variance of each unit or channel."""
    total, count = column_sum(x), math.prod(x.shape[:-1])
    # Were this `x - mean`, XLA would share it with the caller's, and write it to memory to do so.
    centred = x + total / -count
    return total / count, column_mean(jnp.square(centred))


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


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def normalize_and_activate(
    x: jax.Array, gain: jax.Array, bias: jax.Array, activation: Callable[[jax.Array], jax.Array]
) -> jax.Array:
    """`activation(normalize(x) * gain + bias)`, with a gradient that keeps only its input."""
    return _activated_forward(x, gain, bias, activation)[0]


@partial(jax.jit, static_argnums=3)
def _activated_forward(
    x: jax.Array, gain: jax.Array, bias: jax.Array, activation: Callable[[jax.Array], jax.Array]
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    mean, variance = moments(x)
    scale = jax.lax.rsqrt(variance + EPSILON)
    return activation((x - mean) * (scale * gain) + bias), (x, gain, bias, mean, scale)


@partial(jax.jit, static_argnums=0)
def _activated_backward(
    activation: Callable[[jax.Array], jax.Array], saved: tuple[jax.Array, ...], dh: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    x, gain, bias, mean, scale = saved
    centred = x - mean
    (dy,) = jax.vjp(activation, centred * (scale * gain) + bias)[1](dh)
    dbias, dgain = column_sum(dy), column_sum(dy * centred) * scale
    count = math.prod(x.shape[:-1])
    dx = scale * gain * (dy - dbias / count - centred * (scale * dgain / count))
    return dx, dgain, dbias


normalize_and_activate.defvjp(lambda *a: _activated_forward(*a), _activated_backward)
