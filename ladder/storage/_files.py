"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ladder.base import BadInput
from ladder.storage._lock import locked

_PARTIAL = ".ladder-partial"
#: Virus scanners, indexers and readers hold a file for a moment. Excel holds it for good.
_SECONDS_BETWEEN_TRIES = (0.01, 0.04, 0.15, 0.3, 0.5)


class InUse(PermissionError):
    """A file cannot be replaced because it is open or read-only, as happens on Windows."""

    def __str__(self) -> str:
        return (
            f"{self.filename} cannot be replaced: a program such as Excel has it open, or it is "
            "read-only. Close it there, or make it writable"
        )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`; if the block succeeds, flush it and rename it to `target`."""
    _remove_partial_files(target.parent)
    partial = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        with locked(Path(f"{partial}.lock")):
            yield partial
            _flush(partial)
            _rename_with_retries(partial.replace, target)
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(str(partial)):
            error.filename = str(target)
        raise
    finally:
        discard(partial)
    with suppress(OSError):  # Some file systems cannot flush a folder.
        _flush(target.parent)


def write_file(target: Path, content: str | bytes) -> None:
    """Replace `target` with `content`, whole or not at all. Text is written as UTF-8.

    Raises:
        OSError: If it cannot be written. An earlier file is then intact.
    """
    with replacing(target) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def check_not_in_use(path: Path) -> None:
    """Raise `InUse` if a file could not be replaced, so that this shows before any work is done."""
    try:
        if (file := path.resolve()).is_file():
            # Renaming a file to itself changes nothing, but Windows refuses it for a file in use.
            _rename_with_retries(file.rename, file)
    except InUse as error:
        error.filename = str(path)
        raise
    except OSError:  # The write will say what is wrong.
        return


def discard(path: Path) -> None:
    """Try to delete a file, and ignore a failure, such as Windows' refusal while it is open."""
    with suppress(OSError):
        path.unlink()


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Create `folder`, hold its lock within the block, and clear what a killed writer left there.

    Raises:
        BadInput: If another process holds it, or it cannot be written to.
    """
    make_writable_folder(folder)
    note = folder / ".holder"
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / ".lock", patient=True))
        except TimeoutError:
            holder = note.read_text("utf-8") if note.exists() else "a process"
            raise BadInput(
                f"{folder} is in use by {holder}. "
                "Wait for that run to end, or choose another folder."
            ) from None
        stack.callback(discard, note)
        note.write_text(f"process {os.getpid()} on {socket.gethostname()}", "utf-8")
        _remove_partial_files(folder)
        yield


def make_writable_folder(folder: Path) -> None:
    """Create `folder` if need be, and prove that a file can be written there."""
    # On Windows, `tempfile` answers a refusal by trying other names, billions of times.
    probe = folder / f".{uuid.uuid4().hex[:8]}{_PARTIAL}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with probe.open("xb") as file:
            file.write(b"\0")
    except OSError as error:
        raise BadInput(
            f"Cannot write to {folder}: {error.strerror}. "
            "Choose another folder, or fix its permissions or free space."
        ) from error
    finally:
        discard(probe)


def _rename_with_retries(rename: Callable[[Path], Path], target: Path) -> None:
    for pause in (0, *_SECONDS_BETWEEN_TRIES):
        time.sleep(pause)
        try:
            rename(target)
            return
        except PermissionError as error:
            if not hasattr(error, "winerror"):
                raise
            refusal = error
    raise InUse(refusal.errno, refusal.strerror, str(target)) from refusal


def _remove_partial_files(folder: Path) -> None:
    """Delete the partial files that killed writers left. Those of live writers are locked."""
    for path in folder.glob(f".*{_PARTIAL}*"):
        partial = path.with_name(path.name.partition(_PARTIAL)[0] + _PARTIAL)
        with suppress(OSError), locked(Path(f"{partial}.lock")):
            partial.unlink()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
