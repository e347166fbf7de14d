"""The interface of a cost term, and those that make a ladder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ladder.base import Params, PyTree
from ladder.model._forward import ForwardPasses, PassName, source_of


@dataclass(frozen=True)
class Cost:
    """The value of a `CostTerm` for one step, with its weight, metrics and new state.

    Attributes:
        value: One number. It is logged under the term's name.
        weight: The loss gains `weight * value`. It may depend on the step.
        metrics: More numbers to log.
        state: New values for the entries that the term's `initial_state` made.
    """

    value: jax.Array
    weight: ArrayLike = 1.0
    metrics: Mapping[str, jax.Array] = field(default_factory=dict)
    state: Mapping[str, PyTree] = field(default_factory=dict)


class CostTerm(ABC):
    """A part of the loss of a `Ladder` or a `Backbone`. Give it a `name`, and define `__call__`.

    Examples:
        >>> class Entropy(CostTerm):
        ...     name = "entropy"
        ...
        ...     def __call__(self, forward):
        ...         log_p = jax.nn.log_softmax(forward.corrupted_unlabeled.logits)
        ...         return Cost(-(jnp.exp(log_p) * log_p).sum(1).mean(), weight=0.1)
        >>> model = Ladder((4,), "8-3", cost_terms=[Entropy()])
        >>> [term.name for term in model.cost_terms]
        ['class_cost', 'entropy']

    Attributes:
        name: What the log calls it.
        reads: The passes that it will ask for, such as `("corrupted_unlabeled",)`. Naming them is
            optional, and lets all share one matrix product in each layer.
        labels_unlabeled_rows: Whether it trains the classifier on the unlabelled rows. Prediction
            then normalises by their statistics, and not by those of the labelled rows.
    """

    name: str
    reads: tuple[PassName, ...] = ()
    labels_unlabeled_rows = False

    def initial_parameters(self, num_features: int, rng: np.random.RandomState) -> Params:
        """Arrays of the term's own to train, such as a projection head, in any pytree.

        The model keeps them as `params["terms"][name]`, and hands them back as
        `forward.own_params`. `num_features` is the width of a pass's `features`.
        """
        return None

    def initial_state(self) -> dict[str, PyTree]:
        """Entries of the model's state that this term keeps up, under names of its own."""
        return {}

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        """Define this in place of `initial_state` if the entries depend on the network."""
        return self.initial_state()

    @abstractmethod
    def __call__(self, forward: ForwardPasses) -> Cost:
        """The cost of one step. It must be a pure function, as it is compiled."""


class CrossEntropy(CostTerm):
    """The supervised cost of classes: the mean of `-log p(y | corrupted x)` on labelled rows."""

    name = "class_cost"
    reads = ("corrupted_labeled",)

    def __call__(self, forward: ForwardPasses) -> Cost:
        logits = forward.corrupted_labeled.logits
        # As a look-up, a label that has no output is caught by the step's check of indices.
        classes = jnp.arange(logits.shape[1])[source_of(forward.batch, "y")]
        return Cost(cross_entropy(logits, classes).mean())


class SquaredError(CostTerm):
    """The supervised cost of a number: the mean of `(output - y)^2` on corrupted labelled rows."""

    name = "squared_error"
    reads = ("corrupted_labeled",)

    def __call__(self, forward: ForwardPasses) -> Cost:
        outputs = forward.corrupted_labeled.logits[:, 0]
        return Cost(jnp.square(outputs - source_of(forward.batch, "y").reshape(-1)).mean())


class Denoising(CostTerm):
    """The mean squared error of the decoder at one level."""

    def __init__(self, level: int, weight: float) -> None:
        self.name = f"denoising_cost_{level}"
        self.reads = (
            ("corrupted_unlabeled", "clean_unlabeled") if level else ("corrupted_unlabeled",)
        )
        self._level = level
        self._weight = weight

    def __call__(self, forward: ForwardPasses) -> Cost:
        return Cost(jnp.square(forward.denoising_error(self._level)).mean(), self._weight)


def cross_entropy(logits: jax.Array, y: jax.Array) -> jax.Array:
    """Return `-log p[y]` for each row of logits, and 0 where `y` is -1."""
    chosen = y[:, None] == jnp.arange(logits.shape[1])[None]
    return -jnp.where(chosen, jax.nn.log_softmax(logits), 0).sum(axis=1)
