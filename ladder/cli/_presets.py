"""`ladder presets`."""

import argparse

from ladder.base import format_table
from ladder.cli import _flags
from ladder.config import presets


def add_parser(commands: _flags.Commands) -> None:
    _flags.add_json(_flags.add_command(commands, "presets", run, "list the presets"))


def run(args: argparse.Namespace) -> int:
    if args.json:
        _flags.print_json({"presets": presets()})
    else:
        print(format_table([{"preset": name, "trains": text} for name, text in presets().items()]))
    return 0
