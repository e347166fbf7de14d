"""The one place where users' arrays are given the types that the device computes in."""

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, BatchTree, Leaf, UserRows, logger
from ladder.training._pytrees import path_name


class BatchCaster:
    """Casts batches to dense 32-bit arrays, and says so once for each source."""

    def __init__(self) -> None:
        self._announced: set[str] = set()

    def cast(self, batch: BatchTree) -> BatchTree:
        return jax.tree.map_with_path(lambda path, x: self._cast(path_name(path), x), batch)

    def _cast(self, source: str, value: UserRows) -> Leaf:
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
