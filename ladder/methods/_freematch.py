"""FreeMatch."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder.base import Params, PyTree
from ladder.methods._method import Method, weak_and_strong
from ladder.model import Augment, Cost, ForwardPasses, cross_entropy


@dataclass(frozen=True)
class FreeMatch(Method):
    """FixMatch, with thresholds that follow the network's own confidence (Wang et al. 2023).

    With `q` the answers for the weak view, `t`, `P` and `H` are moving averages of `max q`, of
    `q` and of the one-hot `argmax q`. Each starts at 1 / classes. A row is used if

        max q >= t * P[c] / max P,   c = argmax q

    and, with `p` and `h` the like means over the strong views of the rows used,

        cost = weight * mean of [used] * -log p(c | strong(x))
             + fairness_weight * sum of normalised(P / H) * log normalised(p / h)

    The averages are the state's `confidence`, `mean_answer` and `label_shares`.

    Attributes:
        weight: The weight of the cost's first part, the pseudo-label cost.
        fairness_weight: The weight of its second part, the fairness cost.
        momentum: The momentum of the moving averages.
        strong_augment: As for `FixMatch`.
    """

    name = "strong_view_cost"

    weight: float = 1.0
    fairness_weight: float = 0.001
    momentum: float = 0.999
    strong_augment: Augment | None = None

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        even = np.full(num_outputs, 1 / num_outputs, np.float32)
        entries = {"confidence": even[0], "mean_answer": even, "label_shares": even}
        return super().initial_state_for(params, num_outputs) | entries

    def __call__(self, forward: ForwardPasses) -> Cost:
        answers, logits = weak_and_strong(forward, self.strong_augment)
        confidence, chosen = answers.max(axis=1), _one_hot(answers)
        observed = {"confidence": confidence, "mean_answer": answers, "label_shares": chosen}
        state = {
            name: optax.incremental_update(rows.mean(0), forward.state[name], 1 - self.momentum)
            for name, rows in observed.items()
        }
        thresholds = state["confidence"] * state["mean_answer"] / state["mean_answer"].max()
        used = (confidence >= (chosen * thresholds[None]).sum(axis=1)).astype(jnp.float32)
        cost = (used * cross_entropy(logits, answers.argmax(axis=1))).mean()

        strong = (used[:, None] * scores for scores in (jax.nn.softmax(logits), _one_hot(logits)))
        shares = _per_label(*(scores.sum(axis=0) for scores in strong))
        expected = _per_label(state["mean_answer"], state["label_shares"])
        fairness = used.max() * (expected * jnp.log(shares + 1e-12)).sum()
        metrics = {"used_share": used.mean(), "threshold": state["confidence"]}
        return Cost(self.weight * cost + self.fairness_weight * fairness, 1.0, metrics, state)


def _one_hot(scores: jax.Array) -> jax.Array:
    return jax.nn.one_hot(scores.argmax(axis=1), scores.shape[1])


def _per_label(answers: jax.Array, labels: jax.Array) -> jax.Array:
    """Return `answers / labels`, scaled to add up to 1. A class that has no labels gets 0."""
    ratio = jnp.where(labels > 1e-20, answers / jnp.maximum(labels, 1e-20), 0)
    return ratio / jnp.where(ratio.sum() > 0, ratio.sum(), 1)
