"""Adam and the learning-rate schedule, as the paper had them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder.experiment._config import Config


def learning_rate(config: Config, epochs_done: Any) -> Any:
    """Constant for the fraction `lrate_decay` of the epochs, then falling to 0, epoch by epoch."""
    falling = max(config.num_epochs * (1 - config.lrate_decay), 1)
    xp = jnp if isinstance(epochs_done, jax.Array) else np
    return config.lr * xp.clip((config.num_epochs - epochs_done) / falling, 0, 1)


def original_adam(rate: Callable[[jax.Array], Any]) -> optax.GradientTransformation:
    """Adam with epsilon added to the uncorrected root of the second moment, as in Blocks.

    `rate` maps the number of updates made to the learning rate.
    """
    decay1, decay2, epsilon = 0.9, 0.999, 1e-8

    def init(params: Any) -> optax.ScaleByAdamState:
        zeros = optax.tree.zeros_like(params)
        return optax.ScaleByAdamState(jnp.zeros((), jnp.int32), zeros, zeros)

    def update(gradient: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        count = state.count + 1
        mu = optax.tree.update_moment(gradient, state.mu, decay1, 1)
        nu = optax.tree.update_moment(gradient, state.nu, decay2, 2)
        # expm1 keeps 1 - 0.999 ** t accurate in float32.
        bias1, bias2 = (-jnp.expm1(count * float(np.log(decay))) for decay in (decay1, decay2))
        size = rate(state.count) * jnp.sqrt(bias2) / bias1
        changes = jax.tree.map(lambda m, v: -size * m / (jnp.sqrt(v) + epsilon), mu, nu)
        return changes, optax.ScaleByAdamState(count, mu, nu)

    return optax.GradientTransformation(init, update)


def optimizer_for(config: Config, steps_per_epoch: int) -> optax.GradientTransformation:
    return original_adam(lambda updates: learning_rate(config, updates // steps_per_epoch))
