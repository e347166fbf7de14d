"""MNIST with 100 labels, by the recipe for which Huang et al. (2017) published unit-norm weights.

    python experiments/unit_norm_variant.py --seed 1

Their ladder differs from the paper's in more than flags can say, so it is built from the library:
clean targets are fixed; a hidden estimate is multiplied by the clean deviation; the top has no
noise, lateral link, cost or projection; the decoder is `sig`; and Adam has a rate of 0.001 and a
weight decay of 0.0001, for 75,000 updates. Their ReLU scales are omitted, and prediction uses the
statistics of 10,000 training rows in place of running ones.

The labelled rows are those of `mnist_100_full` with the same seed. Run it again to resume.
"""

import argparse
import json

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ladder import GradientDescent, Ladder, MainLoop
from ladder.base import KeyPath, Params
from ladder.data import H5PYDataset, SemiSupervisedStream
from ladder.datasets import find_named, split_rows
from ladder.extensions import Checkpoint, FinishAfter, Printing, TrainingDataMonitoring
from ladder.model import Combinator, Cost, CostTerm, ForwardPasses, register_combinator

UPDATES, DECAY_FROM, RATE, WEIGHT_DECAY = 75_000, 50_000, 0.001, 1e-4
HIDDEN_COSTS = (10, 0.1, 0.1, 0.1, 0.1)
TOP = len(HIDDEN_COSTS) + 1


class HiddenDenoising(CostTerm):
    """No gradient reaches the targets, and an estimate is multiplied by the clean deviation.

    The paper divides by it. Their code divides by what Torch calls `save_std`, its reciprocal.
    """

    name = "hidden_denoising_cost"
    reads = ("corrupted_unlabeled",)

    def __call__(self, forward: ForwardPasses) -> Cost:
        clean, costs = forward.encode(forward.batch["x_unlabeled"]), []
        for level, weight in enumerate(HIDDEN_COSTS, 1):
            pre, target = jax.lax.stop_gradient((clean.pre[level], clean.z[level]))
            estimate = (forward.denoised(level) - pre.mean(axis=0)) * pre.std(axis=0)
            costs.append(weight * jnp.square(estimate - target).mean())
        return Cost(jnp.stack(costs).sum())


def build_model() -> Ladder:
    register_combinator("answers", Combinator(lambda p, z, u: u, {}))
    return Ladder(
        (784,),
        "1000-500-250-250-250-10",
        noise=[0.3] * TOP + [0],
        denoising_costs=[1000] + [0] * TOP,
        decoder=["sig"] * TOP + ["answers"],
        cost_terms=[HiddenDenoising()],
    )


def build_optimizer() -> optax.GradientTransformation:
    def project(path: KeyPath, change: jax.Array, weights: jax.Array) -> jax.Array:
        if not path[-1].key.endswith("_W") or path[-1].key == f"f_{TOP}_W":
            return change
        moved = weights + change
        return moved / jnp.linalg.norm(moved, axis=0, keepdims=True) - weights

    def projected(changes: Params, params: Params) -> Params:
        return jax.tree.map_with_path(project, changes, params)

    rate = optax.linear_schedule(RATE, 0, UPDATES - DECAY_FROM, DECAY_FROM)
    decay = optax.add_decayed_weights(WEIGHT_DECAY)
    return optax.chain(decay, optax.adam(rate), optax.stateless(projected))


def read_mnist(split: str) -> tuple[np.ndarray, np.ndarray]:
    arrays = H5PYDataset(find_named("mnist"), [split], load_in_memory=True).arrays()
    return arrays["features"].reshape(-1, 784) / np.float32(255), arrays["targets"][:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    x, y = read_mnist("train")
    split = split_rows(
        y, 10, dseed=seed, labeled_samples=100, unlabeled_samples=len(y), valid_set_size=0
    )
    model = build_model()
    params, state = model.init(jax.random.key(seed))
    del state["statistics"]  # They are measured once, at the end.
    algorithm = GradientDescent(model.loss, params, build_optimizer(), state, seed)
    stream = SemiSupervisedStream(x, y, seed=seed, labeled_rows=[split.labeled])
    saving = Checkpoint(f"runs/unit_norm_variant/seed={seed}", resume=True, every_n_epochs=5)
    watching = TrainingDataMonitoring(), Printing()
    MainLoop(algorithm, stream, [saving, *watching, FinishAfter(after_n_batches=UPDATES)]).run()

    state["statistics"] = model.statistics(algorithm.params, x[split.train[:10_000]])
    errors = {}
    for name, (rows, labels) in {"train": (x, y), "test": read_mnist("test")}.items():
        answers = model.predict_proba(algorithm.params, state, rows).argmax(axis=1)
        errors[f"{name}_error_percent"] = round(100 * float((answers != labels).mean()), 2)
    print(json.dumps({"seed": seed, **errors}))


if __name__ == "__main__":
    main()
