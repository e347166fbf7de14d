"""The network that a configuration describes: its architecture, its table and its assertions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import jax

from ladder._errors import BadInput
from ladder._tables import format_table
from ladder.experiment._config import Config
from ladder.extensions import ShapeAssertions
from ladder.model._architecture import Architecture, build_architecture
from ladder.model._decoder import signal_from_above
from ladder.model._encoder import transform
from ladder.model._layers import Dense
from ladder.model._layout import Shape, channels_first, channels_last


def architecture_for(config: Config, input_shape: Shape, num_classes: int | None) -> Architecture:
    if not config.encoder_layers:
        raise BadInput(
            "--encoder-layers is not set. Give it (such as 1000-500-10), or choose a --preset "
            "(`ladder presets` lists them), or give --data and let the network be chosen."
        )
    network = build_architecture(
        input_shape,
        encoder_layers=config.encoder_layers,
        act=config.act,
        super_noise_std=config.super_noise_std,
        f_local_noise_std=config.f_local_noise_std,
        decoder_spec=config.decoder_spec,
        denoising_cost_x=config.denoising_cost_x,
        zestbn=config.zestbn,
        top_c=config.top_c,
        precision=config.precision,
    )
    if num_classes not in (None, network.num_classes):
        raise BadInput(
            f"--encoder-layers ends in {config.encoder_layers[-1]}, which has "
            f"{network.num_classes} outputs, but the data have {num_classes} classes. "
            f"End it with a layer of {num_classes}."
        )
    if config.input_sparsity and not isinstance(network.layer(1), Dense):
        raise BadInput("--input-sparsity needs a fully connected first layer. Set it to 0.")
    if (config.shift or config.flip or config.warp) and len(input_shape) != 3:
        raise BadInput(
            f"--shift, --flip and --warp need images, but an example has the shape {input_shape}. "
            "Leave them out, or read the rows as images with --input-shape C,H,W."
        )
    return network


def encoder_for(config: Config, input_shape: Shape) -> Architecture:
    """The network as prediction needs it: in float32, with no decoder."""
    bare = replace(config, decoder_spec=("0",), denoising_cost_x=(0.0,), precision="float32")
    return architecture_for(bare, input_shape, None)


def describe_layers(network: Architecture, params: Mapping[str, Any]) -> list[dict[str, Any]]:

    def count(prefix: str) -> int:
        return sum(value.size for name, value in params.items() if name.startswith(prefix))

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


def layer_table(layers: list[dict[str, Any]]) -> str:
    rows = [layer | {"shape": str(tuple(layer["shape"]))} for layer in layers]
    total = sum(layer["parameters"] + layer["decoder_parameters"] for layer in layers)
    return f"{format_table(rows)}\n{total:,} parameters in all."


def shape_assertions(network: Architecture, params_of: Callable[[Any], Any]) -> ShapeAssertions:
    """Holds every layer, and every step of the decoder, to the shapes that `describe` prints.

    `params_of` picks one ladder's parameters from those that the loop trains.
    """
    levels = network.levels
    names = [f"layer {index} ({level.spec})" for index, level in enumerate(levels)]
    shapes = {name: level.shape for name, level in zip(names, levels, strict=True)}
    rules = {
        names[i]: network.layer(i).shape_rule(levels[i - 1].shape) for i in range(1, len(levels))
    }
    signals = {}
    for index in network.decoded(network.costed):
        combinator, shape = levels[index].combinator, levels[index].shape
        if combinator and combinator.vertical and index < network.top:
            signals[index] = f"the decoder of {names[index + 1]}"
            shapes[signals[index]] = (math.prod(shape),) if network.per_unit(index) else shape

    def outputs(trained: Any, state: Any, batch: Any) -> Iterator[tuple[str, jax.Array]]:
        params = params_of(trained)
        values = [channels_last(batch["x_labeled"])]
        yield names[0], batch["x_labeled"]
        for index in range(1, len(levels)):
            values.append(transform(network, params, index, values[-1]))
            yield names[index], channels_first(values[-1])
        for index, name in signals.items():
            yield name, channels_first(signal_from_above(network, params, index, values[index + 1]))

    return ShapeAssertions(outputs, shapes, rules=rules)
