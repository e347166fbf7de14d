"""CoMatch. It uses public names alone, so a copy can be the start of a plugin."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder.base import Params, PyTree
from ladder.methods._method import Method, strong_view
from ladder.model import Augment, Cost, ForwardPasses, Pass


@dataclass(frozen=True)
class CoMatch(Method):
    """CoMatch: rows with like answers get like embeddings, and vice versa (Li et al. 2021).

    A head of two layers projects the features to unit vectors `e`. The answers for the weak view
    are divided by their recent mean and normalised. Once the memory of recent rows is full,

        q = (1 - smoothing) * answers + smoothing * softmax(e · remembered e / T) remembered answers

    The graph `Q` is `q qᵀ` with a diagonal of 1, cut off below `graph_threshold`, and with rows
    that add up to 1. With `e1` and `e2` the embeddings of two strong views,

        cost = weight * mean of [max q >= threshold] * -sum of q log p(first strong view)
             + contrastive_weight * mean of -sum of Q log softmax(e1 · e2 / T)

    Attributes:
        weight: The weight of the cost's first part, the pseudo-label cost.
        contrastive_weight: The weight of its second part, the contrastive cost.
        threshold: The confidence that makes an answer a target.
        graph_threshold: The agreement that joins two rows.
        temperature: `T`.
        smoothing: The share of an answer that comes from the memory.
        embedding_size: The length of `e`.
        memory_rows: How many labelled and unlabelled rows are remembered.
        alignment_steps: How many batches make the recent mean.
        strong_augment: As for `FixMatch`.
    """

    name = "strong_view_cost"

    weight: float = 1.0
    contrastive_weight: float = 1.0
    threshold: float = 0.95
    graph_threshold: float = 0.8
    temperature: float = 0.2
    smoothing: float = 0.1
    embedding_size: int = 64
    memory_rows: int = 2560
    alignment_steps: int = 32
    strong_augment: Augment | None = None

    shares = ("threshold", "graph_threshold", "smoothing")
    positive = ("temperature", "embedding_size", "memory_rows", "alignment_steps")

    def initial_parameters(self, num_features: int, rng: np.random.RandomState) -> Params:
        def layer(outputs: int) -> dict[str, np.ndarray]:
            drawn = rng.uniform(-1, 1, (num_features + 1, outputs)) / np.sqrt(num_features)
            return {"weights": drawn[1:], "bias": drawn[0]}

        return {"hidden": layer(num_features), "output": layer(self.embedding_size)}

    def initial_state_for(self, params: Params, num_outputs: int) -> dict[str, PyTree]:
        return super().initial_state_for(params, num_outputs) | {
            "recent_mean_answers": np.zeros((self.alignment_steps, num_outputs), np.float32),
            "remembered_embeddings": np.zeros((self.memory_rows, self.embedding_size), np.float32),
            "remembered_answers": np.zeros((self.memory_rows, num_outputs), np.float32),
        }

    def __call__(self, forward: ForwardPasses) -> Cost:
        def embedded(rows: Pass) -> jax.Array:
            hidden, output = forward.own_params["hidden"], forward.own_params["output"]
            h = jax.nn.relu(rows.features @ hidden["weights"] + hidden["bias"][None])
            e = h @ output["weights"] + output["bias"][None]
            return e / optax.safe_norm(e, 1e-12, axis=1, keepdims=True)

        weak, labeled = map(embedded, (forward.clean_unlabeled, forward.clean_labeled))
        targets, state = self._targets(forward, *jax.lax.stop_gradient((weak, labeled)))
        first, second = (
            forward.encode(strong_view(forward, self.strong_augment, key))
            for key in jax.random.split(forward.key)
        )
        used = targets.max(axis=1) >= self.threshold
        cost = (used * optax.softmax_cross_entropy(first.logits, targets)).mean()

        graph = jnp.fill_diagonal(targets @ targets.T, 1, inplace=False)
        graph = _normalized(jnp.where(graph >= self.graph_threshold, graph, 0))
        likeness = jax.nn.softmax(embedded(first) @ embedded(second).T / self.temperature)
        contrast = -(graph * jnp.log(likeness + 1e-7)).sum(axis=1).mean()
        metrics = {"used_share": used.mean(), "contrastive_cost": contrast}
        return Cost(self.weight * cost + self.contrastive_weight * contrast, 1.0, metrics, state)

    def _targets(
        self, forward: ForwardPasses, weak: jax.Array, labeled: jax.Array
    ) -> tuple[jax.Array, dict[str, jax.Array]]:
        """`q`, and the next state, given the embeddings of the weak and the labelled rows."""
        old, answers = forward.state, forward.weak_answers
        recent = _pushed(old["recent_mean_answers"], answers.mean(axis=0, keepdims=True))
        answers = _normalized(answers / (recent.mean(axis=0, keepdims=True) + 1e-6))

        attention = jax.nn.softmax(weak @ old["remembered_embeddings"].T / self.temperature)
        is_full = forward.step > self.memory_rows / (len(weak) + len(labeled))
        recalled = attention @ old["remembered_answers"]
        targets = answers + is_full * self.smoothing * (recalled - answers)

        labels = jax.nn.one_hot(forward.batch["y"], answers.shape[1])
        return targets, {
            "recent_mean_answers": recent,
            "remembered_embeddings": _pushed(old["remembered_embeddings"], weak, labeled),
            "remembered_answers": _pushed(old["remembered_answers"], answers, labels),
        }


def _pushed(queue: jax.Array, *newest: jax.Array) -> jax.Array:
    """The queue with new rows at its front, and without as many of its oldest."""
    return jnp.concatenate([*newest, queue])[: len(queue)]


def _normalized(rows: jax.Array) -> jax.Array:
    return rows / rows.sum(axis=1, keepdims=True)
