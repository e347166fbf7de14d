"""Sharing work that releases the GIL between two threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


def two_at_a_time(compute: Callable[..., _Result], *arguments: Sequence[object]) -> list[_Result]:
    """Like `map`. A single call stays on this thread, as starting another may cost more than it."""
    if len(arguments[0]) < 2:
        return list(map(compute, *arguments))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compute, *arguments))
