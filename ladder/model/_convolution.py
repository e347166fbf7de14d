"""Convolution over signals and images."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput
from ladder.model._correlation import correlate
from ladder.model._layers import Layer
from ladder.model._layout import Shape


@dataclass(frozen=True)
class Convolution(Layer):
    """A convolution layer. Its kernels are (out, in, K) or (out, in, K, K), as in the original."""

    filters: int
    size: int
    stride: int
    full: bool

    @property
    def _padding(self) -> int:
        return self.size - 1 if self.full else 0

    def output_shape(self, below: Shape) -> Shape:
        require_extent(below)
        if not self.full and self.size > min(below[1:]):
            raise BadInput(
                f"its kernel of size {self.size} is larger than its input {below}. "
                "Use a smaller kernel, convf, or less pooling below it."
            )
        sizes = ((n + 2 * self._padding - self.size) // self.stride + 1 for n in below[1:])
        return (self.filters, *sizes)

    def encode(self, weights: jax.Array | None, h: jax.Array) -> jax.Array:
        assert weights is not None
        # The original reverses the kernel at stride 1 only.
        kernel = _reverse(weights) if self.stride == 1 else weights
        padding = [(self._padding, self._padding)] * (h.ndim - 2)
        return correlate(h, _outputs_last(kernel), padding, stride=self.stride)

    def decode(self, weights: jax.Array | None, estimate: jax.Array, below: Shape) -> jax.Array:
        assert weights is not None
        before = self.size - 1 - self._padding
        padding = [
            (before, wanted + self._padding - ((size - 1) * self.stride + 1))
            for wanted, size in zip(below[1:], estimate.shape[1:-1], strict=True)
        ]
        return correlate(estimate, _outputs_last(_reverse(weights)), padding, spread=self.stride)

    def encoder_weights(self, below: Shape, rng: np.random.RandomState) -> np.ndarray:
        return self._uniform_kernel(below[0], self.filters, len(below) - 1, rng)

    def decoder_weights(self, below: Shape, rng: np.random.RandomState) -> np.ndarray:
        return self._uniform_kernel(self.filters, below[0], len(below) - 1, rng)

    def shape_rule(self, below: Shape) -> str:
        return (
            f"A convolution turns size n into (n + {2 * self._padding} - {self.size}) "
            f"// {self.stride} + 1."
        )

    def _uniform_kernel(
        self, inputs: int, outputs: int, axes: int, rng: np.random.RandomState
    ) -> np.ndarray:
        bound = math.sqrt(3 / (inputs * self.size**axes))
        return rng.uniform(-bound, bound, (outputs, inputs, *[self.size] * axes))


def require_extent(below: Shape) -> None:
    """Refuse an input that is neither a signal nor an image."""
    if len(below) not in (2, 3):
        raise BadInput(
            f"it needs a signal (channels, time) or an image (channels, height, width), but its "
            f"input is {below}. Put it below the fully connected layers, or give `input_shape`."
        )


def _reverse(kernel: jax.Array) -> jax.Array:
    return jnp.flip(kernel, tuple(range(2, kernel.ndim)))


def _outputs_last(kernel: jax.Array) -> jax.Array:
    return jnp.moveaxis(kernel, (1, 0), (-2, -1))
