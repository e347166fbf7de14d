"""`ladder train`."""

import argparse
import re
from pathlib import Path

from ladder.base import BadInput
from ladder.cli import _flags
from ladder.cli._running import launch
from ladder.config import SETTINGS, RowSettings, group_of


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "train", run, "train a model, or a grid of them")
    parser.usage = "ladder train [--preset P] [--config FILE] [flags] [-- NAME]"
    parser.add_argument("name", nargs="?", metavar="NAME", help="trains into results/NAME0")
    parser.add_argument("--run-dir", type=Path, metavar="DIR", help="use or carry on exactly DIR")
    _flags.add_files(parser)
    _flags.add_json(parser)
    _flags.add_plugin(parser)
    _flags.add_settings(parser, lambda setting: True, sweep=True)


def run(args: argparse.Namespace) -> int:
    """Train a model. Several values for a flag, as in --seed 1 2 3, run every combination."""
    if args.name and args.run_dir:
        raise BadInput(f"Give either the name {args.name!r} or --run-dir, not both.")
    try:
        runs = _flags.runs_from(args)
        if runs[0].get("coordinator") and not args.run_dir:
            raise BadInput("Processes that train together need the same --run-dir.")
        name = args.name or "noname"
        dataset = None if "data" in runs[0] else group_of(RowSettings, runs[0]).dataset
        return launch(
            args,
            runs[0],
            lambda launched: launched.new_jobs(runs, args.run_dir, name),
            dataset=dataset,
        )
    except BadInput as error:
        if not args.name and (word := _swallowed_name(args, _flags.with_flags(str(error)))):
            error.add_note(f"If {word} is the run's name, put -- before it.")
        raise


def _swallowed_name(args: argparse.Namespace, message: str) -> str | None:
    """The last of a flag's several values, if that is what the error is about."""
    for name, setting in SETTINGS.items():
        words = getattr(args, name) or []
        if len(words) > 1 and setting.flag in message and re.search("[a-zA-Z]", words[-1]):
            signs = (repr(words[-1]), repr(re.split("[-,:]", words[-1])[0]), "entries but")
            if any(sign in message for sign in signs):
                return words[-1]
    return None
