"""Pseudo-labels: the clean encoder's confident answers, as targets for the corrupted one."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ladder.base import BadInput, PyTree, whole_number
from ladder.model import Cost, CostTerm, ForwardPasses, cross_entropy

_CONFIDENCE = 0.9
#: The fractions of the run between which the cost's weight rises from 0 to 1.
_RAMP = (0.05, 0.3)
_SHARES_MEMORY = 0.99


class PseudoLabels(CostTerm):
    """Holds the corrupted encoder to the clean one's answers, where those are over 90% sure.

    With `q` the clean answers, weighted towards the classes that have been predicted too rarely,

        cost = mean of [max q > 0.9] * -log p(argmax q | corrupted x)

    Args:
        class_shares: The fraction of the rows that each class is expected to have.
        total_steps: The length of the run. The weight rises from 0 between 5% and 30% of it.
        weight: What it rises to.

    Raises:
        BadInput: If the shares do not add up to 1, or `total_steps` is not a count.
    """

    name = "pseudo_label_cost"
    reads = ("corrupted_unlabeled",)
    labels_unlabeled_rows = True

    def __init__(self, class_shares: ArrayLike, total_steps: int, weight: float = 1.0) -> None:
        self._expected = np.asarray(class_shares, np.float32)
        if self._expected.ndim != 1 or not abs(self._expected.sum() - 1) < 0.01:
            raise BadInput("`class_shares` must be a fraction for each class, adding up to 1.")
        self._total_steps = whole_number("total_steps", total_steps, 1)
        self._weight = weight

    def initial_state(self) -> dict[str, PyTree]:
        return {"predicted_shares": self._expected}

    def __call__(self, forward: ForwardPasses) -> Cost:
        answers, predicted = forward.answers, forward.state["predicted_shares"]
        if len(predicted) != answers.shape[1]:
            raise BadInput(f"`class_shares` needs an entry for each of {answers.shape[1]} classes.")
        cost, confident = pseudo_label_cost(
            forward.corrupted_unlabeled.logits, balanced(answers, predicted, self._expected)
        )
        shares = _SHARES_MEMORY * predicted + (1 - _SHARES_MEMORY) * answers.mean(axis=0)
        return Cost(
            cost,
            self._weight * ramp(forward.step / self._total_steps),
            {"pseudo_labeled_share": confident},
            {"predicted_shares": shares},
        )


def ramp(progress: jax.Array) -> jax.Array:
    """Return the cost's weight, from 0 to 1.

    It starts at 0, since early answers are mostly wrong.
    """
    start, end = _RAMP
    return jnp.clip((progress - start) / (end - start), 0, 1)


def balanced(probabilities: jax.Array, predicted: jax.Array, expected: ArrayLike) -> jax.Array:
    """Favour the classes whose `predicted` share of the rows is below their `expected` share.

    This is the distribution alignment of Berthelot et al. (2020). Being gentle, it stops one class
    swallowing another but does not force shares on rows that are clear.
    """
    weighted = probabilities * (expected / (predicted + 1e-6))[None]
    return weighted / weighted.sum(axis=1, keepdims=True)


def pseudo_label_cost(logits: jax.Array, answers: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The cross-entropy against the confident `answers`, and the fraction that are confident."""
    confident = answers.max(axis=1) > _CONFIDENCE
    costs = cross_entropy(logits, answers.argmax(axis=1))
    return jnp.where(confident, costs, 0).mean(), confident.mean()
