"""The one place where a network's settings are checked and its shapes worked out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ladder.base import BadInput, WrongLength, suggest
from ladder.model._activations import ACTIVATIONS, SCALED
from ladder.model._combinators import Combinator, parse_combinator
from ladder.model._layers import Layer
from ladder.model._layout import Shape
from ladder.model._specs import parse_layer

T = TypeVar("T")


@dataclass(frozen=True)
class Level:
    """One rung of the ladder. Level 0 is the input and has no layer."""

    spec: str
    layer: Layer | None
    shape: Shape
    activation: str
    scaled: bool
    noise: float
    decoder: str
    combinator: Combinator | None
    cost: float

    @property
    def biased(self) -> bool:
        return self.activation != "linear"


@dataclass(frozen=True)
class Architecture:
    """The structure of a ladder, without its weights: the levels from the input to the output."""

    levels: tuple[Level, ...]
    normalize_estimates: bool = True
    #: The type in which products are taken. Everything else is float32.
    precision: str = "float32"

    @property
    def top(self) -> int:
        return len(self.levels) - 1

    @property
    def num_outputs(self) -> int:
        return math.prod(self.levels[-1].shape)

    @property
    def num_features(self) -> int:
        """The size of the level below the top."""
        return math.prod(self.levels[-2].shape)

    @property
    def costed(self) -> tuple[int, ...]:
        """The levels whose denoising cost is part of the total."""
        return tuple(i for i, level in enumerate(self.levels) if level.combinator and level.cost)

    def decoded(self, wanted: Sequence[int]) -> tuple[int, ...]:
        """The levels that must be reconstructed to reach `wanted`, from the top down."""
        needed = set(wanted)
        for index, level in enumerate(self.levels[:-1]):
            if index in needed and level.combinator and level.combinator.vertical:
                needed.add(index + 1)
        return tuple(sorted(needed, reverse=True))

    def layer(self, index: int) -> Layer:
        layer = self.levels[index].layer
        assert layer is not None, "the input has no layer"
        return layer

    def per_unit(self, index: int) -> bool:
        """Whether a level's combinator has a vector entry per unit, rather than per channel."""
        return index == self.top or self.layer(index + 1).flattens


def build_architecture(
    input_shape: Shape,
    layers: Sequence[str | Layer],
    *,
    activation: Sequence[str],
    noise: Sequence[float],
    decoder: Sequence[str],
    denoising_costs: Sequence[float],
    normalize_estimates: bool,
    scale_output: bool,
    precision: str,
) -> Architecture:
    """Check `Ladder`'s arguments against each other and the input, naming the one at fault."""
    top = len(layers)
    activations = _per_level("activation", activation, top)
    decoders = _per_level("decoder", decoder, top)
    noises = _per_level("noise", noise, top)
    costs = _costs(denoising_costs, top)

    levels: list[Level] = []
    for index, given in enumerate(("input", *layers)):
        layer, shape = None, input_shape
        spec = given if isinstance(given, str) else type(given).__name__
        if index:
            with _errors_prefixed_by(f"`layers`, layer {index} ({spec})"):
                layer = parse_layer(given) if isinstance(given, str) else given
                shape = tuple(layer.output_shape(levels[-1].shape))
        if index < top:
            function = _activation(layer, activations[index])
        else:  # One output is a number, and several are classes.
            function = "softmax" if math.prod(shape) > 1 else "identity"
        with _errors_prefixed_by(f"`decoder`, layer {index}"):
            has_signal = index == top or decoders[index + 1] != "0"
            combinator = parse_combinator(decoders[index], has_signal=has_signal)
        levels.append(
            Level(
                spec=spec,
                layer=layer,
                shape=shape,
                activation=function,
                scaled=scale_output if index == top else function in SCALED,
                noise=noises[index],
                decoder=decoders[index],
                combinator=combinator,
                cost=costs[index],
            )
        )
    return Architecture(tuple(levels), normalize_estimates, precision)


def _activation(layer: Layer | None, name: str) -> str:
    if layer is None or not layer.activated:
        return "linear"
    if name not in ACTIVATIONS:
        raise BadInput(
            f"`activation`: there is no activation {name!r}. {suggest(name, ACTIVATIONS)}"
        )
    return name


def _per_level(name: str, values: Sequence[T], top: int) -> Sequence[T]:
    if len(values) == 1:
        return list(values) * (top + 1)
    if len(values) != top + 1:
        raise _wrong_length(name, values, top, "Give that many, or one for all.")
    return values


def _costs(costs: Sequence[float], top: int) -> Sequence[float]:
    if list(costs) == [0]:
        return [0.0] * (top + 1)
    if len(costs) != top + 1:
        example = ",".join(f"{cost:g}" for cost in [*costs, *[costs[-1]] * top][: top + 1])
        raise _wrong_length("denoising_costs", costs, top, f"For example: {example}")
    return costs


def _wrong_length(name: str, values: Sequence[object], top: int, fix: str) -> WrongLength:
    return WrongLength(
        f"`{name}` has {len(values)} entries but needs {top + 1}: one for the input and one for "
        f"each of the {top} layers of `layers`. {fix}"
    )


@contextmanager
def _errors_prefixed_by(place: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None
