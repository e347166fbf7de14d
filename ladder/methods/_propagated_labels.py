"""Training on the labels that propagation has guessed."""

import numpy as np

from ladder.base import PyTree
from ladder.model import Cost, CostTerm, ForwardPasses, cross_entropy


class PropagatedLabels(CostTerm):
    """Reads a class or -1 for every row from the state `propagated`, which the host fills in."""

    name = "propagated_label_cost"
    reads = ("corrupted_unlabeled",)
    labels_unlabeled_rows = True

    def __init__(self, num_rows: int) -> None:
        self._num_rows = num_rows

    def initial_state(self) -> dict[str, PyTree]:
        return {"propagated": np.full(self._num_rows, -1, np.int32)}

    def __call__(self, forward: ForwardPasses) -> Cost:
        guesses = forward.state["propagated"][forward.batch["row_unlabeled"]]
        return Cost(cross_entropy(forward.corrupted_unlabeled.logits, guesses).mean())
