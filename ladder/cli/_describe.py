"""`ladder describe`."""

import argparse

from ladder._errors import BadInput
from ladder._messages import logger
from ladder.cli import _flags
from ladder.experiment._config import Config


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "describe", run, "show each layer's shape and size")
    _flags.add_files(parser)
    _flags.add_json(parser)
    _flags.add_plugin(parser)
    _flags.add_settings(parser, lambda setting: setting.sweeps or setting.name == "input_shape")


def run(args: argparse.Namespace) -> int:
    """Show each layer's shape, parameters, decoder and cost, without data or training."""
    from ladder.experiment._network import architecture_for, describe_layers, layer_table
    from ladder.experiment._plan import named_shape
    from ladder.model._parameters import initial_parameters

    _flags.load_plugins(args)
    config = Config(**_flags.runs_from(args)[0])
    if config.data and not config.input_shape:
        raise BadInput("describe reads no data. Give the shape of one example in --input-shape.")
    network = architecture_for(config, config.input_shape or named_shape(config.dataset)[0], None)
    layers = describe_layers(network, initial_parameters(network, 0))
    logger.info(layer_table(layers))
    if args.json:
        _flags.print_json({"layers": layers})
    return 0
