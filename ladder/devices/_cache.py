"""JAX's cache of compiled programs, kept private, whole and bounded."""

import hashlib
import os
import platform
import time
import warnings
from contextlib import suppress
from pathlib import Path

import jax
import platformdirs

from ladder.base import BadInput
from ladder.storage import discard, make_writable_folder

_MAX_BYTES = 1 << 30


def use_compilation_cache() -> Path | None:
    """Keep compiled programs from one process to the next, as the command does.

    This sets JAX's options for the whole process. The folder is `ladder` in `$XDG_CACHE_HOME`, or
    else in the system's place for a user's caches, unless JAX's own options name another or turn
    the cache off. The least recently used entries beyond 1 GB are deleted from it.

    Returns:
        The folder, or None if there is no cache. One that cannot be written is no error.
    """
    if not jax.config.values["jax_enable_compilation_cache"]:
        return None
    try:
        default = _root() / _processor_tag()
        folder = Path(jax.config.values["jax_compilation_cache_dir"] or default)
        if folder == default:
            cache_root()
            make_writable_folder(default)
            _remove_least_used(default)
            jax.config.update("jax_compilation_cache_dir", str(default))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
            with suppress(ImportError):  # In case that something has been compiled already.
                from jax.experimental.compilation_cache.compilation_cache import reset_cache

                reset_cache()
        _remove_torn_entries(folder)
    except (OSError, RuntimeError, BadInput):
        return None
    # An entry that another process is still writing, or a full disk, costs one compilation.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    return folder


def cache_root() -> Path:
    """Create and return the folder of all the caches. It is private, as it holds compiled code."""
    _root().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _root()


def _root() -> Path:
    if chosen := os.environ.get("XDG_CACHE_HOME"):  # On Windows too.
        return Path(chosen, "ladder")
    return platformdirs.user_cache_path("ladder", appauthor=False)


def _remove_torn_entries(folder: Path) -> None:
    """Delete the entries that a kill left half written, since JAX never rewrites an entry."""
    try:
        from jax._src.compilation_cache import decompress_executable
    # This is private to JAX and may move. Without it, a damaged entry costs a compilation at each
    # start.
    except ImportError:
        return
    stamp = folder / ".checked"
    # A second's margin allows for coarse clocks, and for entries written while these are read.
    since = stamp.stat().st_mtime - 1 if stamp.exists() else 0
    started = time.time()
    for entry in folder.glob("*-cache"):
        try:
            status = entry.stat()
            if max(status.st_ctime, status.st_mtime) >= since:  # Windows' ctime is the creation.
                decompress_executable(entry.read_bytes())
        except Exception:  # Each of JAX's compressors has an error of its own.
            discard(entry)
    with suppress(FileNotFoundError):
        stamp.touch()
        os.utime(stamp, (started, started))


def _remove_least_used(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is at the same work.
        entries = {entry: entry.stat() for entry in folder.glob("*-cache")}
        total = 0
        for entry in sorted(entries, key=lambda entry: -entries[entry].st_atime):
            if (total := total + entries[entry].st_size) > _MAX_BYTES:
                discard(entry)


def _processor_tag() -> str:
    """Return a name for this kind of processor, so that unlike hosts share no compiled code."""
    features = platform.processor()
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return f"{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"
