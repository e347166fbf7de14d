"""The Pi model."""

from dataclasses import dataclass

import jax

from ladder.methods._method import Method, squared_difference, warm_up, weight_for
from ladder.model import Cost, ForwardPasses


@dataclass(frozen=True)
class Pi(Method):
    """Two draws of noise and augmentation should get one answer (Laine and Aila 2017).

    With `p` and `q` the answers for two such draws of an unlabelled row,

        cost = mean over rows and classes of (p - q)^2

    As in USB and not in the paper, no gradient reaches `q`, and the weight rises in a line.

    Attributes:
        weight: The cost's weight after the warm-up. By default it is 10, or 1 for a number.
        warm_up_steps: The steps over which the weight rises from 0. USB takes 40% of the run.
    """

    name, reads, needs_classes = "consistency_cost", ("corrupted_unlabeled",), False

    weight: float | None = None
    warm_up_steps: float = 0

    def __call__(self, forward: ForwardPasses) -> Cost:
        view_key, noise_key = jax.random.split(forward.key)
        other = forward.encode(forward.view(view_key), noise_key)
        cost = squared_difference(forward.corrupted_unlabeled.logits, other.logits)
        weight = weight_for(other.logits, self.weight, 10)
        return Cost(cost, weight * warm_up(forward.step, self.warm_up_steps))
