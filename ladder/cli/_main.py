"""Parses the command line, and turns errors into messages and exit statuses."""

import argparse
import errno
import io
import os
import signal
import stat
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import argcomplete

from ladder.base import VERSION, BadInput, logger, messages_reworded, suggest
from ladder.cli import (
    _completion,
    _data,
    _describe,
    _devices,
    _evaluate,
    _export,
    _label,
    _labelling,
    _predict,
    _presets,
    _report,
    _resume,
    _train,
)
from ladder.config import with_flags

_ABOUT = "Ladder networks and a Blocks-style training loop on JAX."
_COMMANDS = (
    _train,
    _resume,
    _evaluate,
    _predict,
    _label,
    _labelling,
    _export,
    _report,
    _describe,
    _presets,
    _data,
    _devices,
    _completion,
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse an unknown flag here, where the flags of this command are known."""
        words = list(sys.argv[1:] if args is None else args)
        if self._subparsers is None:
            for word in words[: words.index("--")] if "--" in words else words:
                flag = word.partition("=")[0]
                if flag.startswith("--") and flag not in self._option_string_actions:
                    hint = suggest(flag, self._option_string_actions)
                    raise BadInput(f"`{self.prog}` has no flag {flag}. {hint}")
        return super().parse_known_args(words, namespace)


def build_parser() -> Parser:
    parser = Parser(prog="ladder", description=_ABOUT)
    parser.add_argument("--version", action="version", version=f"ladder {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        # Windows would give a file or a pipe its code page, and turn a cell's \r\n into \r\r\n.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")
    with messages_reworded(with_flags):
        return _run(argv)


def _run(argv: Sequence[str] | None) -> int:
    try:
        argcomplete.autocomplete(parser := build_parser())
        args = parser.parse_args(argv, argparse.Namespace(started=time.monotonic()))
        return args.run(args)
    except BadInput as error:
        logger.error(" ".join([str(error), *getattr(error, "__notes__", ())]))
        return 2
    except KeyboardInterrupt as interruption:
        logger.error("Interrupted. Anything since the last checkpoint is not saved.")
        return 128 + getattr(interruption, "signal", signal.SIGINT)
    except OSError as error:
        if _is_broken_pipe(error):  # As when piped into `head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        logger.error(f"{error}. Files written earlier are intact; fix this and run again.")
        return 1


def _is_broken_pipe(error: OSError) -> bool:
    if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
        return stat.S_ISFIFO(os.fstat(1).st_mode)
    return isinstance(error, BrokenPipeError)
