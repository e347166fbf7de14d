"""FlexMatch. It uses public names alone, so a copy can be the start of a plugin."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from ladder.base import Params, PyTree
from ladder.methods._method import Method, strong_view
from ladder.model import Augment, Cost, ForwardPasses, cross_entropy


@dataclass(frozen=True)
class FlexMatch(Method):
    """FixMatch, with a lower threshold for the classes that lag behind (Zhang et al. 2021).

    The state's `confident_labels` holds each row's last answer that reached the threshold, or -1.
    With `n[c]` the number of rows that have class `c` there, and `u` the number that have none,

        learnt[c] = n[c] / max(max n, u)
        cost = mean of [max q >= threshold * learnt[c] / (2 - learnt[c])] * -log p(c | strong(x))

    where `q` is the answer for the weak view and `c = argmax q`. The stream must give the source
    `row_unlabeled`.

    Attributes:
        num_rows: The number of rows in the data that the stream was given.
        num_training_rows: How many of those it passes over, if not all.
        weight: The weight of the cost in the loss.
        threshold: The confidence threshold of a class that has been learnt in full.
        strong_augment: As for `FixMatch`.
    """

    name = "strong_view_cost"

    num_rows: int
    num_training_rows: int | None = None
    weight: float = 1.0
    threshold: float = 0.95
    strong_augment: Augment | None = None

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        entries = {"confident_labels": np.full(self.num_rows, -1, np.int32)}
        return super().initial_state_for(params, num_outputs) | entries

    def __call__(self, forward: ForwardPasses) -> Cost:
        answers, labels = forward.weak_answers, jnp.asarray(forward.state["confident_labels"])
        confidence, guesses = answers.max(axis=1), answers.argmax(axis=1)
        counts = jnp.bincount(labels + 1, length=answers.shape[1] + 1)[1:]
        unused = (self.num_training_rows or self.num_rows) - counts.sum()
        learnt = counts / jnp.maximum(counts.max(), unused)
        thresholds = self.threshold * learnt / (2 - learnt)

        used = confidence >= thresholds[guesses]
        logits = forward.encode(strong_view(forward, self.strong_augment, forward.key)).logits
        cost = (used * cross_entropy(logits, guesses)).mean()

        rows = forward.row_numbers
        labels = labels.at[rows].set(jnp.where(confidence >= self.threshold, guesses, labels[rows]))
        metrics = {"used_share": used.mean(), "threshold": thresholds.mean()}
        return Cost(cost, self.weight, metrics, {"confident_labels": labels})
