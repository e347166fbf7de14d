"""Half precision: the choices, and whether a device gains from them."""

import functools
import time

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BadInput, PyTree, logger, suggest
from ladder.devices._choice import Device, device_name

PRECISIONS = ("float32", "bfloat16", "float16")


def check_precision(precision: str, device: Device) -> None:
    """Refuse an unknown precision, and warn if its products are no faster than float32's."""
    if precision not in PRECISIONS:
        raise BadInput(f"There is no precision {precision!r}. {suggest(precision, PRECISIONS)}")
    if precision != "float32" and (ratio := relative_time(precision, device)) > 0.9:
        logger.warning(
            f"{precision} is likely to be slower than float32 on {device_name(device)}: a matrix "
            f"product takes {ratio:.2f} times as long, and conversions come on top."
        )


@functools.cache
def relative_time(precision: str, device: Device) -> float:
    """The time of a matrix product in `precision`, over that of the same product in float32."""
    size = 512 if device.platform == "cpu" else 4096
    product = jax.jit(lambda x: x @ x)
    best: dict[str, float] = {}
    for dtype in ("float32", precision) * 8:
        matrix = jax.device_put(np.full((size, size), 0.01, jnp.dtype(dtype)), device)
        matrix.block_until_ready()
        start = time.perf_counter()
        product(matrix).block_until_ready()
        best[dtype] = min(best.get(dtype, np.inf), time.perf_counter() - start)
    return best[precision] / best["float32"]


def cast_floats(tree: PyTree, precision: str) -> PyTree:
    """Cast the floating-point leaves of a pytree, and leave the others alone."""
    return jax.tree.map(
        lambda x: x.astype(precision) if jnp.issubdtype(x.dtype, jnp.floating) else x, tree
    )
