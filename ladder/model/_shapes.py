"""The shapes that a network declares, beside those that its layers really give."""

import math
from collections.abc import Iterator, Mapping, Sequence

import jax

from ladder.base import Storable, format_table
from ladder.model._architecture import Architecture
from ladder.model._decoder import signal_from_above
from ladder.model._encoder import transform
from ladder.model._layout import channels_first, channels_last
from ladder.model._parameters import Parameters


def describe_layers(network: Architecture, params: Parameters) -> list[dict[str, Storable]]:
    """Return a dict for each level, with its shape, noise, decoder, cost and parameter counts."""

    def count(prefix: str) -> int:
        matching = [weights for name, weights in params.items() if name.startswith(prefix)]
        return sum(array.size for array in jax.tree.leaves(matching))

    return [
        {
            "layer": index,
            "spec": level.spec,
            "shape": list(level.shape),
            "activation": level.activation,
            "noise": level.noise,
            "parameters": count(f"f_{index}_"),
            "decoder": level.decoder,
            "decoder_parameters": count(f"g_{index}_"),
            "cost": level.cost if level.combinator else 0.0,
        }
        for index, level in enumerate(network.levels)
    ]


def layer_table(layers: Sequence[Mapping[str, Storable]]) -> str:
    """Format the result of `describe_layers` as a table, with the total number of parameters."""
    rows = [{**layer, "shape": str(tuple(layer["shape"]))} for layer in layers]
    total = sum(layer["parameters"] + layer["decoder_parameters"] for layer in layers)
    return f"{format_table(rows)}\n{total:,} parameters in all."


class DeclaredShapes:
    """The shape of every layer and of every step of the decoder, by name, with its rule."""

    def __init__(self, network: Architecture) -> None:
        self._network, levels = network, network.levels
        self._layers = names = [f"layer {i} ({level.spec})" for i, level in enumerate(levels)]
        self.shapes = {name: level.shape for name, level in zip(names, levels, strict=True)}
        self.rules = {
            names[i]: network.layer(i).shape_rule(levels[i - 1].shape) for i in range(1, len(names))
        }
        self._signals = {}
        for index in network.decoded(network.costed):
            combinator, shape = levels[index].combinator, levels[index].shape
            if combinator and combinator.vertical and index < network.top:
                self._signals[index] = name = f"the decoder of {names[index + 1]}"
                self.shapes[name] = (math.prod(shape),) if network.per_unit(index) else shape

    def outputs(self, params: Parameters, x: jax.Array) -> Iterator[tuple[str, jax.Array]]:
        """Yield the name and the real output of each layer and decoder step, for the rows `x`."""
        network, values = self._network, [channels_last(x)]
        yield self._layers[0], x
        for index, name in enumerate(self._layers[1:], 1):
            values.append(transform(network, params, index, values[-1]))
            yield name, channels_first(values[-1])
        for index, name in self._signals.items():
            yield name, channels_first(signal_from_above(network, params, index, values[index + 1]))
