"""The baseline."""

from dataclasses import dataclass

import jax.numpy as jnp

from ladder.methods._method import Method
from ladder.model import Cost, ForwardPasses


@dataclass(frozen=True)
class Supervised(Method):
    """Adds nothing to the supervised cost, so that the baseline fits in a list of methods.

        loss = -mean log p(y | weak(x)), over the labelled rows

    No unlabelled row is read.
    """

    name = "unlabeled_cost"
    labels_unlabeled_rows = needs_classes = False

    def __call__(self, forward: ForwardPasses) -> Cost:
        return Cost(jnp.zeros(()))
