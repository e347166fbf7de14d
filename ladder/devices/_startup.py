"""Settings of the whole process: determinism, memory and the compilation cache."""

import ctypes
import functools
import hashlib
import os
import platform
import warnings
from contextlib import suppress
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from ladder._errors import BadInput
from ladder._files import make_writable_folder


def make_deterministic() -> None:
    """Make a GPU repeat its results bit for bit. Call this before anything else uses JAX."""
    flag, flags = "--xla_gpu_deterministic_ops=true", os.environ.get("XLA_FLAGS", "")
    if flag not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {flag}".strip()


def keep_freed_memory() -> None:
    """Stop glibc handing a step's scratch memory back to the system, to be faulted in again.

    That costs a convolutional step on a CPU a third of its time. It affects the whole process and
    must precede JAX's threads, so only the command does it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((arena_max, 1), (mmap_max, 0), (trim_threshold, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)


@functools.cache
def use_compilation_cache() -> Path | None:
    """Keep compiled programs between processes, unless the user has set JAX's cache otherwise."""
    if jax.process_count() > 1:
        # Only rank 0 fills the cache, and its loaded step can deadlock with a freshly compiled one.
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()
    if not jax.config.values["jax_enable_compilation_cache"]:
        return None
    if chosen := jax.config.values["jax_compilation_cache_dir"]:
        return Path(chosen)
    try:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ladder"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # The entries are trusted code.
        make_writable_folder(folder := root / _processor_tag())
    except (OSError, RuntimeError, BadInput):
        return None
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    compilation_cache.reset_cache()
    # An entry torn by a kill, or a full disk, costs one compilation and no more.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    return folder


def _processor_tag() -> str:
    """Hosts that share a home folder must not run code compiled for each other's processors."""
    features = platform.processor()
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return f"{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"
