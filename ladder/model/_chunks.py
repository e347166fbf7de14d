"""Work on a batch a few rows at a time, so that the arrays in between stay in a CPU's cache."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

#: How many values a chunk's largest array should hold. From 150,000 to 700,000 are as quick.
_CHUNK_VALUES = 300_000
#: The chunks of one turn of the loop are independent, so XLA can give them to different cores.
_CHUNKS_PER_TURN = 2

Pair = tuple[jax.Array, jax.Array]


def map_chunks(function: Callable[..., Pair], batches: Sequence[jax.Array], row_size: int) -> Pair:
    """Apply `function` to chunks of the batches' rows. Join its first results and add its second.

    Args:
        function: Rows of zeros may fill the last chunks, and must add nothing to the sum.
        row_size: The number of values, for one row, in the largest array that `function` makes.
    """
    rows, ideal = len(batches[0]), max(1, _CHUNK_VALUES // row_size)
    if rows <= ideal * _CHUNKS_PER_TURN:
        return function(*batches)
    # Of the sizes near the ideal, the best leaves the fewest rows to fill.
    sizes = range((ideal + 1) // 2, ideal * 3 // 2 + 1)
    size = min(sizes, key=lambda size: (-rows % (size * _CHUNKS_PER_TURN), abs(size - ideal)))
    spare = -rows % (size * _CHUNKS_PER_TURN)
    batches = [jnp.pad(batch, [(0, spare)] + [(0, 0)] * (batch.ndim - 1)) for batch in batches]
    chunked = [batch.reshape(-1, size, *batch.shape[1:]) for batch in batches]
    function = jax.jit(function)  # It is then traced once.

    def step(number: jax.Array, carried: Pair) -> Pair:
        result, addend = function(*(chunks[number] for chunks in chunked))
        results = jax.lax.dynamic_update_index_in_dim(carried[0], result, number, 0)
        return results, carried[1] + addend

    result, addend = jax.eval_shape(function, *(chunks[0] for chunks in chunked))
    # XLA would make every layer's buffer as a step begins, unless it depended on the input.
    unset = jax.lax.stop_gradient(batches[-1][(0,) * batches[-1].ndim]).astype(result.dtype)
    start = jnp.full((len(chunked[0]), *result.shape), unset), jnp.zeros_like(addend)
    results, total = jax.lax.fori_loop(0, len(chunked[0]), step, start, unroll=_CHUNKS_PER_TURN)
    return results.reshape(-1, *result.shape[1:])[:rows], total
