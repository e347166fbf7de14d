"""Training on labels that the host guesses between epochs."""

import jax
import numpy as np

from ladder.base import BatchTree, ModelState, PyTree
from ladder.model import Cost, CostTerm, ForwardPasses, cross_entropy


class GuessedLabels(CostTerm):
    """The cross-entropy against guessed labels, which an extension writes between epochs.

    The state's `entry` holds a class, or -1, for every row.
    """

    reads = ("corrupted_unlabeled",)
    labels_unlabeled_rows = True

    def __init__(self, name: str, entry: str, num_rows: int) -> None:
        self.name, self._entry, self._num_rows = name, entry, num_rows

    def initial_state(self) -> dict[str, PyTree]:
        return {self._entry: np.full(self._num_rows, -1, np.int32)}

    def of_batch(self, state: ModelState, batch: BatchTree) -> jax.Array:
        return state[self._entry][batch["row_unlabeled"]]

    def __call__(self, forward: ForwardPasses) -> Cost:
        guesses = self.of_batch(forward.state, forward.batch)
        return Cost(cross_entropy(forward.corrupted_unlabeled.logits, guesses).mean())
