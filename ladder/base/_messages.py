"""Messages for people. They go to standard error, through the logger named `ladder`."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Filter = Callable[[logging.LogRecord], bool]

#: The run that this thread works for, where several are under way.
_speaker: ContextVar[str] = ContextVar("speaker", default="")
#: The logger whose messages, in this thread, are for the run's log alone.
_for_the_log: ContextVar[str] = ContextVar("for_the_log", default="")


class _Lines(logging.Handler):
    """Plain text, with `warning:` or `error:` in front where that applies."""

    def __init__(self, write: Callable[[str], object], wanted: Filter) -> None:
        super().__init__()
        self._write = write
        self.addFilter(wanted)

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        self._write(prefix + record.getMessage())


def _show(line: str) -> None:
    from tqdm import tqdm

    with suppress(OSError, ValueError):  # A closed terminal or pipe is no reason to lose a run.
        tqdm.write(f"[{_speaker.get()}] {line}" if _speaker.get() else line, file=sys.stderr)


_terminal = _Lines(_show, lambda r: r.name != _for_the_log.get() or r.levelno >= logging.WARNING)
logger = logging.getLogger("ladder")
logger.setLevel(logging.INFO)
logger.propagate = False
logger.addHandler(_terminal)
#: For the extensions whose whole job is to print, which `quietly` leaves alone.
printer = logger.getChild("printing")


@contextmanager
def _within(do: Callable[[T], object], undo: Callable[[T], object], what: T) -> Iterator[None]:
    do(what)
    try:
        yield
    finally:
        undo(what)


def _setting(variable: ContextVar[str], value: str) -> AbstractContextManager[None]:
    before = variable.get()
    return _within(variable.set, lambda _: variable.set(before), value)


def kept_off_the_terminal(
    source: logging.Logger, wanted: bool = True
) -> AbstractContextManager[None]:
    """Within the block, send `source`'s messages to the run's log only, except for warnings."""
    return _setting(_for_the_log, source.name if wanted else "")


def speaking_for(name: str) -> AbstractContextManager[None]:
    """Within the block, prefix this thread's messages with `name`, a run's name.

    The messages are also kept out of the logs of other runs.
    """
    return _setting(_speaker, name)


def quietly() -> AbstractContextManager[None]:
    """Print nothing within the block. Warnings become Python's own, which a program can filter."""

    def shown(record: logging.LogRecord) -> bool:
        # Errors need no warning, since they are raised as well.
        if record.levelno == logging.WARNING:
            warnings.warn(record.getMessage(), stacklevel=2)
        return record.name == printer.name

    return _within(_terminal.addFilter, _terminal.removeFilter, shown)


def messages_reworded(reword: Callable[[str], str]) -> AbstractContextManager[None]:
    """Within the block, pass the text of every message through `reword`."""

    def apply(record: logging.LogRecord) -> bool:
        record.msg, record.args = reword(record.getMessage()), None
        return True

    return _within(logger.addFilter, logger.removeFilter, apply)


def only_messages_from(level: int) -> AbstractContextManager[None]:
    """Drop messages below `level` within the block."""
    before = logger.level
    return _within(logger.setLevel, lambda _: logger.setLevel(before), max(level, before))


def copied_to(write: Callable[[str], object]) -> AbstractContextManager[None]:
    """Within the block, also hand every message to `write`."""
    speaker = _speaker.get()
    handler = _Lines(write, lambda _: _speaker.get() in (speaker, ""))
    return _within(logger.addHandler, logger.removeHandler, handler)


@contextmanager
def transcript() -> Iterator[list[str]]:
    """Collect the block's messages, besides showing them."""
    lines: list[str] = []
    with copied_to(lines.append):
        yield lines
