"""Flags that several commands share, and the settings that they add up to."""

import argparse
import importlib
import json
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ladder.base import BadInput, SavedState, SettingValue
from ladder.config import (
    SETTINGS,
    Grid,
    Group,
    Setting,
    expand,
    option_grid,
    overridden,
    presets,
    read_config,
    read_preset,
)

Commands = Any  # argparse keeps the class private.
Flags = argparse._ActionsContainer

_TAKE_SEVERAL_WORDS = (
    *("ignore_columns", "keep_columns", "rename_columns"),
    *("column_type", "text_columns", "labels", "option"),
)


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int], summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=run.__doc__ or summary)
    parser.set_defaults(run=run)
    return parser


def add_reasons(parser: Flags) -> None:
    about = "add the N columns that most moved each row's answer"
    parser.add_argument("--reasons", type=int, default=0, metavar="N", help=about)


def add_json(parser: Flags) -> None:
    parser.add_argument("--json", action="store_true", help="write the result to standard output")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a .csv, .xlsx or .parquet file"
    )


def add_plugin(parser: Flags) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module or .py file that registers methods, layers, extensions and more",
    )


def add_export(parser: Flags) -> None:
    about = "write the results and curves as CSV, a LaTeX table, and the report's figures as PDF"
    parser.add_argument("--export", type=Path, metavar="DIR", help=about)


def add_files(parser: Flags) -> None:
    about = "start from a preset; `ladder presets` lists them"
    completes(parser.add_argument("--preset", help=about), presets)
    parser.add_argument("--config", type=Path, metavar="FILE", help="read settings from TOML")


def add_settings(
    parser: argparse.ArgumentParser,
    wanted: Callable[[Setting], bool],
    *,
    sweep: bool = False,
    helps: Mapping[str, str] | None = None,
) -> None:
    """Add a flag for each `wanted` setting. `helps` replaces the help of some, by name."""
    groups: dict[type[Group], argparse._ArgumentGroup] = {}
    for setting in filter(wanted, SETTINGS.values()):
        if setting.group not in groups:
            groups[setting.group] = parser.add_argument_group(setting.group.heading)
        about = (helps or {}).get(setting.name, setting.help)
        add_setting(groups[setting.group], replace(setting, help=about), sweep=sweep)


def add_setting(group: Flags, setting: Setting, *, sweep: bool) -> None:
    options: dict[str, Any] = {"metavar": "X", "nargs": "+" if sweep and setting.sweeps else 1}
    if setting.default is False and not setting.sweeps:
        options = {"action": "store_const", "const": ["true"]}
    elif setting.default is False:
        options["nargs"] = "*"  # Alone, the flag means True.
    elif setting.name in _TAKE_SEVERAL_WORDS:
        options |= {"nargs": "+", "action": "extend"}
    shown = sweep and setting.default not in (None, ()) and "const" not in options
    default = f" (default: {setting.spell(setting.default)})" if shown else ""
    flag = group.add_argument(setting.flag, help=setting.help + default, **options)
    if words := getattr(setting.parser, "choices", None):
        completes(flag, lambda: words)


def completes(flag: argparse.Action, words: Callable[[], Iterable[str]]) -> None:
    """Make the shell complete this flag's value from `words()`, rather than from file names."""
    vars(flag)["completer"] = lambda **_: list(words())


def runs_from(args: argparse.Namespace) -> list[dict[str, SettingValue]]:
    """The given settings of each run: flags override the file, which overrides the preset."""
    grid: Grid = {}
    if getattr(args, "preset", None):
        grid |= read_preset(args.preset)
    if getattr(args, "config", None):
        grid |= read_config(args.config)
    flags: Grid = {}
    for name, setting in SETTINGS.items():
        if (words := getattr(args, name, None)) is None:
            continue
        if name == "option":
            flags[name] = option_grid(words)
        else:
            joined = (words or ["true"]) if setting.sweeps else [_separator(setting).join(words)]
            flags[name] = [setting.parse(word) for word in joined]
    return expand(overridden(grid, flags))


def _separator(setting: Setting) -> str:
    return "\n" if setting.name == "labels" else ","  # A file's name may hold a comma.


def load_plugins(args: argparse.Namespace) -> None:
    """Import each `--plugin`. Only this flag loads code; no file that a command opens can."""
    for name in args.plugin:
        if name.endswith(".py"):
            if not Path(name).is_file():
                raise BadInput(f"--plugin: there is no file {name}.")
            runpy.run_path(name, run_name=Path(name).stem)
            continue
        sys.path.append(str(Path.cwd()))
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise BadInput(f"--plugin {name}: {error}. Give a module or a .py file.") from None


def print_json(value: SavedState) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)
