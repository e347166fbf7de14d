"""`ladder export`."""

import argparse
from pathlib import Path

from ladder.cli import _flags


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "export", run, "write a table's model as ONNX")
    parser.add_argument("source", type=Path, metavar="RUN", help="a run folder or a model.h5")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.onnx", required=True)
    _flags.add_plugin(parser)


def run(args: argparse.Namespace) -> int:
    """Write one ONNX file that predicts from raw cells, after checking it against the model."""
    from ladder.active import export

    _flags.load_plugins(args)
    export(args.source, args.output)
    return 0
