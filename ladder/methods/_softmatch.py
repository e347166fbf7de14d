"""SoftMatch."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import optax

from ladder.base import Params, PyTree
from ladder.methods._method import Method, weak_and_strong
from ladder.methods._pseudo_labels import balanced
from ladder.model import Augment, Cost, ForwardPasses, cross_entropy


@dataclass(frozen=True)
class SoftMatch(Method):
    """FixMatch, with a weight for each row in place of a threshold (Chen et al. 2023).

    With `q` the answers for the weak view and `P` their moving average, `a` is `max q` after `q`
    is divided by `P` and normalised. Its moving mean `m` and variance `v` give

        w = exp(-min(a - m, 0)^2 / (2 * v / deviations^2))
        cost = mean of w * -log p(argmax q | strong(x))

    The averages are the state's `mean_answer`, `confidence` and `confidence_variance`. As in USB,
    the last two are those of `a`, where the paper has those of `max q`.

    Attributes:
        weight: The weight of the cost in the loss.
        deviations: The larger, the faster a row's weight falls below the mean confidence.
        momentum: The momentum of the moving averages.
        strong_augment: As for `FixMatch`.
    """

    name = "strong_view_cost"

    weight: float = 1.0
    deviations: float = 2.0
    momentum: float = 0.999
    strong_augment: Augment | None = None

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        even = np.full(num_outputs, 1 / num_outputs, np.float32)
        entries = {"mean_answer": even, "confidence": even[0], "confidence_variance": np.float32(1)}
        return super().initial_state_for(params, num_outputs) | entries

    def __call__(self, forward: ForwardPasses) -> Cost:
        answers, logits = weak_and_strong(forward, self.strong_augment)
        old, rate = forward.state, 1 - self.momentum
        first_rate = jnp.where(forward.step == 0, 1, rate)  # The first batch starts this average.
        mean_answer = optax.incremental_update(answers.mean(axis=0), old["mean_answer"], first_rate)
        aligned = balanced(answers, mean_answer, 1.0).max(axis=1)
        observed = {"confidence": aligned.mean(), "confidence_variance": aligned.var(ddof=1)}
        state = optax.incremental_update(observed, {name: old[name] for name in observed}, rate)

        shortfall = jnp.minimum(aligned - state["confidence"], 0) * self.deviations
        weights = jnp.exp(-jnp.square(shortfall) / (2 * state["confidence_variance"] + 1e-30))
        cost = (weights * cross_entropy(logits, answers.argmax(axis=1))).mean()
        metrics = {"used_share": weights.mean(), "threshold": state["confidence"]}
        return Cost(cost, self.weight, metrics, state | {"mean_answer": mean_answer})
