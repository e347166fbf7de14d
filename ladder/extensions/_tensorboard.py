"""Shows the log in TensorBoard."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from ladder.base import BadInput, StateDict
from ladder.devices import is_primary
from ladder.training import Extension, MainLoop, StepReport


class TensorBoard(Extension):
    """Writes every number in the log as a scalar. It needs the package tensorboardX.

    Each start writes the log so far afresh, so that a resumed run shows no step twice.
    """

    runs_last = True

    def __init__(self, folder: str | PathLike[str]) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ImportError:
            raise BadInput("TensorBoard needs tensorboardX: pip install tensorboardX.") from None
        self.folder = Path(folder)
        self._open = SummaryWriter
        self._writer: Any = None
        self._last: StateDict = {"iteration": 0}

    @contextmanager
    def scope(self, loop: MainLoop) -> Iterator[None]:
        if not is_primary():
            yield
            return
        self._last = {"iteration": 0}
        with self._open(str(self.folder), purge_step=0, flush_secs=10) as self._writer:
            yield

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        self.after_epoch(loop)

    def after_epoch(self, loop: MainLoop) -> None:
        for row in loop.log.rows(self._last["iteration"]) if self._writer else ():
            written = self._last if row["iteration"] == self._last["iteration"] else {}
            for name in row.keys() - {"iteration", *written}:
                if isinstance(row[name], int | float):
                    self._writer.add_scalar(name, row[name], row["iteration"])
            self._last = row

    after_training = on_interrupt = after_epoch
