"""The cost terms and the augmentation that the settings switch on."""

import inspect
from collections.abc import Iterable

import jax
import numpy as np

from ladder.config import OF_THE_LADDER, MethodSettings
from ladder.learners._training_data import TrainingData
from ladder.methods import (
    Distortion,
    GuessedLabels,
    InputSparsity,
    PseudoLabels,
    Supervised,
    augmentation_named,
    method_named,
)
from ladder.model import Augment, CostTerm, CrossEntropy, SquaredError

#: A method's argument, by the setting that gives it.
_ARGUMENTS = {
    "method_weight": "weight",
    "threshold": "threshold",
    "vat_radius": "radius",
    "strong_augment": "strong_augment",
}
_WARM_UP_SHARE = 0.4
#: A moving average follows a twentieth of the run, and no more steps than the papers' do.
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 1000


def cost_terms_for(methods: MethodSettings, data: TrainingData, steps: int) -> list[CostTerm]:
    """In the order in which they are added up."""
    terms: list[CostTerm] = []
    if methods.input_sparsity:
        terms.append(InputSparsity(methods.input_sparsity))
    if methods.propagation_rounds:
        terms.append(GuessedLabels("propagated_label_cost", "propagated", len(data.y)))
    if methods.pseudo_labels:
        counts = np.bincount(data.y[data.split.labeled], minlength=data.task.num_outputs)
        terms.append(PseudoLabels(counts / counts.sum(), steps, methods.pseudo_labels))
    return [*terms, *method_terms(methods, steps)]


def augment_for(methods: MethodSettings) -> Augment | None:
    wanted = methods.shift, methods.flip, methods.warp
    distortion = Distortion(*wanted) if any(wanted) else None
    if not methods.augment:
        return distortion
    named = augmentation_named("augment", methods.augment)

    def both(x: jax.Array, key: jax.Array) -> jax.Array:
        return named(distortion(x, jax.random.fold_in(key, 1)) if distortion else x, key)

    return both


def reads_unlabeled_rows(terms: Iterable[CostTerm]) -> bool:
    without = CrossEntropy | SquaredError | InputSparsity | Supervised
    return not all(isinstance(term, without) for term in terms)


def unused_settings(methods: MethodSettings) -> set[str]:
    """Those that its method does not read. A name that is not known raises `BadInput`."""
    for setting in ("augment", "strong_augment"):
        if name := getattr(methods, setting):
            augmentation_named(setting, name)
    other = methods.other_method
    taken = inspect.signature(method_named(other)).parameters if other else {}
    unused = {setting for setting, argument in _ARGUMENTS.items() if argument not in taken}
    return unused if methods.uses_ladder else unused | set(OF_THE_LADDER)


def method_terms(methods: MethodSettings, steps: int) -> list[CostTerm]:
    if not methods.other_method:
        return []
    build, strong = method_named(methods.other_method), methods.strong_augment
    memory = 1 - 1 / min(max(_AVERAGED_SHARE * steps, 1), _MOST_AVERAGED)
    offered = {argument: getattr(methods, setting) for setting, argument in _ARGUMENTS.items()} | {
        "strong_augment": strong and augmentation_named("strong_augment", strong),
        "warm_up_steps": _WARM_UP_SHARE * steps,
        "momentum": memory,
        "decay": memory,
    }
    taken = inspect.signature(build).parameters
    return [build(**{k: v for k, v in offered.items() if k in taken and v is not None})]
