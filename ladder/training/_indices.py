"""Catches ids that are out of range, which JAX would clamp, wrap or turn into NaN."""

import re
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, BatchTree, KeyPath, Leaf, ModelState, Params, PyTree, logger
from ladder.training._pytrees import named_leaves, path_name


def has_bad_index(
    loss: Callable[..., PyTree], params: Params, state: ModelState, batch: BatchTree, key: jax.Array
) -> Leaf:
    """Whether the loss indexes out of range. The compiler drops all but the indices' arithmetic."""
    if not any(map(_holds_integers, jax.tree.leaves(batch))):
        return False
    try:
        error = _index_error(loss, params, state, batch, key)
    except Exception as failure:  # checkify lacks rules for some operations.
        logger.warning(f"Ids cannot be checked against their tables in this model: {failure}")
        return False
    flags = [leaf.any() for leaf in jax.tree.leaves(error) if leaf.dtype == bool]
    return jnp.stack(flags).any() if flags else False


def explain_bad_index(
    loss: Callable[..., PyTree], params: Params, state: ModelState, batch: BatchTree, key: jax.Array
) -> BadInput:
    """Find the source and the value at fault by trying each source alone."""
    check = jax.jit(lambda trial: _index_error(loss, params, state, trial, key))

    def complaint(source: str, keep: Callable[[Leaf], Leaf]) -> str | None:
        def reduced(path: KeyPath, x: Leaf) -> Leaf:
            if not _holds_integers(x):
                return x
            return np.where(keep(x) & ((path_name(path) or "value") == source), x, 0).astype(
                x.dtype
            )

        return check(jax.tree.map_with_path(reduced, batch)).get()

    batch = jax.device_get(batch)
    escape = "If that is deliberate, pass check_indices=False to GradientDescent."
    sources = {name: x for name, x in named_leaves(batch).items() if _holds_integers(x)}
    if not complaint("", lambda x: False):
        for source, ids in sources.items():
            message = complaint(source, lambda x: x < 0) or complaint(source, lambda x: True)
            if match := re.search(r"index (-?\d+) is out of bounds .* size (\d+)", message or ""):
                value = ids.min() if int(match[1]) < 0 else match[1]
                return BadInput(
                    f"The source {source!r} leads to the id {value}, but the table that it indexes "
                    f"takes 0 to {int(match[2]) - 1}. Fix the data or enlarge the table. {escape}"
                )
    return BadInput(f"The loss indexes out of range: {check(batch).get()} {escape}")


def _index_error(
    loss: Callable[..., PyTree], params: Params, state: ModelState, batch: BatchTree, key: jax.Array
) -> PyTree:
    from jax.experimental import checkify

    def without_wrapping(x: jax.Array) -> jax.Array:
        signed = jnp.issubdtype(x.dtype, jnp.signedinteger)
        return jnp.where(x < 0, jnp.iinfo(x.dtype).min // 2, x) if signed else x

    checked = checkify.checkify(loss, errors=checkify.index_checks)
    return checked(params, state, jax.tree.map(without_wrapping, batch), key)[0]


def _holds_integers(x: Leaf) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.integer))
