"""The main loop: it feeds batches to the algorithm and calls the extensions."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from signal import Signals
from typing import Any, TypeVar

import jax

from ladder._errors import BadInput, whole_number
from ladder._messages import logger
from ladder.devices._processes import from_every_process
from ladder.training._algorithm import TrainingAlgorithm
from ladder.training._callbacks import Callbacks
from ladder.training._extension import Extension
from ladder.training._feed import Fed, Feed, StreamLike, as_stream
from ladder.training._log import TrainingLog
from ladder.training._outcomes import Interrupted
from ladder.training._signals import SignalWatch, Urgency, handled_by

E = TypeVar("E", bound=Extension)

# Processes compare their signals and clocks this often, since doing so makes the hosts wait.
_STEPS_BETWEEN_VOTES = 8


class MainLoop:
    """Trains until an extension, a signal or an error stops it.

    Args:
        algorithm: Takes the steps; usually a `GradientDescent`.
        data_stream: A `ladder.data.Stream`, or a list of batches that every epoch repeats.
        extensions: Called in this order, except that those which print or save come last.
        prefetch: How many batches a thread reads ahead when the data do not stay on the device.

    Attributes:
        iterations_done: Steps taken, over all resumptions.
        epochs_done: Whole epochs.
        log: The `TrainingLog`.
        resumed: Whether the current `run()` continues an earlier one.
        stop_reason: Why the loop stopped, or None while it has no reason to.
        error: The exception that `on_error` is called for.
        seconds: Host time spent on `data`, `step` and each extension, in this process.
    """

    def __init__(
        self,
        algorithm: TrainingAlgorithm,
        data_stream: StreamLike | Iterable[Any],
        extensions: Sequence[Extension] = (),
        *,
        prefetch: int = 2,
    ) -> None:
        if not isinstance(algorithm, TrainingAlgorithm):
            raise BadInput(
                "MainLoop takes the algorithm first, then the stream and the extensions."
            )
        self.algorithm: Any = algorithm
        self.data_stream = as_stream(data_stream)
        self.extensions = list(extensions)
        self.log = TrainingLog()
        self.iterations_done = 0
        self.epochs_done = 0
        self.resumed = False
        self.stop_reason: str | None = None
        self.error: BaseException | None = None
        self.seconds: dict[str, float] = defaultdict(float)
        self._prefetch = whole_number("prefetch", prefetch, 0)
        self._callbacks = Callbacks(self)
        self._signals = SignalWatch()
        #: Batches done in the current epoch; None between epochs.
        self._batches_done: int | None = None
        self._unchecked = 0
        self._fed: Fed | None = None
        self._batch: tuple[Fed | None, Any] = (None, None)
        self._final_reason: str | None = None
        self._outside_request: str | None = None
        self._interruption = 0
        self._thread: int | None = None
        self._alone = True

    @property
    def batch(self) -> Any:
        """The latest batch as the stream gave it, for reading only. None before the first."""
        if self._fed is not None and self._batch[0] is not self._fed:
            self._batch = (self._fed, self._fed.host())
        return self._batch[1]

    def find_extension(self, kind: type[E]) -> E | None:
        """The first extension of a class, if there is one."""
        return next((each for each in self.extensions if isinstance(each, kind)), None)

    def request_stop(self, reason: str = "a stop was requested", *, final: bool = False) -> None:
        """Make `run()` save and return after the current batch. Any thread may call this.

        Running the loop again carries on, unless the stop was `final`.
        """
        if final:
            self._final_reason = reason
        if threading.get_ident() == self._thread:
            self.stop_reason = self.stop_reason or reason
        else:
            self._outside_request = reason

    def sync(self) -> None:
        """Wait for the dispatched steps. If one failed, go back to just before it and raise."""
        if not self._unchecked:
            return
        started = time.perf_counter()
        reports, failure = self.algorithm._collect()
        self.seconds["step"] += time.perf_counter() - started
        lost, self._unchecked = self._unchecked - len(reports), 0
        if lost:
            self._advance(-lost)
            self._callbacks.take_back()
        self._callbacks.report(reports)
        if failure:
            raise failure

    def run(self) -> None:
        """Train. Returns when finished, and otherwise raises once the extensions have saved."""
        if self._signals.urgency == Urgency.AT_ONCE:
            raise BadInput(
                "This loop was abandoned in mid-step. Build a new one to resume the run."
            )
        self.stop_reason, self.error, self._interruption = None, None, 0
        self._thread, self._alone = threading.get_ident(), jax.process_count() == 1
        self._signals = SignalWatch()
        self._callbacks.prepare()
        with ExitStack() as scopes:
            scopes.enter_context(handled_by(self._signals.receive))
            for extension in self._callbacks.named.values():
                scopes.enter_context(extension.scope(self))
            try:
                self._callbacks.start()
                self._train()
                self.sync()
                # A signal that came as the run ended must still stop whatever would follow it.
                self._interrupt(int(from_every_process(self._signals.signal).max()))
                self._callbacks.fire("on_interrupt" if self._interruption else "after_training")
            except BaseException as error:
                if self._signals.urgency != Urgency.AT_ONCE:
                    self._handle(error)
                raise
            finally:
                self.resumed, self._thread = self.resumed or self.iterations_done > 0, None
        if signal := self._interruption or (self._alone and self._signals.signal):
            raise Interrupted(signal)

    def _train(self) -> None:
        feed = Feed(self.data_stream, self.algorithm._placement, self._prefetch)
        self.stop_reason = self.stop_reason or self._final_reason
        self._finish_callback(feed)
        while True:
            length = self.data_stream.num_batches(self.epochs_done)
            if not length:
                raise BadInput("The stream has no batches.")
            if self._batches_done == length:
                self.sync()
                self._batches_done = None
                self.epochs_done += 1
                self._advance(0)
                self._callbacks.fire("after_epoch")
            elif self._must_stop():
                return
            elif self._batches_done is None:
                self._batches_done = 0
                self._callbacks.fire("before_epoch")
            else:
                self._run_batches(feed, self._batches_done, length)

    def _run_batches(self, feed: Feed, start: int, length: int) -> None:
        with closing(feed.batches(self.epochs_done, start)) as batches:
            for index in range(start, length):
                if index > start and self._must_stop():
                    return
                started = time.perf_counter()
                self._fed = next(batches, None)
                self.seconds["data"] += time.perf_counter() - started
                if self._fed is None:
                    raise BadInput(f"The stream promised {length} batches but gave only {index}.")
                self._callbacks.fire("before_batch")
                self._take_step(self._fed)

    def _take_step(self, fed: Fed) -> None:
        started = time.perf_counter()
        # Should the step fail, its `before_batch` is not called a second time.
        self._callbacks.unfinished = ("before_batch", list(self._callbacks.named))
        check_due = self.algorithm._submit(fed, self.iterations_done + 1)
        self.seconds["step"] += time.perf_counter() - started
        self._unchecked += 1
        self._advance(1)
        self._callbacks.unfinished = ("after_batch", [])
        if check_due:
            self.sync()
        self._callbacks.fire("after_batch")

    def _finish_callback(self, feed: Feed) -> None:
        """Let the extensions that an error cut off see the callback that they missed."""
        if self._callbacks.unfinished is None:
            return
        callback, seen = self._callbacks.unfinished
        if callback.endswith("_batch"):
            index = (self._batches_done or 0) - (callback == "after_batch")
            with closing(feed.batches(self.epochs_done, index)) as batches:
                self._fed = next(batches)
        self._callbacks.fire(callback, skip=seen)
        if callback == "before_batch" and self._fed is not None:
            self._take_step(self._fed)

    def _advance(self, steps: int) -> None:
        self.iterations_done += steps
        if self._batches_done is not None:
            self._batches_done += steps
        self.log._move_to(self.iterations_done, self.epochs_done)

    def _on_any_process(self, condition: bool) -> bool:
        """A condition that may differ between processes, such as a clock's, made the same."""
        if self._alone:
            return condition
        voting = self.iterations_done % _STEPS_BETWEEN_VOTES == 0
        return voting and bool(from_every_process(condition).any())

    def _must_stop(self) -> bool:
        if self.stop_reason:
            return True
        urgency, signal, asked = self._signals.urgency, self._signals.signal, self._outside_request
        between_epochs = self._batches_done is None
        if not self._alone:
            if self.iterations_done % _STEPS_BETWEEN_VOTES and not between_epochs:
                return False
            urgency, signal, anyone = from_every_process(urgency, signal, bool(asked)).max(axis=0)
            asked = asked or ("another process asked to stop" if anyone else None)
        if urgency >= (Urgency.AFTER_EPOCH if between_epochs else Urgency.AFTER_BATCH):
            self._interrupt(int(signal))
        elif asked:
            self.stop_reason, self._outside_request = asked, None
        return self.stop_reason is not None

    def _interrupt(self, signal: int) -> None:
        if signal:
            self._interruption = signal
            self.stop_reason = f"interrupted by {Signals(signal).name}"

    def _handle(self, error: BaseException) -> None:
        self.error, self.stop_reason = error, f"{type(error).__name__}: {error}"
        try:
            self.sync()
        except Exception as earlier:
            error.add_note(f"An earlier step had already failed: {earlier}")
        for name, extension in self._callbacks.named.items():
            try:
                extension.on_error(self)
            except Exception as failure:
                logger.error(f"{name} failed while handling the error: {failure!r}")

    def _snapshot(self) -> dict[str, Any]:
        """All that a checkpoint holds, apart from the data's fingerprint."""
        self.sync()
        return {
            "position": {
                "iterations_done": self.iterations_done,
                "epochs_done": self.epochs_done,
                "batches_done": self._batches_done,
                "final_reason": self._final_reason,
            },
            "algorithm": self.algorithm.state_dict(),
            "log": self.log._snapshot(),
            **self._callbacks.snapshot(),
        }

    def _restore(self, snapshot: Mapping[str, Any]) -> None:
        self.algorithm.load_state_dict(snapshot["algorithm"])
        self.log._restore(snapshot["log"])
        self._callbacks.restore(snapshot)
        position = snapshot["position"]
        self.iterations_done = position["iterations_done"]
        self.epochs_done = position["epochs_done"]
        self._batches_done = position["batches_done"]
        self._final_reason = position["final_reason"]
        self._advance(0)
        self.resumed = True
