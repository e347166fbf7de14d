"""The activations, by name."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "relu": jax.nn.relu,
    "leakyrelu": lambda x: jnp.where(x > 0, x, 0.1 * x),
    "linear": lambda x: x,
    "sigmoid": jax.nn.sigmoid,
    "softplus": jax.nn.softplus,
}

# Only these activations get a learned scale. The others commute with a scale, so the next layer's
# weights can supply it.
SCALED = ("sigmoid", "softplus")
