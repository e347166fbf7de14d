"""A penalty that makes a network ignore irrelevant inputs."""

from dataclasses import dataclass

import jax.numpy as jnp

from ladder.base import BadInput
from ladder.model import Cost, CostTerm, ForwardPasses


@dataclass(frozen=True)
class InputSparsity(CostTerm):
    """A penalty on about the square root of the number of inputs that the first layer uses.

    With `w[i]` the weights that leave input `i`, the cost is `sum |w[i]| / sqrt(sum |w[i]|^2)`.
    Normalisation ignores the weights' scale, and so does this.

    Attributes:
        weight: Its weight in the loss.
    """

    name = "input_spread"

    weight: float

    def __call__(self, forward: ForwardPasses) -> Cost:
        if getattr(forward.params.get("f_1_W"), "ndim", None) != 2:
            raise BadInput("InputSparsity needs a fully connected first layer.")
        squares = jnp.square(forward.params["f_1_W"]).sum(axis=1) + 1e-12
        return Cost(jnp.sqrt(squares).sum() / jnp.sqrt(squares.sum()), self.weight)
