"""The ladder step as one would first write it in JAX: jitted, donated, with no needless pass."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from workload import Workload


def norm(a: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    axes = tuple(range(a.ndim - 1))
    mean, deviation = a.mean(axes), jnp.sqrt(a.var(axes) + 1e-10)
    return (a - mean) / deviation, mean, deviation


def flat(a: jax.Array) -> jax.Array:
    return jnp.moveaxis(a, -1, 1).reshape(len(a), -1)


def layer(spec: str, weights: Any, h: jax.Array) -> jax.Array:
    kind = spec.split(":")[0]
    if kind in ("convv", "convf"):
        padding = [(weights.shape[2] - 1,) * 2 if kind == "convf" else (0, 0)] * 2
        kernel = weights[:, :, ::-1, ::-1].transpose(2, 3, 1, 0)
        return jax.lax.conv_general_dilated(
            h, kernel, (1, 1), padding, None, None, ("NHWC", "HWIO", "NHWC")
        )
    if kind == "maxpool":
        return jax.lax.reduce_window(h, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
    if kind == "globalmeanpool":
        return h.mean((1, 2), keepdims=True) * h.shape[2] * math.sqrt(3)
    return flat(h) @ weights


def encode(
    work: Workload, p: Any, x: jax.Array, noise: Callable[..., Any]
) -> tuple[list[Any], Any]:
    h = jnp.moveaxis(x, 1, -1)
    h = h + 0.3 * noise(0, h.shape)
    levels = [(h, 0.0, 1.0)]
    for i, spec in enumerate(work.layers, 1):
        z, mean, deviation = norm(layer(spec, p.get(f"f_{i}_W"), h))
        h = z = z + 0.3 * noise(i, z.shape)
        levels.append((z, mean, deviation))
        if i == len(work.layers):
            h = (z + p[f"f_{i}_b"]) * p[f"f_{i}_c"]
        elif f"f_{i}_b" in p:
            h = jax.nn.relu(z + p[f"f_{i}_b"])
    return levels, h


def cost(work: Workload, p: Any, batch: Any, noise: Callable[..., Any]) -> jax.Array:
    _, logits = encode(work, p, batch["x_labeled"], partial(noise, 0))
    noisy, top = encode(work, p, batch["x_unlabeled"], partial(noise, 1))
    clean, _ = encode(work, p, batch["x_unlabeled"], lambda level, shape: 0)
    total = optax.softmax_cross_entropy_with_integer_labels(logits, batch["y"]).mean()
    signal = jax.nn.softmax(top)
    for i in work.decoded:
        u, z = norm(signal)[0], flat(noisy[i][0])
        a = {k: p[f"g_{i}_a{k}"] for k in range(1, 11)}
        mu = a[1] * jax.nn.sigmoid(a[2] * u + a[3]) + a[4] * u + a[5]
        v = a[6] * jax.nn.sigmoid(a[7] * u + a[8]) + a[9] * u + a[10]
        estimate = (z - mu) * v + mu
        target, mean, deviation = clean[i]
        total += work.costs[i] * (((estimate - mean) / deviation - flat(target)) ** 2).mean()
        if i - 1 in work.decoded:
            signal = estimate @ p[f"g_{i - 1}_W"]
    return total


def recorded_cost(work: Workload, noise: Callable[[int, int], Any]) -> float:
    def recorded(half: int, level: int, shape: Any) -> jax.Array:
        return jnp.moveaxis(noise(half, level), 1, -1)

    with jax.default_matmul_precision("highest"):
        return float(jax.jit(lambda p: cost(work, p, work.batch, recorded))(work.params))


def stepper(work: Workload) -> Callable[[int], None]:
    adam = optax.adam(0.002)

    @partial(jax.jit, donate_argnums=0)
    def step(state: Any, batch: Any) -> Any:
        params, moments, key = state
        key, drawn = jax.random.split(key)

        def noise(half: int, level: int, shape: Any) -> jax.Array:
            return jax.random.normal(jax.random.fold_in(drawn, 2 * level + half), shape)

        gradient = jax.grad(lambda p: cost(work, p, batch, noise))(params)
        changes, moments = adam.update(gradient, moments)
        return optax.apply_updates(params, changes), moments, key

    params, batch = jax.tree.map(jnp.array, (work.params, work.batch))
    state = (params, adam.init(params), jax.random.key(0))

    def run(steps: int) -> None:
        nonlocal state
        for _ in range(steps):
            state = step(state, batch)
        jax.block_until_ready(state)

    return run
