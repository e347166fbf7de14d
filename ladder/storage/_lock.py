"""Keeps a second process out of a folder. A killed holder never blocks the next start."""

import errno
import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ladder.base import BadInput, logger
from ladder.storage._files import make_writable_folder, remove_partial_files

LOCK_NAME = ".lock"


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Create `folder`, hold its lock within the block, and clear what a killed writer left there.

    Raises:
        BadInput: If another process holds it, or it cannot be written to.
    """
    make_writable_folder(folder)
    path = folder / LOCK_NAME
    with _acquire(path) as file:
        try:
            file.truncate(0)
            file.write(f"process {os.getpid()} on {socket.gethostname()}")
            file.flush()
            remove_partial_files(folder)
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _acquire(path: Path) -> IO[str]:
    while True:
        file = path.open("a+")
        file.seek(0)
        holder = file.read()
        if _is_taken(file, holder):
            file.close()
            raise BadInput(
                f"{path.parent} is in use by {holder or 'another process'}. "
                "Wait for that run to end, or choose another folder."
            )
        # The last holder may have removed the file between our opening and locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()


def _is_taken(file: IO[str], holder: str) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in (errno.EAGAIN, errno.EACCES) or _still_runs(holder)
    return False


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
