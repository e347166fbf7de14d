"""The cost terms and the augmentation that the settings switch on."""

import inspect
from collections.abc import Iterable

import jax
import numpy as np

from ladder.base import BadInput, keywords_from
from ladder.config import OF_THE_LADDER, Config, MethodSettings
from ladder.learners._options import AUGMENTATIONS, augmentation_for, method_keywords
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
#: A moving average's time constant is 5% of the run's steps, up to the papers' 1,000 steps.
_AVERAGED_SHARE, _MOST_AVERAGED = 0.05, 1000


def cost_terms_for(config: Config, data: TrainingData, steps: int) -> list[CostTerm]:
    """Return the cost terms that the settings switch on, in the order in which they are summed."""
    methods = config.methods
    terms: list[CostTerm] = []
    if methods.input_sparsity:
        terms.append(InputSparsity(methods.input_sparsity))
    if methods.propagation_rounds:
        terms.append(GuessedLabels("propagated_label_cost", "propagated", len(data.y)))
    if methods.pseudo_labels:
        counts = np.bincount(data.y[data.split.labeled], minlength=data.task.num_outputs)
        terms.append(PseudoLabels(counts / counts.sum(), steps, methods.pseudo_labels))
    return [*terms, *method_terms(config, steps, len(data.y), len(data.split.train))]


def augment_for(config: Config) -> Augment | None:
    methods = config.methods
    wanted = methods.shift, methods.flip, methods.warp
    distortion = Distortion(*wanted) if any(wanted) else None
    if not methods.augment:
        return distortion
    named = augmentation_for("augment", methods.augment, config.network.options)

    def both(x: jax.Array, key: jax.Array) -> jax.Array:
        return named(distortion(x, jax.random.fold_in(key, 1)) if distortion else x, key)

    return both


def reads_unlabeled_rows(terms: Iterable[CostTerm]) -> bool:
    without = CrossEntropy | SquaredError | InputSparsity | Supervised
    return not all(isinstance(term, without) for term in terms)


def unused_settings(methods: MethodSettings) -> set[str]:
    """Return the settings that the chosen method ignores. An unknown name raises `BadInput`."""
    for setting in AUGMENTATIONS:
        if name := getattr(methods, setting):
            augmentation_named(setting, name)
    other = methods.other_method
    taken = inspect.signature(method_named(other)).parameters if other else {}
    unused = {setting for setting, argument in _ARGUMENTS.items() if argument not in taken}
    return unused if methods.uses_ladder else unused | set(OF_THE_LADDER)


def method_terms(
    config: Config, steps: int, num_rows: int, num_training_rows: int
) -> list[CostTerm]:
    """The term of the run's `method`, if it has one, built with the arguments that it names."""
    methods, options = config.methods, config.network.options
    if not methods.other_method:
        return []
    build, strong = method_named(methods.other_method), methods.strong_augment
    memory = 1 - 1 / min(max(_AVERAGED_SHARE * steps, 1), _MOST_AVERAGED)
    offered = {argument: getattr(methods, setting) for setting, argument in _ARGUMENTS.items()} | {
        "strong_augment": strong and augmentation_for("strong_augment", strong, options),
        "warm_up_steps": _WARM_UP_SHARE * steps,
        "momentum": memory,
        "decay": memory,
        "num_rows": num_rows,
        "num_training_rows": num_training_rows,
    }
    taken, defaults = inspect.signature(build).parameters, method_keywords(methods)
    chosen = keywords_from(options, defaults)
    for setting, argument in _ARGUMENTS.items():
        if argument in chosen and offered[argument] is not None:
            raise BadInput(f"`{setting}` and the `option` {argument} set the same. Give only one.")
    arguments = {k: v for k, v in offered.items() if k in taken and v is not None} | chosen
    for name, default in defaults.items():
        if default is inspect.Parameter.empty and name not in arguments:
            raise BadInput(f"`method={methods.method}` needs `option={name}=VALUE`.")
    return [build(**arguments)]
