"""The best value of a record so far, and stopping when it no longer improves."""

import math
from typing import Literal

from ladder.base import BadInput, SavedState, StateDict, logger, suggest, whole_number
from ladder.training import MainLoop, SimpleExtension


class TrackTheBest(SimpleExtension):
    """Writes `best_<record>` to the row whenever `record` improves. NaN never counts as best.

    List it after the extension that writes the record, which should come from validation data.

    Args:
        record: The name of a record in the log.
        mode: Whether the best is the `min` or the `max`.

    Attributes:
        best: The best value, or None.
        iteration: When it was seen.
    """

    state_follows_checked_steps = True

    def __init__(self, record: str, *, mode: Literal["min", "max"] = "min") -> None:
        super().__init__(on_log_record=record)
        if mode not in ("min", "max"):
            raise BadInput(f"mode must be 'min' or 'max', not {mode!r}.")
        self.record = record
        self._sign = 1 if mode == "min" else -1
        self.best: float | None = None
        self.iteration: int | None = None
        self._row_read = -1

    def before_training(self, loop: MainLoop) -> None:
        if loop.resumed and self.record in loop.log[loop.iterations_done]:
            self._row_read = loop.iterations_done
        super().before_training(loop)

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        self._row_read = loop.iterations_done
        value = float(loop.log.current_row[self.record])
        if not math.isnan(value) and (self.best is None or self._sign * (value - self.best) < 0):
            self.best, self.iteration = value, loop.iterations_done
            loop.log.current_row[f"best_{self.record}"] = value

    def before_epoch(self, loop: MainLoop) -> None:
        self.before_batch(loop)

    def before_batch(self, loop: MainLoop) -> None:
        if self.record in loop.log[loop.iterations_done] and self._row_read != loop.iterations_done:
            raise BadInput(
                f"{type(self).__name__} missed {self.record!r}. List it after the extension that "
                "writes that record."
            )

    def batches_until_due(self, loop: MainLoop) -> float:
        return math.inf  # Records are written only where a block ends.

    def after_training(self, loop: MainLoop) -> None:
        super().after_training(loop)
        if loop.log.latest(self.record) is not None:
            return
        known = sorted({record for row in loop.log for record in row})
        if known and self.record not in known:
            logger.warning(f"No extension wrote {self.record!r}. {suggest(self.record, known)}")

    def state_dict(self) -> StateDict:
        return {"best": self.best, "iteration": self.iteration}

    def load_state_dict(self, state: SavedState) -> None:
        self.best, self.iteration = state["best"], state["iteration"]


class FinishIfNoImprovementAfter(TrackTheBest):
    """Tracks `record`, and finishes when it has not improved for so many epochs or iterations."""

    def __init__(
        self,
        record: str,
        *,
        epochs: int | None = None,
        iterations: int | None = None,
        mode: Literal["min", "max"] = "min",
    ) -> None:
        super().__init__(record, mode=mode)
        if (epochs is None) == (iterations is None):
            raise BadInput("FinishIfNoImprovementAfter takes either epochs or iterations.")
        self._unit = "iterations" if epochs is None else "epochs"
        self._patience = whole_number(self._unit, iterations if epochs is None else epochs, 1)
        self._improved_at = 0
        self._waited = 0

    def do(self, loop: MainLoop) -> None:
        super().do(loop)
        now = loop.epochs_done if self._unit == "epochs" else loop.iterations_done
        if self.iteration == loop.iterations_done:
            self._improved_at = now
        self._waited = now - self._improved_at
        self.on_resumption(loop)

    @property
    def exhausted(self) -> bool:
        """Whether the record has gone without improving for as long as is allowed."""
        return self._waited >= self._patience

    def on_resumption(self, loop: MainLoop) -> None:
        if self.exhausted:
            loop.request_stop(f"{self.record} did not improve for {self._waited} {self._unit}")

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"improved_at": self._improved_at, "waited": self._waited}

    def load_state_dict(self, state: SavedState) -> None:
        super().load_state_dict(state)
        self._improved_at, self._waited = state["improved_at"], state["waited"]
