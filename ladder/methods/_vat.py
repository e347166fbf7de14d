"""Virtual adversarial training."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from ladder.methods._method import Method, warm_up
from ladder.model import Cost, ForwardPasses, normal

#: The usual radius, and the length of the probe, as shares of the rows' spread and of the radius.
_RADIUS, _PROBE = 0.125, 0.05


@dataclass(frozen=True)
class VAT(Method):
    """An answer should survive the small change of input that hurts it most (Miyato et al. 2018).

    With `q` the answers for `x`, held fixed, and `d` a short random probe,

        r = radius * g / |g|,   g = the gradient of KL(q || p(x + d)) with respect to d
        cost = weight * mean KL(q || p(x + r)) + entropy_weight * mean entropy of p(x)

    The probe is a twentieth of the radius. The paper's 1e-6 is lost in float32's rounding.

    Attributes:
        weight: The weight of the divergence after the warm-up.
        warm_up_steps: The steps over which that weight rises from 0. USB takes 40% of the run.
        radius: In the input's units. By default it is an eighth of the root mean square distance
            of the batch's rows from their mean, about as USB has it on CIFAR-10.
        entropy_weight: The weight of the entropy.
    """

    name = "adversarial_cost"

    weight: float = 1.0
    warm_up_steps: float = 0
    radius: float | None = None
    entropy_weight: float = 0.06

    def __call__(self, forward: ForwardPasses) -> Cost:
        view_key, probe_key = jax.random.split(forward.key)
        x = forward.view(view_key)
        radius = _RADIUS * jnp.sqrt(x.var(axis=0).sum()) if self.radius is None else self.radius
        log_p = jax.nn.log_softmax(forward.encode(x).logits)
        log_q, frozen = jax.lax.stop_gradient((log_p, forward.params))

        def divergence(change: jax.Array, params: object = None) -> jax.Array:
            moved = jax.nn.log_softmax(forward.encode(x + change, params=params).logits)
            return (jnp.exp(log_q) * (log_q - moved)).sum(axis=1).mean()

        probe = _PROBE * radius * _unit(normal(probe_key, 0, x.shape))
        worst = radius * _unit(jax.grad(divergence)(probe.astype(x.dtype), frozen))
        cost = divergence(worst.astype(x.dtype))
        entropy = -(jnp.exp(log_p) * log_p).sum(axis=1).mean()
        weight = self.weight * warm_up(forward.step, self.warm_up_steps)
        total = weight * cost + self.entropy_weight * entropy
        return Cost(total, metrics={"divergence": cost, "entropy": entropy})


def _unit(rows: jax.Array) -> jax.Array:
    axes, rows = tuple(range(1, rows.ndim)), rows.astype(jnp.float32)
    return rows / (jnp.sqrt(jnp.square(rows).sum(axes, keepdims=True)) + 1e-16)
