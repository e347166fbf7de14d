"""The interface of a layer, and the fully connected one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import PyTree
from ladder.model._layout import Shape, flatten
from ladder.model._normalization import normalize

#: One array, a dict of arrays, or None for a layer that has none.
Weights: TypeAlias = PyTree
#: `normalize(number, x)` is a batch normalisation within a layer, which numbers its own from 0.
Normalize = Callable[[int, jax.Array], jax.Array]


def by_the_batch(number: int, x: jax.Array) -> jax.Array:
    return normalize(x)[0]


class Layer(ABC):
    """The operation between two levels of the ladder, and the decoder's way back down.

    Normalisation, noise, bias and activation are added around it. Shapes are per example and
    channels first, as `describe` prints them. Arrays are whole batches with the channels last.
    Layers must be hashable, which a frozen dataclass is. `Block` makes one from a function alone.
    """

    #: Whether `decode` returns a matrix, so that the combinator below works unit by unit.
    flattens: ClassVar[bool] = False
    #: Whether a bias and an activation follow.
    activated: bool = True

    @abstractmethod
    def output_shape(self, below: Shape) -> Shape:
        """The shape that `encode` gives. Raise `BadInput` if the layer cannot take `below`."""

    @abstractmethod
    def encode(self, weights: Weights, h: jax.Array) -> jax.Array:
        """Map a batch of the level below to this one."""

    @abstractmethod
    def decode(self, weights: Weights, estimate: jax.Array, below: Shape) -> jax.Array:
        """Map a reconstruction of this level to a signal with the shape of the level below."""

    def encode_with(self, weights: Weights, h: jax.Array, normalize: Normalize) -> jax.Array:
        """`encode`, for a layer with batch normalisation inside it.

        `normalize(number, x)` uses the batch's statistics in training and stored ones afterwards.
        """
        return self.encode(weights, h)

    def normalized_within(self) -> list[int]:
        """The channels of each array that `encode_with` normalises, by its number."""
        return []

    def encoder_weights(self, below: Shape, rng: np.random.RandomState) -> Weights:
        """The initial weights for `encode`, if it has any."""
        return None

    def decoder_weights(self, below: Shape, rng: np.random.RandomState) -> Weights:
        """The initial weights for `decode`, if it has any."""
        return None

    def shape_rule(self, below: Shape) -> str:
        """A sentence on how `output_shape` follows from `below`, shown if the two disagree."""
        return ""


@dataclass(frozen=True)
class Dense(Layer):
    """A fully connected layer with `units` outputs. It flattens its input."""

    units: int

    flattens = True

    def output_shape(self, below: Shape) -> Shape:
        return (self.units,)

    def encode(self, weights: jax.Array | None, h: jax.Array) -> jax.Array:
        assert weights is not None
        return _product(flatten(h), weights)

    def decode(self, weights: jax.Array | None, estimate: jax.Array, below: Shape) -> jax.Array:
        assert weights is not None
        return _product(estimate, weights)

    def encoder_weights(self, below: Shape, rng: np.random.RandomState) -> np.ndarray:
        return normal_matrix(math.prod(below), self.units, rng)

    def decoder_weights(self, below: Shape, rng: np.random.RandomState) -> np.ndarray:
        return normal_matrix(self.units, math.prod(below), rng)


@jax.custom_vjp
def _product(x: jax.Array, weights: jax.Array) -> jax.Array:
    """Multiply matrices of any precision, accumulating the result in float32."""
    return jnp.dot(x, weights, preferred_element_type=jnp.float32)


def _backward(operands: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, weights = operands
    dy = dy.astype(x.dtype)
    # On a CPU, XLA widens bfloat16 to float32 before any product whose operand is a transpose.
    dx = jax.lax.dot_general(dy, weights, (((1,), (1,)), ((), ())), None, jnp.float32)
    transposed = x.T
    if x.dtype == jnp.bfloat16:
        transposed = jax.lax.platform_dependent(transposed, cpu=_copied, default=lambda same: same)
    return dx.astype(x.dtype), _product(transposed, dy).astype(weights.dtype)


def _copied(matrix: jax.Array) -> jax.Array:
    """Return a row-major copy of a matrix, which XLA cannot optimise away."""
    return jax.lax.optimization_barrier(matrix.ravel()).reshape(matrix.shape)


_product.defvjp(lambda x, weights: (_product(x, weights), (x, weights)), _backward)


def normal_matrix(inputs: int, outputs: int, rng: np.random.RandomState) -> np.ndarray:
    return rng.standard_normal((inputs, outputs)) / math.sqrt(inputs)
