"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ladder.base import BadInput

_PARTIAL = ".ladder-partial"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`; if the block succeeds, flush it and rename it to `target`."""
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        yield partial
        _flush(partial)
        partial.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(partial):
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


def remove_partial_files(folder: Path) -> None:
    """Delete what killed writers left in `folder`. The caller must be its only writer."""
    for path in folder.glob(f".*{_PARTIAL}"):
        path.unlink(missing_ok=True)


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


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
