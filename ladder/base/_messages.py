"""Messages for people. They go to standard error, through the logger named `ladder`."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar


class Formatter(logging.Formatter):
    """Plain text, with `warning:` or `error:` in front where that applies."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()


#: The run that this thread works for, where several are under way.
_speaker: ContextVar[str] = ContextVar("speaker", default="")


#: The loggers whose messages, in this thread, are for the run's log alone.
_for_the_log: ContextVar[tuple[str, ...]] = ContextVar("for_the_log", default=())


@contextmanager
def kept_off_the_terminal(source: logging.Logger, wanted: bool = True) -> Iterator[None]:
    """Within the block, what `source` says reaches a run's log alone, unless it is a warning."""
    token = _for_the_log.set((source.name,) * wanted)
    try:
        yield
    finally:
        _for_the_log.reset(token)


@contextmanager
def speaking_for(name: str) -> Iterator[None]:
    """Put `name` before this thread's messages, and keep them out of other speakers' copies."""
    token = _speaker.set(name)
    try:
        yield
    finally:
        _speaker.reset(token)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        if record.name in _for_the_log.get() and record.levelno < logging.WARNING:
            return
        # A closed terminal or pipe is no reason to lose a run.
        with suppress(OSError, ValueError):
            speaker = f"[{_speaker.get()}] " if _speaker.get() else ""
            tqdm.write(speaker + self.format(record), file=sys.stderr)


logger = logging.getLogger("ladder")
logger.setLevel(logging.INFO)
logger.propagate = False
logger.addHandler(_terminal := _StandardError())
_terminal.setFormatter(Formatter())
#: For the extensions whose whole job is to print, which `quietly` leaves alone.
printer = logger.getChild("printing")


@contextmanager
def quietly() -> Iterator[None]:
    """Print nothing within the block. Warnings become Python's own, which a program can filter."""

    def shown(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING:  # An error is raised too.
            warnings.warn(record.getMessage(), stacklevel=2)
        return record.name == printer.name

    _terminal.addFilter(shown)
    try:
        yield
    finally:
        _terminal.removeFilter(shown)


@contextmanager
def messages_reworded(reword: Callable[[str], str]) -> Iterator[None]:
    """Within the block, pass the text of every message through `reword`."""

    def apply(record: logging.LogRecord) -> bool:
        record.msg, record.args = reword(record.getMessage()), None
        return True

    logger.addFilter(apply)
    try:
        yield
    finally:
        logger.removeFilter(apply)


@contextmanager
def only_messages_from(level: int) -> Iterator[None]:
    """Drop messages below `level` within the block."""
    previous = logger.level
    logger.setLevel(max(level, previous))
    try:
        yield
    finally:
        logger.setLevel(previous)


class _Recorder(logging.Handler):
    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self.setFormatter(Formatter())
        self._write = write
        self._speaker = _speaker.get()

    def emit(self, record: logging.LogRecord) -> None:
        if _speaker.get() in (self._speaker, ""):
            self._write(self.format(record))


@contextmanager
def copied_to(write: Callable[[str], object]) -> Iterator[None]:
    """Within the block, also hand every message to `write`."""
    logger.addHandler(handler := _Recorder(write))
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def transcript() -> Iterator[list[str]]:
    """Collect the block's messages, besides showing them."""
    lines: list[str] = []
    with copied_to(lines.append):
        yield lines
