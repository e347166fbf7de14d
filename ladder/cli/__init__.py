"""The `ladder` command."""

from ladder.cli._main import main

__all__ = ["main"]
