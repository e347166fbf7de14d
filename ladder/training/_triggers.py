"""Extensions that do one thing, at times that the user chooses."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, TypedDict, Unpack, cast

from ladder.base import BadInput, overrides, suggest, whole_number
from ladder.training._extension import Extension
from ladder.training._main_loop import MainLoop


class Trigger(TypedDict, total=False):
    """When a `SimpleExtension` acts. Any one condition suffices, and None leaves one out."""

    before_training: bool
    before_first_epoch: bool
    before_epoch: bool
    after_batch: bool
    after_epoch: bool
    after_training: bool
    on_resumption: bool
    on_interrupt: bool
    on_error: bool
    every_n_batches: int | None
    every_n_epochs: int | None
    after_n_batches: int | None
    after_n_epochs: int | None
    every_n_seconds: float | None
    #: Once for each row in which an earlier extension has written this record.
    on_log_record: str | None


class SimpleExtension(Extension, ABC):
    """Calls `do` whenever its `Trigger` holds. Given no condition, it uses `default_trigger`.

    Args:
        when: The keys of `Trigger`, such as `every_n_batches=100`.

    Raises:
        TypeError: For a key that does not exist.
        BadInput: For a value that makes no sense.
    """

    default_trigger: ClassVar[Trigger] = {"after_epoch": True}

    def __init__(self, **when: Unpack[Trigger]) -> None:
        given = _checked(type(self).__name__, when)
        self.trigger = given if any(given.values()) else self.default_trigger | given
        self._last_timed = time.monotonic()
        self._row_seen = -1
        self._last_done = -1

    @abstractmethod
    def do(self, loop: MainLoop) -> None:
        """The extension's work."""

    def before_training(self, loop: MainLoop) -> None:
        self._last_timed = time.monotonic()
        record = self.trigger.get("on_log_record")
        if loop.resumed and record in loop.log[loop.iterations_done]:
            self._row_seen = loop.iterations_done
        self._do_if(loop, self.trigger.get("before_training"))

    def on_resumption(self, loop: MainLoop) -> None:
        self._do_if(loop, self.trigger.get("on_resumption"))

    def before_epoch(self, loop: MainLoop) -> None:
        first = self.trigger.get("before_first_epoch") and loop.epochs_done == 0
        self._do_if(loop, first or self.trigger.get("before_epoch"))

    def after_batch(self, loop: MainLoop) -> None:
        when, count = self.trigger, loop.iterations_done
        due = _counted(count, when.get("every_n_batches"), when.get("after_n_batches"))
        self._do_if(loop, self._timer_ran_out(loop) or due or when.get("after_batch"))

    def batches_until_due(self, loop: MainLoop) -> float:
        when, count = self.trigger, loop.iterations_done
        every, after = when.get("every_n_batches"), when.get("after_n_batches") or 0
        return min(
            1 if when.get("after_batch") else math.inf,
            every - count % every if every else math.inf,
            after - count if after > count else math.inf,
        )

    def after_epoch(self, loop: MainLoop) -> None:
        when, count = self.trigger, loop.epochs_done
        due = _counted(count, when.get("every_n_epochs"), when.get("after_n_epochs"))
        self._do_if(loop, due or when.get("after_epoch"))

    def after_training(self, loop: MainLoop) -> None:
        self._do_if(loop, self.trigger.get("after_training"))

    def on_interrupt(self, loop: MainLoop) -> None:
        self._do_if(loop, self.trigger.get("on_interrupt"))

    def on_error(self, loop: MainLoop) -> None:
        self._do_if(loop, self.trigger.get("on_error"))

    def _do_if(self, loop: MainLoop, due: object) -> None:
        record, row = self.trigger.get("on_log_record"), loop.iterations_done
        if record and row != self._row_seen and record in loop.log[row]:
            self._row_seen, due = row, True
        if due:
            self._last_done = row
            self.do(loop)

    def _may_have_acted_after(self, iteration: int) -> bool:
        only_by_trigger = not overrides(self, SimpleExtension, "before_batch", "after_batch")
        idle = only_by_trigger and self._last_done <= iteration
        return not idle and super()._may_have_acted_after(iteration)

    def _timer_ran_out(self, loop: MainLoop) -> bool:
        seconds = self.trigger.get("every_n_seconds")
        if not seconds or not loop.on_any_process(time.monotonic() - self._last_timed >= seconds):
            return False
        self._last_timed = time.monotonic()
        return True


def _counted(count: int, every: int | None, after: int | None) -> bool:
    return count == after or (every is not None and count % every == 0)


def _checked(owner: str, when: Mapping[str, object]) -> Trigger:
    known: Sequence[str] = list(Trigger.__annotations__)
    given = {name: value for name, value in when.items() if value is not None}
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"{owner} has no argument {name}. {suggest(name, known)}")
        if name.endswith(("_batches", "_epochs")):
            whole_number(f"{owner}'s {name}", value, 1)
        elif name == "every_n_seconds" and not (isinstance(value, int | float) and value > 0):
            raise BadInput(f"{owner}'s {name} must be a positive number, not {value!r}.")
        elif name == "on_log_record" and not isinstance(value, str):
            raise BadInput(f"{owner}'s {name} must be the name of a record, not {value!r}.")
        elif name not in ("every_n_seconds", "on_log_record") and not isinstance(value, bool):
            raise BadInput(f"{owner}'s {name} must be True or False, not {value!r}.")
    return cast(Trigger, given)
