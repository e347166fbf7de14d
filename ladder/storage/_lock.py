"""Keeps a second process out of a folder. A killed holder never blocks the next start."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ladder.base import BadInput, logger
from ladder.storage._files import make_writable_folder, remove_partial_files


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Create `folder`, hold its lock within the block, and clear what a killed writer left there.

    Raises:
        BadInput: If another process holds it, or it cannot be written to.
    """
    from filelock import FileLock, Timeout

    make_writable_folder(folder)
    lock, note, holder = FileLock(folder / ".lock", thread_local=False), folder / ".holder", ""
    try:
        lock.acquire(timeout=0)
    except OSError as error:
        with suppress(FileNotFoundError):
            holder = note.read_text()
        if isinstance(error, Timeout) or _still_runs(holder):
            raise BadInput(
                f"{folder} is in use by {holder or 'another process'}. "
                "Wait for that run to end, or choose another folder."
            ) from None
    try:
        note.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        remove_partial_files(folder)
        yield
    finally:
        with suppress(OSError):
            note.unlink()
            Path(lock.lock_file).unlink()
        lock.release()


def _still_runs(holder: str) -> bool:
    """On a file system without locks, go by the name that the last holder wrote."""
    match holder.split():
        case ["process", pid, "on", host] if host == socket.gethostname() and pid.isdecimal():
            with suppress(ProcessLookupError):
                with suppress(PermissionError):
                    os.kill(int(pid), 0)
                # In a restarted container, the dead holder's number may be our own.
                return int(pid) != os.getpid()
        case [_, *_]:
            logger.warning(f"This file system has no locks; assuming that {holder} has ended.")
    return False
