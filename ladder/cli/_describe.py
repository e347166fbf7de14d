"""`ladder describe`."""

import argparse
from pathlib import Path

from ladder.base import BadInput, logger
from ladder.cli import _flags
from ladder.config import Config


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "describe", run, "show a network's layers, or a model")
    parser.add_argument(
        "source", nargs="?", type=Path, metavar="RUN", help="a run folder or a model.h5"
    )
    _flags.add_files(parser)
    _flags.add_json(parser)
    _flags.add_plugin(parser)
    _flags.add_settings(parser, lambda setting: setting.sweeps or setting.name == "input_shape")


def run(args: argparse.Namespace) -> int:
    """Show each layer's shape, parameters, decoder and cost, without data or training.

    Given a trained model, show its columns, classes and estimate.
    """
    if args.source:
        return _describe_model(args)
    from ladder.datasets import named_shape
    from ladder.learners import checked_ladder
    from ladder.model import layer_table

    _flags.load_plugins(args)
    config = Config.of(_flags.runs_from(args)[0])
    if config.files.data and not config.reading.input_shape:
        raise BadInput("describe reads no data. Give the shape of one example in --input-shape.")
    shape = config.reading.input_shape or named_shape(config.rows.dataset)[0]
    layers = checked_ladder(config, shape, None).describe()
    logger.info(layer_table(layers))
    if args.json:
        _flags.print_json({"layers": layers})
    return 0


def _describe_model(args: argparse.Namespace) -> int:
    from ladder.automl import card_in_words, card_of
    from ladder.runs import open_model

    if _flags.runs_from(args) != [{}]:
        raise BadInput("Give either a trained model or the flags of a network, not both.")
    _flags.load_plugins(args)
    logger.info(card_in_words(model := open_model(args.source)))
    if args.json:
        _flags.print_json(card_of(model))
    return 0
