"""The optimisers, the learning-rate schedules, and the unit-norm projection."""

from collections.abc import Callable, Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder.base import KeyPath, Leaf, OptimizerState, Params
from ladder.config import ScheduleSettings
from ladder.model import TERMS

#: Self-training's learning rate is this share of the first stage's. On MNIST, a higher share scored
#: a little worse.
_SELF_TRAINING_RATE = 0.15


def learning_rate(schedule: ScheduleSettings, epochs_done: Leaf) -> Leaf:
    """Return the learning rate after `epochs_done`. Self-training restarts it at a lower peak.

    The paper's schedule is constant for the share `lrate_decay` of a stage, and then falls to 0.
    """
    xp = jnp if isinstance(epochs_done, jax.Array) else np

    def rate(highest: float, start: int, end: int) -> Leaf:
        if schedule.lr_schedule == "cosine":
            return highest * xp.cos(7 / 16 * np.pi * (epochs_done - start) / max(end - start, 1))
        falling = max((end - start) * (1 - schedule.lrate_decay), 1)
        return highest * xp.clip((end - epochs_done) / falling, 0, 1)

    switch, end = schedule.first_stage_epochs, schedule.num_epochs
    first = rate(schedule.lr, 0, switch)
    if switch == end:
        return first
    second = rate(_SELF_TRAINING_RATE * schedule.lr, switch, end)
    return xp.where(epochs_done < switch, first, second)


def optimizer_for(
    schedule: ScheduleSettings, rate: Callable[[jax.Array], Leaf], *, stacked: bool
) -> optax.GradientTransformation:
    """Build the configured optimiser. `rate` maps the count of updates to the learning rate."""

    def decays(path: KeyPath, weights: jax.Array) -> bool:
        name = path[int(stacked)].key
        return weights.ndim > 1 + stacked and (name.endswith("_W") or name == TERMS)

    is_adam = schedule.optimizer == "adam"
    optimizer = original_adam(rate) if is_adam else optax.sgd(rate, 0.9, nesterov=True)
    if not schedule.weight_decay:
        return optimizer
    mask = partial(jax.tree.map_with_path, decays)
    return optax.chain(optax.add_decayed_weights(schedule.weight_decay, mask), optimizer)


def original_adam(rate: Callable[[jax.Array], Leaf]) -> optax.GradientTransformation:
    """Adam with epsilon added to the uncorrected root of the second moment, as in Blocks."""
    decay1, decay2, epsilon = 0.9, 0.999, 1e-8

    def init(params: Params) -> optax.ScaleByAdamState:
        zeros = optax.tree.zeros_like(params)
        return optax.ScaleByAdamState(jnp.zeros((), jnp.int32), zeros, zeros)

    def update(
        gradient: Params, state: OptimizerState, params: Params = None
    ) -> tuple[Params, OptimizerState]:
        count = state.count + 1
        mu = optax.tree.update_moment(gradient, state.mu, decay1, 1)
        nu = optax.tree.update_moment(gradient, state.nu, decay2, 2)
        # expm1 keeps 1 - 0.999 ** t accurate in float32.
        bias1, bias2 = (-jnp.expm1(count * float(np.log(decay))) for decay in (decay1, decay2))
        size = rate(state.count) * jnp.sqrt(bias2) / bias1
        changes = jax.tree.map(lambda m, v: -size * m / (jnp.sqrt(v) + epsilon), mu, nu)
        return changes, optax.ScaleByAdamState(count, mu, nu)

    return optax.GradientTransformation(init, update)


def keep_unit_norm(axes: Mapping[str, tuple[int, ...]]) -> optax.GradientTransformation:
    """Change each update so that the named weights end with length 1 along their `axes`.

    Normalisation hides that length from the network, but Adam lets it grow, which slows learning.
    """

    def project(path: KeyPath, change: jax.Array, weights: jax.Array) -> jax.Array:
        if (name := getattr(path[-1], "key", "")) not in axes:
            return change
        moved = weights + change
        squares = jnp.square(moved).sum(axes[name], keepdims=True)
        return moved * jax.lax.rsqrt(squares + 1e-20) - weights

    return optax.stateless(partial(jax.tree.map_with_path, project))
