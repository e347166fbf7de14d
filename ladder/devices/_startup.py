"""Settings of the whole process: determinism and memory."""

import ctypes
import os
import platform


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
