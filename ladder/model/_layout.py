"""Shapes are declared channels first, as the original prints them; arrays run channels last."""

import jax
import jax.numpy as jnp

Shape = tuple[int, ...]


def channels_last(x: jax.Array) -> jax.Array:
    return jnp.moveaxis(x, 1, -1)


def channels_first(x: jax.Array) -> jax.Array:
    return jnp.moveaxis(x, -1, 1)


def flatten(x: jax.Array) -> jax.Array:
    """A channels-last batch as a matrix, its columns in the order of the declared shape."""
    return channels_first(x).reshape(len(x), -1)


def unflatten(x: jax.Array, shape: Shape) -> jax.Array:
    """The inverse of `flatten`."""
    return channels_last(x.reshape(len(x), *shape))
