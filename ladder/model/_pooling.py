"""Max pooling and global mean pooling."""

import math
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp

from ladder.model._convolution import require_extent
from ladder.model._layers import Layer
from ladder.model._layout import Shape


@dataclass(frozen=True)
class MaxPool(Layer):
    stride: int
    size: int

    activated = False

    def output_shape(self, below: Shape) -> Shape:
        require_extent(below)
        return (below[0], *map(self._windows, below[1:]))

    def encode(self, weights: jax.Array | None, h: jax.Array) -> jax.Array:
        overhang = [(self._windows(n) - 1) * self.stride + self.size - n for n in h.shape[1:-1]]
        padding = [(0, 0), *[(0, max(0, cells)) for cells in overhang], (0, 0)]
        padded = jnp.pad(h, padding, constant_values=-jnp.inf)
        if self.stride == self.size:
            return _tile_maxima(padded, self.size)
        window, strides = ((1, *[n] * len(overhang), 1) for n in (self.size, self.stride))
        return jax.lax.reduce_window(padded, -jnp.inf, jax.lax.max, window, strides, "VALID")

    def decode(self, weights: jax.Array | None, estimate: jax.Array, below: Shape) -> jax.Array:
        spread = estimate
        for axis in range(1, len(below)):
            spread = jnp.repeat(spread, self.stride, axis)
        spread = spread[:, *(slice(n) for n in below[1:])]
        # Overlapping windows reach past the last stride; those cells belong to the last window.
        missing = [(0, n - have) for n, have in zip(below[1:], spread.shape[1:-1], strict=True)]
        return jnp.pad(spread, [(0, 0), *missing, (0, 0)], mode="edge")

    def shape_rule(self, below: Shape) -> str:
        sizes = " and ".join(f"{n} gives {self._windows(n)}" for n in dict.fromkeys(below[1:]))
        return f"Max pooling keeps the partial window at the edge, so sizes round up: {sizes}."

    def _windows(self, size: int) -> int:
        if self.stride >= self.size:
            return math.ceil(size / self.stride)
        return max(0, math.ceil((size - self.size) / self.stride)) + 1


def _tiles(h: jax.Array, size: int) -> tuple[jax.Array, tuple[int, ...]]:
    """`h` with each spatial axis split in two, and the axes that run within a tile."""
    halves = [part for n in h.shape[1:-1] for part in (n // size, size)]
    return h.reshape(len(h), *halves, h.shape[-1]), tuple(range(2, len(halves) + 1, 2))


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _tile_maxima(h: jax.Array, size: int) -> jax.Array:
    """Pooling without overlap. Its gradient needs no scatter, and each tie gets all of it."""
    tiles, within = _tiles(h, size)
    return tiles.max(within)


def _forward(h: jax.Array, size: int) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    maxima = _tile_maxima(h, size)
    return maxima, (h, maxima)


def _backward(size: int, saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array]:
    h, maxima = saved
    tiles, within = _tiles(h, size)
    chosen = tiles == jnp.expand_dims(maxima, within)
    return (jnp.where(chosen, jnp.expand_dims(dy, within), 0).reshape(h.shape),)


_tile_maxima.defvjp(_forward, _backward)


@dataclass(frozen=True)
class GlobalMeanPool(Layer):
    activated = False

    def output_shape(self, below: Shape) -> Shape:
        require_extent(below)
        return (below[0], *[1] * (len(below) - 1))

    def encode(self, weights: jax.Array | None, h: jax.Array) -> jax.Array:
        # This factor is kept from the original program. Normalisation cancels it, but it changes
        # the denoising cost.
        factor = h.shape[-2] * math.sqrt(3)
        return h.mean(tuple(range(1, h.ndim - 1)), keepdims=True) * factor

    def decode(self, weights: jax.Array | None, estimate: jax.Array, below: Shape) -> jax.Array:
        return jnp.broadcast_to(estimate, (len(estimate), *below[1:], below[0]))
