"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ladder.base import BadInput
from ladder.storage._lock import locked

_PARTIAL = ".ladder-partial"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`; if the block succeeds, flush it and rename it to `target`."""
    _remove_partial_files(target.parent)
    partial = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        with locked(Path(f"{partial}.lock")):
            yield partial
            _flush(partial)
            partial.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(str(partial)):
            error.filename = str(target)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
    with suppress(OSError):  # Some file systems cannot flush a folder.
        _flush(target.parent)


def write_file(target: Path, content: str | bytes) -> None:
    """Replace `target` with `content`, whole or not at all. Text is written as UTF-8.

    Raises:
        OSError: If it cannot be written. An earlier file is then intact.
    """
    with replacing(target) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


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
            raise BadInput(
                f"{folder} is in use by {note.read_text() if note.exists() else 'a process'}. "
                "Wait for that run to end, or choose another folder."
            ) from None
        stack.callback(note.unlink, missing_ok=True)
        note.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        _remove_partial_files(folder)
        yield


def make_writable_folder(folder: Path) -> None:
    """Create `folder` if need be, and prove that a file can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, prefix=".", suffix=_PARTIAL, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise BadInput(
            f"Cannot write to {folder}: {error.strerror}. "
            "Choose another folder, or fix its permissions or free space."
        ) from error


def _remove_partial_files(folder: Path) -> None:
    """Those of killed writers. A live one holds its file's lock."""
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
