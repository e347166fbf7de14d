"""Pytrees as arrays under names."""

import jax
import jax.numpy as jnp

from ladder.base import BadInput, KeyPath, Leaf, PyTree


def path_name(path: KeyPath) -> str:
    """A pytree path as `layer/weight`."""
    return jax.tree_util.keystr(path, simple=True, separator="/")


def named_leaves(tree: PyTree) -> dict[str, Leaf]:
    """The leaves of a pytree by the names that checkpoints give them.

    A tree that is one array calls it `value`.

    Raises:
        BadInput: If two leaves would get one name.

    Examples:
        >>> named_leaves({"layer": {"w": 1.0}, "biases": [2.0, 3.0]})
        {'biases/0': 2.0, 'biases/1': 3.0, 'layer/w': 1.0}
    """
    pairs = jax.tree.leaves_with_path(tree)
    leaves = {path_name(path) or "value": leaf for path, leaf in pairs}
    if len(leaves) < len(pairs):
        raise BadInput(f"Two entries share one name among {sorted(leaves)}. Rename one of them.")
    return leaves


def is_key(leaf: Leaf) -> bool:
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
