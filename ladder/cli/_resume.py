"""`ladder resume`."""

import argparse
from pathlib import Path

from ladder.cli import _flags
from ladder.cli._running import launch


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "resume", run, "carry a run on from its last checkpoint")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run or grid folder")
    _flags.add_json(parser)
    _flags.add_plugin(parser)
    _flags.add_export(parser)
    _flags.add_settings(parser, lambda s: not s.alters_result or s.name == "num_epochs")


def run(args: argparse.Namespace) -> int:
    """Carry on from the newest good checkpoint. --num-epochs extends a finished run."""
    (changes,) = _flags.runs_from(args)
    return launch(args, changes, lambda launched: launched.resumed_jobs(args.runs, changes))
