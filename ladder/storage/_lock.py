"""Locks that a killed holder never keeps."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LEASE_SECONDS = 10.0


@contextmanager
def locked(path: Path, *, patient: bool = False) -> Iterator[None]:
    """Hold the lock file `path`, or raise TimeoutError if another process does.

    Where the file system has no `flock`, the lock is a lease that its holder renews. Only a
    `patient` caller waits for that of a holder on another host to run out.
    """
    from filelock import FileLock, SoftFileLease

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, 0, thread_local=False, fallback_to_soft=False))
        except TimeoutError:
            raise
        except OSError:
            lease = SoftFileLease(
                f"{path}.lease", lease_duration=_LEASE_SECONDS, thread_local=False
            )
            stack.enter_context(lease.acquire(1.5 * _LEASE_SECONDS * patient))
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
