"""Normal noise from a hash of each element's position.

It is all integer and polynomial arithmetic, which compiles to one vectorised loop.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

# Least-squares fits, highest power first: log2(1 + m) for m in [0, 1], and the normal quantile of
# (1 + u) / 2, over u, as a ratio of polynomials in -log2(1 - u^2). Their error is below 1e-4.
_LOG2 = (0.043004958, -0.1874886, 0.4094703, -0.70648645, 1.4414924, 1.6514671e-05)
_NUMERATOR = (2.0967153e-06, 0.002860798, 0.037073067, 0.29404487, 1.2532836)
_DENOMINATOR = (0.00016759493, 0.013932189, 0.052991383, 1.0)
_GOLDEN = 0x9E3779B9


def subkey(key: jax.Array, number: int) -> jax.Array:
    """A key of its own for each number. Unlike `jax.random.fold_in`, it is one addition."""
    step = np.array([_GOLDEN * number % 2**32, 0], np.uint32)
    return jax.random.wrap_key_data(jax.random.key_data(key)[:2] + step, impl="threefry2x32")


def normal(key: jax.Array, stream: int, shape: tuple[int, ...]) -> jax.Array:
    """Unit normals that depend only on the key, the number of the stream and the position."""
    return _normal(jax.random.key_data(key), np.uint32(_GOLDEN * (stream + 1) % 2**32), shape)


def uniform(key: jax.Array, stream: int, shape: tuple[int, ...]) -> jax.Array:
    """Return uniform noise on (0, 1), which is reproducible in the same way as `normal`."""
    shift = np.uint32(_GOLDEN * (stream + 1) % 2**32)
    return ((_cells(jax.random.key_data(key), shift, math.prod(shape)) + 1) / 2).reshape(shape)


# Jitted, it is traced once for each shape, and differentiation passes over it as one operation.
@partial(jax.jit, static_argnums=2)
def _normal(words: jax.Array, shift: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return quantile(_cells(words, shift, math.prod(shape))).reshape(shape)


def _cells(words: jax.Array, shift: jax.Array | np.uint32, count: int) -> jax.Array:
    offset = _mix(words[0] + shift)
    mask = _mix(words[1] ^ offset)
    position = jax.lax.iota(jnp.uint32, count)
    bits = _mix(_mix(position + offset) ^ mask)
    # The top 23 bits, as the midpoints of equal cells of (-1, 1). They reach 5.4 deviations.
    return (jax.lax.bitcast_convert_type(bits, jnp.int32) >> 8 | 1).astype(jnp.float32) / 2**23


def quantile(u: jax.Array) -> jax.Array:
    """The standard normal quantile of (1 + u) / 2."""
    bits = jax.lax.bitcast_convert_type((1 - u) * (1 + u), jnp.int32)
    mantissa = (bits & 0x7FFFFF).astype(jnp.float32) / 2**23
    w = (127 - (bits >> 23)).astype(jnp.float32) - _polynomial(_LOG2, mantissa)
    return u * _polynomial(_NUMERATOR, w) / _polynomial(_DENOMINATOR, w)


def _polynomial(coefficients: tuple[float, ...], x: jax.Array) -> jax.Array:
    total = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        total = (total + coefficient) * x
    return total + coefficients[-1]


def _mix(x: jax.Array) -> jax.Array:
    """A bijection of 32-bit words; the constants are those of Wellons' lowbias32."""
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16
