"""`ladder completion`."""

import argparse

import argcomplete

from ladder.cli import _flags


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "completion", run, "print a shell's completion script")
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))


def run(args: argparse.Namespace) -> int:
    """Print a script that makes Tab complete commands and flags. Run it in the shell's profile."""
    print(argcomplete.shellcode(["ladder"], shell=args.shell))
    return 0
