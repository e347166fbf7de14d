"""Normal noise from a hash of each element's position, several times cheaper than Threefry."""

import math

import jax
import jax.numpy as jnp
import numpy as np


def normal(key: jax.Array, stream: int, shape: tuple[int, ...]) -> jax.Array:
    """Unit normals that depend only on the key, the number of the stream and the position."""
    words = jax.random.key_data(key)
    offset = _mix(words[0] + np.uint32(0x9E3779B9 * (stream + 1) % 2**32))
    mask = _mix(words[1] ^ offset)
    position = jax.lax.iota(jnp.uint32, math.prod(shape)).reshape(shape)
    bits = _mix(_mix(position + offset) ^ mask)
    # The top 23 bits, as the midpoints of equal cells of (-1, 1).
    uniform = (jax.lax.bitcast_convert_type(bits, jnp.int32) >> 8 | 1).astype(jnp.float32) / 2**23
    return jax.lax.erf_inv(uniform) * math.sqrt(2)


def _mix(x: jax.Array) -> jax.Array:
    """A bijection of 32-bit words; the constants are those of Wellons' lowbias32."""
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16
