"""Pseudo-labels: the clean encoder's confident answers, as targets for the corrupted one."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from ladder.model._costs import cross_entropy

_CONFIDENCE = 0.9
#: The fractions of the run between which the cost's weight rises from 0 to 1.
_RAMP = (0.05, 0.3)
_SHARES_MEMORY = 0.99


def ramp(progress: jax.Array) -> jax.Array:
    """Early answers are mostly wrong, and would be learnt for good."""
    start, end = _RAMP
    return jnp.clip((progress - start) / (end - start), 0, 1)


def balanced(probabilities: jax.Array, predicted: jax.Array, expected: ArrayLike) -> jax.Array:
    """Favour the classes whose `predicted` share of the rows is below their `expected` share.

    This is the distribution alignment of Berthelot et al. (2020). Being gentle, it stops one class
    swallowing another but does not force shares on rows that are clear.
    """
    weighted = probabilities * (expected / (predicted + 1e-6))[None]
    return weighted / weighted.sum(axis=1, keepdims=True)


def updated_shares(predicted: jax.Array, probabilities: jax.Array) -> jax.Array:
    return _SHARES_MEMORY * predicted + (1 - _SHARES_MEMORY) * probabilities.mean(axis=0)


def pseudo_label_cost(logits: jax.Array, answers: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The cross-entropy against the confident `answers`, and the fraction that are confident."""
    confident = answers.max(axis=1) > _CONFIDENCE
    costs = cross_entropy(logits, answers.argmax(axis=1))
    return jnp.where(confident, costs, 0).mean(), confident.mean()
