"""`ladder train`."""

import argparse
import re
from pathlib import Path

from ladder.base import BadInput, WrongLength
from ladder.cli import _flags
from ladder.cli._running import launch
from ladder.config import SETTINGS, RowSettings, group_of, with_flags

_FOR_DATA = (
    *("label_column", "id_column", "ignore_columns", "group_column", "task"),
    *("labels", "unlabeled_data", "test_data", "effort", "overwrite"),
)


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "train", run, "train a model, or a grid of them")
    parser.usage = (
        "ladder train --data FILE --run-dir DIR [flags]\n"
        "       ladder train [--preset P] [--config FILE] [flags] [-- NAME]"
    )
    for_data = parser.add_argument_group("your own data", "These are all that most runs need.")
    _flags.add_setting(for_data, SETTINGS["data"], sweep=True)
    for_data.add_argument("--run-dir", type=Path, metavar="DIR", help="use or carry on exactly DIR")
    for name in _FOR_DATA:
        _flags.add_setting(for_data, SETTINGS[name], sweep=True)
    general = parser.add_argument_group("experiments and scripts")
    general.add_argument("name", nargs="?", metavar="NAME", help="trains into results/NAME0")
    _flags.add_files(general)
    _flags.add_json(general)
    _flags.add_plugin(general)
    _flags.add_export(general)
    _flags.add_settings(
        parser, lambda setting: setting.name not in ("data", *_FOR_DATA), sweep=True
    )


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
        if not args.name and (word := _swallowed_name(args, error)):
            error.add_note(f"If {word} is the run's name, put -- before it.")
        raise


def _swallowed_name(args: argparse.Namespace, error: BadInput) -> str | None:
    """Return a flag's last value, if the error suggests that it was meant as the run's name."""
    message = with_flags(str(error))
    for name, setting in SETTINGS.items():
        words = getattr(args, name) or []
        if len(words) > 1 and setting.flag in message and re.search("[a-zA-Z]", words[-1]):
            signs = (repr(words[-1]), repr(re.split("[-,:]", words[-1])[0]))
            if isinstance(error, WrongLength) or any(sign in message for sign in signs):
                return words[-1]
    return None
