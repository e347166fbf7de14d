"""The base class of everything that watches or steers the main loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from ladder.training._algorithm import StepReport
    from ladder.training._main_loop import MainLoop


class Extension:
    """Override the callbacks that you need. Extensions are called in the order of their list."""

    #: Extensions that print or save what the others did set this, to be called after them.
    runs_last: ClassVar[bool] = False
    _counts_checked_steps_only: ClassVar[bool] = False

    def scope(self, loop: MainLoop) -> AbstractContextManager[Any]:
        """A context that lasts for the whole of `loop.run()`, however that ends."""
        return nullcontext()

    def before_training(self, loop: MainLoop) -> None:
        """At the start of each `loop.run()`. On a resumed run, `load_state_dict` follows it."""

    def on_resumption(self, loop: MainLoop) -> None:
        """After `before_training`, if the loop has run before and every state is back."""

    def before_epoch(self, loop: MainLoop) -> None:
        """Once per epoch; not again when a run resumes in the middle of one."""

    def before_batch(self, loop: MainLoop) -> None:
        """`loop.batch` is about to be trained on."""

    def after_batch(self, loop: MainLoop) -> None:
        """The step is dispatched. It may not be complete, nor finite, until `loop.sync()`."""

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        """The host has checked some steps. Every completed step is reported once, in order."""

    def after_epoch(self, loop: MainLoop) -> None:
        """Every step of the epoch is complete and checked."""

    def after_training(self, loop: MainLoop) -> None:
        """`loop.run()` is about to return."""

    def on_interrupt(self, loop: MainLoop) -> None:
        """A signal stopped the run between two steps; `Interrupted` is about to be raised."""

    def on_error(self, loop: MainLoop) -> None:
        """`loop.error` is about to be raised. The loop stands at its last completed step."""

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint keeps: numbers, strings and arrays, in dicts, lists and tuples."""
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take back what `state_dict` gave."""

    def _may_have_acted_after(self, iteration: int) -> bool:
        """Whether a batch callback may have changed the state during the steps after this one."""
        return not self._counts_checked_steps_only
