"""The matrix products and convolutions of one step, and nothing else: the floor."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_peer import layer
from workload import Workload


def stepper(work: Workload) -> Callable[[int], None]:
    """Each layer's product and its two gradients, written into reused buffers."""
    rng, rows = np.random.RandomState(0), len(work.batch["x_unlabeled"])

    def random(shape: tuple[int, ...]) -> jax.Array:
        return jnp.asarray(rng.standard_normal(shape), jnp.float32)

    specs, operands = [], []
    channels, *extent = work.batch["x_labeled"].shape[1:]
    h = random((len(work.batch["y"]) + 2 * rows, *extent, channels))
    for index, spec in enumerate(work.layers, 1):
        weights = work.params.get(f"f_{index}_W")
        above = random(jax.eval_shape(partial(layer, spec), weights, h).shape)
        if weights is not None:
            specs.append(spec)
            operands.append((jnp.asarray(weights), h, above))
        h = above
    for weights in (w for name, w in work.params.items() if name[0] == "g" and name[-1] == "W"):
        specs.append("fc")
        operands.append((jnp.asarray(weights), *(random((rows, size)) for size in weights.shape)))

    def products(operands: Any, buffers: Any) -> Any:
        results = []
        for number, (spec, (weights, below, cotangent)) in enumerate(
            zip(specs, operands, strict=True)
        ):
            output, pull_back = jax.vjp(partial(layer, spec), weights, below)
            gradients = pull_back(cotangent)
            results.append((output, gradients if number else gradients[0]))  # None for the input.
        return results

    step = jax.jit(products, donate_argnums=1, keep_unused=True)
    buffers = jax.tree.map(jnp.zeros_like, jax.eval_shape(products, operands, None))

    def run(steps: int) -> None:
        nonlocal buffers
        for _ in range(steps):
            buffers = step(operands, buffers)
        jax.block_until_ready(buffers)

    return run
