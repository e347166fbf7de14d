"""The base class of everything that watches or steers the main loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

from ladder.base import BadInput, logger, overrides, suggest
from ladder.training._listener import Listener
from ladder.training._main_loop import MainLoop
from ladder.training._reports import StepReport

_PREFIXES = ("before_", "after_", "on_")


class Extension(Listener):
    """The base class of code that watches or steers the main loop, by overriding callbacks.

    Extensions are called in the order of their list. Each callback takes the `MainLoop` and
    returns nothing. An error in one stops the run.

    Examples:
        >>> class Report(Extension):
        ...     def after_epoch(self, loop):
        ...         print(loop.epochs_done, loop.iterations_done)
        >>> def loss(w, state, x, key):
        ...     return w * x, (state, {})
        >>> algorithm = GradientDescent(loss, 1.0, optax.sgd(1))
        >>> MainLoop(algorithm, [1.0, 2.0, 3.0], [Report(), FinishAfter(after_n_epochs=2)]).run()
        1 3
        2 6
    """

    #: Set this if the state changes only in `on_reports` or after `loop.sync()`. Steps that a
    #: failure undoes then leave it right, and the run can resume from the last good step.
    state_follows_checked_steps: ClassVar[bool] = False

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

    def batches_until_due(self, loop: MainLoop) -> float:
        """How many steps may pass before `after_batch` must be called: 1, more, or `math.inf`.

        If all extensions allow it, the steps run as one block, with one `before_batch` before it
        and one `after_batch` after. An extension that has either callback sees every batch, unless
        it defines this too, in the same class or a subclass.
        """
        return 1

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

    def _handlers(self) -> Mapping[str, Callable[..., Any]]:
        """Return the overridden callbacks by name, and warn of any that look misspelt."""
        kind, known = type(self).__name__, [n for n in vars(Extension) if n.startswith(_PREFIXES)]
        if overrides(self, Extension, "state_dict") > overrides(self, Extension, "load_state_dict"):
            raise BadInput(
                f"{kind} has a state_dict but no load_state_dict, so a resumed run would lose its "
                "state. Define both."
            )
        for name, member in vars(type(self)).items():
            if name.startswith(_PREFIXES) and name not in known and callable(member):
                logger.warning(
                    f"{kind}.{name} is not a callback, so the loop will not call it. "
                    + suggest(name, known)
                )
        handlers = {n: getattr(self, n) for n in ("scope", *known) if overrides(self, Extension, n)}
        if for_batches := handlers.keys() & {"before_batch", "after_batch"}:
            # An inherited `batches_until_due` knows nothing of a subclass's batch callbacks, so
            # those are then called for every batch.
            holds = self._depth_of("batches_until_due") <= min(map(self._depth_of, for_batches))
            handlers["batches_until_due"] = self.batches_until_due if holds else lambda loop: 1
        return handlers

    def _depth_of(self, name: str) -> int:
        """Where an attribute comes from: 0 is this object, 1 its class, and so on up."""
        return next(n for n, owner in enumerate((self, *type(self).__mro__)) if name in vars(owner))

    def _may_have_acted_after(self, iteration: int) -> bool:
        return not self.state_follows_checked_steps
