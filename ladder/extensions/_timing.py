"""Logs how long training takes."""

import time
from collections.abc import Callable
from typing import Unpack

from ladder.base import SavedState, StateDict
from ladder.training import MainLoop, SimpleExtension, Trigger


class Timing(SimpleExtension):
    """Logs the total `time_seconds`, over all resumptions, and the recent `time_per_step_ms`."""

    state_follows_checked_steps = True

    def __init__(
        self, *, clock: Callable[[], float] = time.monotonic, **when: Unpack[Trigger]
    ) -> None:
        super().__init__(**when)
        self._clock = clock
        self._origin = clock()
        self._previous = (0.0, 0)

    def before_training(self, loop: MainLoop) -> None:
        self._origin = self._clock()
        super().before_training(loop)

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        now, (then, iteration) = self._clock() - self._origin, self._previous
        loop.log.current_row["time_seconds"] = now
        if steps := loop.iterations_done - iteration:
            loop.log.current_row["time_per_step_ms"] = 1000 * (now - then) / steps
        self._previous = (now, loop.iterations_done)

    def state_dict(self) -> StateDict:
        return {"seconds": self._clock() - self._origin, "previous": self._previous}

    def load_state_dict(self, state: SavedState) -> None:
        self._origin, self._previous = self._clock() - state["seconds"], state["previous"]
