"""Turns signals into requests that the loop honours between steps."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from types import FrameType

from ladder.base import logger
from ladder.training._outcomes import Interrupted

_WATCHED = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGBREAK")
    if hasattr(signal, name)
]


class Urgency(IntEnum):
    NONE = 0
    AFTER_EPOCH = 1
    AFTER_BATCH = 2
    AT_ONCE = 3


@contextmanager
def handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Handle the signals within the block. Off the main thread, where none can be, do nothing."""
    on_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in _WATCHED if on_main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier or signal.SIG_DFL)


def leave_at_once(number: int, frame: FrameType | None) -> None:
    """Raise `Interrupted`. This is the signal handler for when no main loop is running."""
    raise Interrupted(number)


class SignalWatch:
    def __init__(self) -> None:
        self.urgency = Urgency.NONE
        self.signal = 0

    def receive(self, number: int, frame: FrameType | None) -> None:
        # A scheduler may send several warnings; only Ctrl-C can make the loop leave unsaved.
        raised = self.urgency + 1 if number == signal.SIGINT else Urgency.AFTER_BATCH
        self.urgency, self.signal = Urgency(min(raised, Urgency.AT_ONCE)), number
        if self.urgency == Urgency.AT_ONCE:
            raise Interrupted(number)
        name = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name
        if self.urgency == Urgency.AFTER_EPOCH:
            news = "stopping after this epoch. Press Ctrl-C again to stop after this batch."
        else:
            news = "stopping after this batch. Ctrl-C now would leave at once, without saving."
        try:
            logger.warning(f"{name}: {news}")
        except RuntimeError:  # The signal arrived in the middle of another write.
            return


_shared_watches: list[SignalWatch] = []


def signal_watch() -> SignalWatch:
    """The watch for a loop that is about to run."""
    return _shared_watches[-1] if _shared_watches else SignalWatch()


@contextmanager
def signals_shared() -> Iterator[SignalWatch]:
    """Within the block, the loops in other threads heed the signals that this one gets."""
    _shared_watches.append(watch := SignalWatch())
    try:
        with handled_by(watch.receive):
            yield watch
    finally:
        _shared_watches.remove(watch)
