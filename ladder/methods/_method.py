"""What the semi-supervised methods have in common."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import ClassVar

import jax
import jax.numpy as jnp

from ladder.base import BadInput, Params, PyTree, whole_number
from ladder.methods._strong import strong_augmentation
from ladder.model import Augment, CostTerm, ForwardPasses, answers_from, changed_by


@dataclass(frozen=True)
class Method(CostTerm):
    """A cost on the unlabelled rows. It is a frozen dataclass, whose fields are its settings.

    Attributes:
        needs_classes: Whether a network that predicts a number is refused.
        shares: The fields that lie between 0 and 1. Any other number must be at least 0.
        positive: The fields that must be above 0.

    Raises:
        BadInput: If a number is out of its range, or a field of type `int` is not whole.
    """

    labels_unlabeled_rows = True
    needs_classes: ClassVar[bool] = True
    shares: ClassVar[tuple[str, ...]] = ("threshold", "momentum", "decay")
    positive: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is int:
                whole_number(f"`{field.name}`", value, 0)
            most = 1 if field.name in self.shares else jnp.inf
            is_number = field.type in (float, float | None) or isinstance(value, Real)
            is_unset = value is None and field.default is None
            is_in_range = isinstance(value, Real) and 0 <= float(value) <= most
            if is_number and not (is_unset or is_in_range):
                raise BadInput(f"`{field.name}` must be a number from 0 to {most}, not {value!r}.")
            if field.name in self.positive and not value:
                raise BadInput(f"`{field.name}` must be above 0.")

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        if self.needs_classes and num_outputs == 1:
            raise BadInput(
                f"{type(self).__name__} needs classes. For a number, use the ladder, the Pi model "
                "or Mean Teacher."
            )
        return {}


def warm_up(step: jax.Array, steps: float) -> jax.Array | float:
    """Return a factor that rises linearly from 0 to 1 over the first `steps` steps."""
    return jnp.minimum(step / steps, 1) if steps else 1.0


def weight_for(logits: jax.Array, given: float | None, for_classes: float) -> float:
    """Return the `given` weight, or by default `for_classes` for classes and 1 for a number.

    The papers' large weights make up for the small differences between probabilities.
    """
    return given if given is not None else for_classes if logits.shape[1] > 1 else 1.0


def squared_difference(logits: jax.Array, targets: jax.Array) -> jax.Array:
    """Return the mean squared difference of two sets of logits' answers.

    `targets` get no gradient.
    """
    return jnp.square(answers_from(logits) - jax.lax.stop_gradient(answers_from(targets))).mean()


def strong_view(forward: ForwardPasses, strong: Augment | None, key: jax.Array) -> jax.Array:
    """The unlabelled rows under a draw of the model's `augment`, and then of `strong`.

    By default, `strong` is the augmentation that suits the examples' shape.
    """
    weak_key, strong_key = jax.random.split(key)
    x = forward.view(weak_key)
    return changed_by(strong or strong_augmentation(x.shape[1:]), x, strong_key)


def weak_and_strong(forward: ForwardPasses, strong: Augment | None) -> tuple[jax.Array, jax.Array]:
    """The answers for a weak view, without gradient, and the logits for a strong one.

    Neither gets the ladder's noise, which would drown an image that has been darkened.
    """
    x = strong_view(forward, strong, forward.key)
    return forward.weak_answers, forward.encode(x).logits
