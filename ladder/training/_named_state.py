"""Training state as arrays under stable names, and back, refusing another model's."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, Leaf, NamedArrays, OptimizerState, Params, PyTree
from ladder.training._pytrees import is_key, named_leaves


def optimizer_leaves(optimizer: OptimizerState, params: Params) -> dict[str, Leaf]:
    """An optimiser's arrays, named by order so that optax's classes and nesting may change.

    The copies of the parameters (such as Adam's two moments) are `moment0/<parameter>` and so on.
    Whatever else it holds is `extra0`, `extra1`, ...
    """
    form: Any = jax.tree.structure(params)
    shapes = [leaf.shape for leaf in jax.tree.leaves(params)]

    def mirrors_params(node: PyTree) -> bool:
        leaves, structure = jax.tree.flatten(node)
        return form == structure and [leaf.shape for leaf in leaves] == shapes

    named: dict[str, Leaf] = {}
    moments = extras = 0
    for node in jax.tree.leaves(optimizer, is_leaf=mirrors_params):
        if mirrors_params(node):
            named |= {f"moment{moments}/{name}": x for name, x in named_leaves(node).items()}
            moments += 1
        else:
            named[f"extra{extras}"] = node
            extras += 1
    return named


def to_host(leaves: NamedArrays) -> dict[str, np.ndarray]:
    return {
        k: jax.device_get(jax.random.key_data(x) if is_key(x) else x) for k, x in leaves.items()
    }


def restored(
    what: str, tree: PyTree, leaves: NamedArrays, stored: Mapping[str, np.ndarray]
) -> PyTree:
    """Return `tree` with its named `leaves` replaced by the `stored` arrays.

    A missing or extra name, or another shape or type, raises `BadInput`.
    """
    advice = "It was saved for another model or optimiser."
    if extra := [name for name in stored if name not in leaves]:
        raise BadInput(f"The saved {what} {extra[0]!r} does not exist in this run. {advice}")
    values = []
    for name, leaf in leaves.items():
        if name not in stored:
            raise BadInput(f"The {what} {name!r} is missing from what was saved. {advice}")
        wanted, value = (
            jax.random.key_data(leaf) if is_key(leaf) else leaf,
            np.asarray(stored[name]),
        )
        if (value.shape, value.dtype) != (wanted.shape, wanted.dtype):
            raise BadInput(
                f"The {what} {name!r} is {wanted.dtype}{wanted.shape} here but was saved as "
                f"{value.dtype}{value.shape}. {advice}"
            )
        impl = jax.random.key_impl(leaf) if is_key(leaf) else None
        values.append(
            value if impl is None else jax.random.wrap_key_data(jnp.asarray(value), impl=impl)
        )
    return jax.tree.unflatten(jax.tree.structure(tree), values)
