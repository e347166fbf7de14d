"""Paths in the commands that messages suggest."""

import re
import shlex
import sys
from os import PathLike
from pathlib import PureWindowsPath


def quoted(path: str | PathLike[str]) -> str:
    """Return `path` quoted so that it can be pasted into this system's shell as one word."""
    if sys.platform != "win32":
        return shlex.quote(str(path))
    # Double quotes and forward slashes are what cmd, PowerShell and Git Bash all read alike.
    word = PureWindowsPath(path).as_posix()
    return word if re.fullmatch(r"[\w./:=+-]+", word) else f'"{word}"'
