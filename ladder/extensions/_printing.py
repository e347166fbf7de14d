"""Prints the log as it grows."""

from typing import ClassVar, Unpack

from ladder.base import StateDict, Storable, printer
from ladder.devices import is_primary
from ladder.training import MainLoop, SimpleExtension, Trigger


class Printing(SimpleExtension):
    """Prints the log's new rows to standard error, or with `latest_only` just the last one."""

    runs_last = True
    default_trigger: ClassVar[Trigger] = {"after_epoch": True, "after_training": True}

    def __init__(self, *, latest_only: bool = False, **when: Unpack[Trigger]) -> None:
        super().__init__(**when)
        self._latest_only = latest_only
        self._last: StateDict = {"iteration": 0}

    def before_training(self, loop: MainLoop) -> None:
        self._last = next(loop.log.rows(loop.iterations_done), {"iteration": loop.iterations_done})
        super().before_training(loop)

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        rows = list(loop.log.rows(self._last["iteration"]))
        for row in rows[-1:] if self._latest_only else rows:
            printed = self._last if row["iteration"] == self._last["iteration"] else {}
            news = [name for name in row if name not in {*printed, "iteration", "epoch"}]
            if news and is_primary():
                records = ", ".join(f"{name} {_short(row[name])}" for name in news)
                printer.info(f"epoch {row['epoch']}, iteration {row['iteration']}: {records}")
            self._last = row


def _short(value: Storable) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
