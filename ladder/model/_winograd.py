"""Correlation with 3 × 3 kernels by Winograd's F(4 × 4, 3 × 3) (Lavin and Gray 2016).

A tile `d` of 6 × 6 inputs and a kernel `g` give 4 × 4 outputs with a quarter of the products:

    y = Aᵀ [(G g Gᵀ) * (Bᵀ d B)] A

The sum over channels makes `*` a matrix product for each of the 36 cells. Everything is computed in
float32, as the transforms magnify rounding errors.
"""

import math
from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from ladder.model._chunks import Pair, map_chunks

Margins = tuple[int, int]

_OUTPUTS, _INPUTS = 4, 6
#: Where the polynomials are evaluated, besides infinity. These round less than 0, ±1 and ±2.
_POINTS = np.array([0, 0.75, -0.75, 1.5, -1.5])
#: With fewer channels, the transforms cost more than the products that they save.
_FEWEST_CHANNELS = 16
#: Fewer products take about a millisecond, which does not repay a second more of compiling.
_FEWEST_PRODUCTS = 30_000_000


def _evaluation(terms: int) -> np.ndarray:
    """The matrix from a polynomial's coefficients to its values at the points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_A, _G = _evaluation(_OUTPUTS), _evaluation(3)
_B = np.linalg.inv(_evaluation(_INPUTS)).round(12)
_KERNEL_TRANSFORM = np.kron(_G, _G).astype(np.float32)


def suits(x: jax.Array, kernel: jax.Array, margins: Margins) -> bool:
    """Whether this method applies, and its whole tiles take at most half the plain products."""
    size = _output_size(x, margins)
    return (
        kernel.shape[:2] == (3, 3)
        and x.dtype != jnp.float64
        and min(kernel.shape[2:]) >= _FEWEST_CHANNELS
        and len(x) * math.prod(size) * kernel.size >= _FEWEST_PRODUCTS
        and 2 * _values_per_channel(size) <= 9 * math.prod(size)
    )


@partial(jax.jit, static_argnums=2)
def correlate(x: jax.Array, kernel: jax.Array, margins: Margins) -> jax.Array:
    """Correlate `x`, padded by the margins, with a kernel of shape (3, 3, in, out)."""
    size, spectrum = _output_size(x, margins), _kernel_spectrum(kernel)

    def of_chunk(chunk: jax.Array) -> Pair:
        return _image(_input_spectrum(chunk, margins) @ spectrum, size).astype(x.dtype), jnp.zeros(
            ()
        )

    return map_chunks(of_chunk, [x], _values_per_channel(size) * max(kernel.shape[2:]))[0]


@partial(jax.jit, static_argnums=3)
def gradients(x: jax.Array, kernel: jax.Array, dy: jax.Array, margins: Margins) -> Pair:
    """The gradients of `correlate` with respect to `x` and the kernel.

    That of `x` is a correlation of `dy` with the reversed kernel. That of the kernel is the same
    computation transposed, so the two share the transform of `dy`.
    """
    size, opposite = (x.shape[1], x.shape[2]), (2 - margins[0], 2 - margins[1])
    spectrum = _kernel_spectrum(kernel[::-1, ::-1].swapaxes(2, 3))

    def of_chunk(x: jax.Array, dy: jax.Array) -> Pair:
        shared = _input_spectrum(dy, opposite)
        dx = _image(shared @ spectrum, size).astype(x.dtype)
        return dx, jnp.einsum("sto,sti->soi", shared, _output_spectrum(x))

    values = _values_per_channel(size) * max(kernel.shape[2:])
    dx, total = map_chunks(of_chunk, [x, dy], values)
    flipped = jnp.dot(_KERNEL_TRANSFORM.T, total.reshape(len(total), -1))
    dkernel = flipped.reshape(3, 3, *total.shape[1:])[::-1, ::-1].transpose(1, 0, 3, 2)
    return dx, dkernel.astype(kernel.dtype)


def _output_size(x: jax.Array, margins: Margins) -> tuple[int, int]:
    return x.shape[1] + 2 * margins[0] - 2, x.shape[2] + 2 * margins[1] - 2


def _tile_counts(size: Sequence[int]) -> list[int]:
    return [math.ceil(cells / _OUTPUTS) for cells in size]


def _values_per_channel(size: Sequence[int]) -> int:
    return _INPUTS**2 * math.prod(_tile_counts(size))


def _kernel_spectrum(kernel: jax.Array) -> jax.Array:
    """`G g Gᵀ`, of shape (36, in, out). Its cells go column by column, as `_spectrum`'s do."""
    flat = jnp.dot(_KERNEL_TRANSFORM, kernel.swapaxes(0, 1).reshape(9, -1).astype(jnp.float32))
    return flat.reshape(-1, *kernel.shape[2:])


def _input_spectrum(x: jax.Array, margins: Margins) -> jax.Array:
    """`Bᵀ d B` for each overlapping tile, of shape (36, tiles, channels)."""
    return _spectrum(_B.T, x, margins, _tile_counts(_output_size(x, margins)))


def _output_spectrum(y: jax.Array) -> jax.Array:
    """`A y Aᵀ` for each tile, of shape (36, tiles, channels). It is the transpose of `_image`."""
    return _spectrum(_A, y, (0, 0), _tile_counts(y.shape[1:3]))


def _spectrum(
    matrix: np.ndarray, x: jax.Array, margins: Margins, counts: Sequence[int]
) -> jax.Array:
    """`matrix` applied down and then across each tile of the padded images."""
    side = matrix.shape[1]
    down, across = (_OUTPUTS * (count - 1) + 1 for count in counts)
    padding = [
        (margin, span + side - 1 - margin - cells)
        for margin, span, cells in zip(margins, (down, across), x.shape[1:3], strict=True)
    ]
    x = jnp.pad(x.astype(jnp.float32), [(0, 0), *padding, (0, 0)])
    x = _combined(matrix, [x[:, n : n + down : _OUTPUTS] for n in range(side)])
    x = _combined(matrix, [x[:, :, :, n : n + across : _OUTPUTS] for n in range(side)])
    return x.reshape(_INPUTS**2, -1, x.shape[-1])


def _image(spectrum: jax.Array, size: Sequence[int]) -> jax.Array:
    """`Aᵀ m A` for each tile, laid out as images of the given size."""
    (down, across), channels = _tile_counts(size), spectrum.shape[-1]
    y = _combined(_A.T, list(spectrum.reshape(_INPUTS, _INPUTS, -1)))
    y = _combined(_A.T, [y[:, n] for n in range(_INPUTS)])
    y = y.reshape(_OUTPUTS, _OUTPUTS, -1, down, across, channels).transpose(2, 3, 0, 4, 1, 5)
    return y.reshape(-1, _OUTPUTS * down, _OUTPUTS * across, channels)[:, : size[0], : size[1]]


def _combined(matrix: np.ndarray, parts: Sequence[jax.Array]) -> jax.Array:
    """`matrix` times the stacked parts, written out as sums that XLA fuses with the slicing."""
    rows = []
    for weights in matrix.tolist():
        terms = [weight * part for weight, part in zip(weights, parts, strict=True) if weight]
        rows.append(sum(terms[1:], terms[0]))
    return jnp.stack(rows)
