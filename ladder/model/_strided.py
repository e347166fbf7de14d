"""Strided correlation of images as one matrix product with a copy of every window."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ladder.model._chunks import Pair, map_chunks

Padding = tuple[tuple[int, int], ...]


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def correlate_windows(x: jax.Array, kernel: jax.Array, padding: Padding, stride: int) -> jax.Array:
    """Correlate the padded images with a kernel of shape (K, K, in, out), at a stride."""
    windows_of = partial(_windows, size=len(kernel), padding=padding, stride=stride)

    def of_chunk(chunk: jax.Array) -> Pair:
        windows = windows_of(chunk)
        y = as_matrix(windows) @ as_matrix(kernel)
        return y.reshape(*windows.shape[:3], -1), jnp.zeros(())

    return map_chunks(of_chunk, [x], math.prod(jax.eval_shape(windows_of, x).shape[1:]))[0]


def _forward(
    x: jax.Array, kernel: jax.Array, padding: Padding, stride: int
) -> tuple[jax.Array, Pair]:
    return correlate_windows(x, kernel, padding, stride), (x, kernel)


def _backward(padding: Padding, stride: int, operands: Pair, dy: jax.Array) -> Pair:
    x, kernel = operands
    windows_of = partial(_windows, size=len(kernel), padding=padding, stride=stride)
    transposed = as_matrix(kernel).T

    def of_chunk(x: jax.Array, dy: jax.Array) -> Pair:
        windows, add_up = jax.vjp(windows_of, x)
        (dx,) = add_up((as_matrix(dy) @ transposed).reshape(windows.shape))
        # The sum over the chunks would lose its smaller terms in half precision.
        return dx, jnp.dot(as_matrix(windows).T, as_matrix(dy), preferred_element_type=jnp.float32)

    dx, dkernel = map_chunks(of_chunk, [x, dy], math.prod(dy.shape[1:3]) * transposed.shape[1])
    return dx, dkernel.reshape(kernel.shape).astype(kernel.dtype)


correlate_windows.defvjp(_forward, _backward)


def _windows(x: jax.Array, size: int, padding: Padding, stride: int) -> jax.Array:
    """For each window, its cells' channels side by side."""
    x = jnp.pad(x, [(0, 0), *padding, (0, 0)])
    down, across = (cells - size + 1 for cells in x.shape[1:3])
    cells = [
        x[:, top : top + down : stride, left : left + across : stride]
        for top, left in np.ndindex(size, size)
    ]
    return jnp.concatenate(cells, -1)


def as_matrix(x: jax.Array) -> jax.Array:
    return x.reshape(-1, x.shape[-1])
