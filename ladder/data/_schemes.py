"""Schemes: which rows form each batch, as a pure function of the seed and the epoch."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal

import numpy as np

from ladder.base import BadInput, whole_number

LastBatch = Literal["keep", "drop", "fill"]

_own = threading.local()


class Scheme(ABC):
    """Cuts an order of the rows into batches.

    Args:
        batch_size: Rows in a batch, or a schedule from first epoch to size: `{0: 32, 5: 128}`.
            Each distinct size compiles the step once.
        last_batch: What becomes of a short last batch: `keep` it, `drop` it, or `fill` it with
            the epoch's first rows. A data set smaller than one batch is always one short batch.
    """

    def __init__(
        self, batch_size: int | Mapping[int, int], *, last_batch: LastBatch = "keep"
    ) -> None:
        sizes = batch_size if isinstance(batch_size, Mapping) else {0: batch_size}
        if 0 not in sizes:
            raise BadInput("A schedule of batch sizes must start at epoch 0, as in {0: 32, 5: 64}.")
        if last_batch not in ("keep", "drop", "fill"):
            raise BadInput(f"last_batch must be 'keep', 'drop' or 'fill', not {last_batch!r}.")
        self._sizes = {
            whole_number("An epoch in batch_size", epoch, 0): whole_number("batch_size", size, 1)
            for epoch, size in sorted(sizes.items())
        }
        self._last_batch = last_batch

    @abstractmethod
    def order(self, num_examples: int, epoch: int) -> np.ndarray:
        """The row numbers in the order that this epoch visits them."""

    def requests(self, num_examples: int, epoch: int) -> list[np.ndarray]:
        """The row numbers of each batch of an epoch."""
        order = self.order(num_examples, epoch)
        size = self._sizes[max(start for start in self._sizes if start <= epoch)]
        short = len(order) % size if len(order) > size else 0
        if short and self._last_batch == "drop":
            order = order[:-short]
        elif short and self._last_batch == "fill":
            order = np.concatenate([order, order[: size - short]])
        return [order[start : start + size] for start in range(0, len(order), size)]

    def describe(self) -> str:
        """The settings that decide the batches; a resumed run must have the same."""
        return f"{type(self).__name__} sizes={self._sizes} last={self._last_batch}"


class SequentialScheme(Scheme):
    """Visits the rows in their stored order."""

    def order(self, num_examples: int, epoch: int) -> np.ndarray:
        return np.arange(num_examples)


class ShuffledScheme(Scheme):
    """Visits the rows in a new random order in each epoch."""

    def __init__(
        self, batch_size: int | Mapping[int, int], seed: int = 0, *, last_batch: LastBatch = "keep"
    ) -> None:
        super().__init__(batch_size, last_batch=last_batch)
        self._seed = whole_number("seed", seed, 0)

    def order(self, num_examples: int, epoch: int) -> np.ndarray:
        return frozen_generator(self._seed, epoch).permutation(num_examples)

    def describe(self) -> str:
        return f"{super().describe()} seed={self._seed}"


def frozen_generator(seed: int, *position: int) -> np.random.RandomState:
    """Return a generator seeded for one position in a run, whose draws NumPy never changes.

    It is valid only until this thread asks for the next, because one object is reseeded: making a
    new one takes ten times as long.
    """
    if not hasattr(_own, "generator"):
        _own.generator = np.random.RandomState()
    _own.generator.seed([seed & 0xFFFFFFFF, seed >> 32, *position])
    return _own.generator
