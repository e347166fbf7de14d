"""The cost terms and the augmentation that the settings switch on."""

import inspect
from collections.abc import Iterable

import jax
import numpy as np

from ladder.base import BadInput
from ladder.config import Config, MethodSettings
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
from ladder.model import Augment, CostTerm, CrossEntropy, SquaredError, changed_by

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
    return [*terms, *_method_terms(methods, steps)]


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


def check_method(config: Config, input_shape: tuple[int, ...], num_outputs: int) -> None:
    """Refuse a method or an augmentation that does not exist, suit the data or do anything."""
    methods, network = config.methods, config.network
    for term in _method_terms(methods, 1):
        term.initial_state_for({}, num_outputs)
    for setting in ("augment", "strong_augment"):
        if name := getattr(methods, setting):
            rows = np.zeros((2, *input_shape), np.float32)
            augment = augmentation_named(setting, name)
            jax.eval_shape(lambda x, f=augment: changed_by(f, x, jax.random.key(0)), rows)
    if methods.other_method and not config.blend.has_ladder:
        raise BadInput("`method` trains a network. Put ladder among `learners`, or leave it out.")
    is_named = methods.method and methods.uses_ladder
    if is_named and methods.other_method and not any(network.denoising_cost_x):
        raise BadInput(
            f"`method={methods.method}` needs a denoising cost to join. Give `denoising_cost_x`, "
            f"or `method={methods.other_method}`."
        )
    is_random = network.super_noise_std or any(network.f_local_noise_std) or augment_for(methods)
    if methods.other_method == "pi" and not is_random:
        raise BadInput("`method=pi` compares two random draws. Give it noise, or `augment`.")


def _method_terms(methods: MethodSettings, steps: int) -> list[CostTerm]:
    if not methods.other_method:
        return []
    build, strong = method_named(methods.other_method), methods.strong_augment
    memory = 1 - 1 / min(max(_AVERAGED_SHARE * steps, 1), _MOST_AVERAGED)
    offered = {
        "weight": methods.method_weight,
        "threshold": methods.threshold,
        "radius": methods.vat_radius,
        "strong_augment": strong and augmentation_named("strong_augment", strong),
        "warm_up_steps": _WARM_UP_SHARE * steps,
        "momentum": memory,
        "decay": memory,
    }
    taken = inspect.signature(build).parameters
    return [build(**{k: v for k, v in offered.items() if k in taken and v is not None})]
