"""Sharing work that releases the GIL between two threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

_Result = TypeVar("_Result")


def two_at_a_time(compute: Callable[..., _Result], *arguments: Sequence[object]) -> list[_Result]:
    """Apply a function to each item like `map`, on two threads.

    A single call stays on this thread, as starting another may cost more than the call.
    """
    if len(arguments[0]) < 2:
        return list(map(compute, *arguments))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compute, *arguments))


def prefetched(items: Iterator[_Result]) -> Iterator[_Result]:
    """Yield an iterator's items, none of which is None, while a thread makes the next one."""
    context = copy_context()

    def advance() -> _Result | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(advance)
        while (item := coming.result()) is not None:
            coming = pool.submit(advance)
            yield item
