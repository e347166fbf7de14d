"""The one place where users' arrays are given the types that the device computes in."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ladder._errors import BadInput
from ladder._messages import logger


def path_name(path: Any) -> str:
    """A pytree path as `layer/weight`."""
    return jax.tree_util.keystr(path, simple=True, separator="/")


def named_leaves(tree: Any) -> dict[str, Any]:
    """The leaves of a pytree by name. A tree that is one array calls it `value`."""
    pairs = jax.tree.leaves_with_path(tree)
    leaves = {path_name(path) or "value": leaf for path, leaf in pairs}
    if len(leaves) < len(pairs):
        raise BadInput(f"Two entries share one name among {sorted(leaves)}. Rename one of them.")
    return leaves


def is_key(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


class Boundary:
    """Casts batches to dense 32-bit arrays, and says so once for each source."""

    def __init__(self) -> None:
        self._announced: set[str] = set()

    def cast(self, batch: Any) -> Any:
        return jax.tree.map_with_path(lambda path, x: self._cast(path_name(path), x), batch)

    def _cast(self, source: str, value: Any) -> Any:
        if isinstance(value, jax.Array):
            return value
        array = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
        if array.dtype.kind in "OSUMm":
            raise BadInput(
                f"The source {source!r} holds {array.dtype} values, which a device cannot take. "
                "Turn text into ids, and wrap a stream of ragged sequences in Padding."
            )
        wanted = device_dtype(array.dtype)
        if array.dtype == wanted:
            return array
        with np.errstate(over="ignore"):
            result = array.astype(wanted)
        lost = result != array if wanted.kind in "iu" else np.isinf(result) & np.isfinite(array)
        if lost.any():
            raise BadInput(
                f"The source {source!r} holds {array[lost].flat[0]}, which does not fit in "
                f"{wanted}. Rescale or renumber it."
            )
        if source not in self._announced:
            self._announced.add(source)
            logger.info(f"The source {source!r} is cast from {array.dtype} to {wanted}.")
        return result


def device_dtype(dtype: np.dtype) -> np.dtype:
    """float32 for real numbers and int32 for wide integers, unless JAX's 64-bit mode is on."""
    if jnp.issubdtype(dtype, jnp.floating):
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return jax.dtypes.canonicalize_dtype(dtype.newbyteorder("="))
