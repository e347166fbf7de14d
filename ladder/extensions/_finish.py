"""Stopping after a count or a length of time."""

import math
import time
from collections.abc import Callable
from typing import Unpack

from ladder.base import BadInput
from ladder.training import Extension, MainLoop, SimpleExtension, Trigger


class FinishAfter(SimpleExtension):
    """Finishes the run: `FinishAfter(after_n_epochs=20)`. A higher limit later extends it."""

    def __init__(self, **when: Unpack[Trigger]) -> None:
        super().__init__(**when)
        if not any(when.values()):
            raise BadInput("FinishAfter needs a limit, such as after_n_epochs=20.")

    def do(self, loop: MainLoop) -> None:
        loop.request_stop(self._limit_reached(loop) or "the condition of FinishAfter was met")

    def on_resumption(self, loop: MainLoop) -> None:
        super().on_resumption(loop)
        record = self.trigger.get("on_log_record")
        if self._limit_reached(loop) or (record and loop.log.latest(record) is not None):
            self.do(loop)

    def _limit_reached(self, loop: MainLoop) -> str | None:
        if 0 < (epochs := self.trigger.get("after_n_epochs") or 0) <= loop.epochs_done:
            return f"reached {epochs} epochs"
        if 0 < (batches := self.trigger.get("after_n_batches") or 0) <= loop.iterations_done:
            return f"reached {batches} iterations"
        return None


class TimeLimit(Extension):
    """Pauses the run after `seconds`.

    The seconds count from `since`, a reading of `clock`, or else afresh from each `loop.run()`.

    Attributes:
        expired: Whether the time limit has paused the run.
    """

    def __init__(
        self,
        seconds: float,
        *,
        since: float | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if not seconds >= 0:
            raise BadInput(f"A time limit is a number of seconds, not {seconds!r}.")
        self._seconds = seconds
        self._since = since
        self._clock = clock
        self.expired = False

    def before_training(self, loop: MainLoop) -> None:
        start = self._clock() if self._since is None else self._since
        self._deadline, self.expired = start + self._seconds, False

    def batches_until_due(self, loop: MainLoop) -> float:
        return math.inf  # The loop keeps a block to about two seconds.

    def after_batch(self, loop: MainLoop) -> None:
        if loop.on_any_process(self._clock() >= self._deadline):
            self.expired = True
            loop.request_stop("reached the time limit")
