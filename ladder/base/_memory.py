"""How a whole process manages its memory. Only the command changes that."""

import atexit
import ctypes
import gc
import mmap
import platform

_HEAP_BYTES = 3 << 29


def tune_memory() -> None:
    """Stop glibc handing a step's scratch memory back to the system, and ask for large pages.

    Faulting pages in again costs a convolutional step on a CPU a third of its time. Call this
    before JAX is imported.
    """
    # Importing and tracing make 300,000 lasting objects, which Python would search over and over.
    gc.set_threshold(400_000)
    # Freezing them also saves the collection at exit, which takes a third of a second.
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for option, value in ((arena_max, 1), (mmap_max, 0), (trim_threshold, -1)):
        libc.mallopt(option, value)
    # The heap grows at once, so that the advice covers it. Untouched, it costs no memory.
    libc.malloc.restype = ctypes.c_void_p
    if start := libc.malloc(ctypes.c_size_t(_HEAP_BYTES)):
        aligned = ctypes.c_void_p(start - start % mmap.PAGESIZE)
        libc.madvise(aligned, ctypes.c_size_t(_HEAP_BYTES), mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(start))
