"""Reads ahead in a thread."""

import queue
import threading
from collections.abc import Generator, Iterator
from typing import TypeVar, cast

T = TypeVar("T")


def prefetched(items: Iterator[T], depth: int) -> Generator[T, None, None]:
    """Yield `items`, read ahead by a thread. An error surfaces at the item that caused it."""
    ready: queue.Queue[tuple[T | None, BaseException | None]] = queue.Queue(depth)
    abandoned = threading.Event()

    def read_ahead() -> None:
        try:
            while not abandoned.is_set():
                ready.put((next(items), None))
        except BaseException as error:
            if not abandoned.is_set():
                ready.put((None, error))

    reader = threading.Thread(target=read_ahead, name="ladder-prefetch", daemon=True)
    reader.start()
    try:
        while True:
            item, error = ready.get()
            if isinstance(error, StopIteration):
                return
            if error is not None:
                raise error
            yield cast(T, item)
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get()
        # Bounded, as a stream may hang; joined, as a thread inside JAX at exit aborts Python.
        reader.join(1)
