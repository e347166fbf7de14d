"""Averages a user's metrics over a stream."""

from collections.abc import Callable, Iterable

import jax
import numpy as np

from ladder.base import BadInput, BatchTree, ModelState, NamedArrays, Params
from ladder.training._casting import BatchCaster
from ladder.training._feed import StreamLike, as_stream
from ladder.training._pytrees import named_leaves

Metrics = Callable[[Params, ModelState, BatchTree], NamedArrays]

_NEEDS_REAL_ARRAYS = (
    jax.errors.ConcretizationTypeError,
    jax.errors.NonConcreteBooleanIndexError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


class DatasetEvaluator:
    """Evaluates `metrics(params, state, batch)`, a dict of batch means or of values by row.

    Batches count by their rows, so a short last one is neither dropped nor overweighted. The
    function is jitted if it can be; one that uses NumPy or scikit-learn gets NumPy arrays.
    """

    def __init__(self, metrics: Metrics, data_stream: StreamLike | Iterable[BatchTree]) -> None:
        self._metrics = metrics
        self._jitted: Metrics | None = jax.jit(metrics)
        self._stream = as_stream(data_stream)
        self._caster = BatchCaster()

    def evaluate(self, params: Params, state: ModelState = None) -> dict[str, float]:
        """Each metric's mean over one pass of the stream. An empty stream raises `BadInput`."""
        results, rows = [], []
        for batch in map(self._caster.cast, self._stream.get_epoch_iterator()):
            results.append(named_leaves(self._on_batch(params, state, batch)))
            rows.append(next((len(x) for x in jax.tree.leaves(batch) if x.ndim), 1))
        if not results:
            raise BadInput("The stream to evaluate has no batches.")
        results = jax.device_get(results)
        return {
            name: float(np.average([np.mean(r[name], dtype=float) for r in results], weights=rows))
            for name in results[0]
        }

    def _on_batch(self, params: Params, state: ModelState, batch: BatchTree) -> NamedArrays:
        if self._jitted is not None:
            try:
                with jax.transfer_guard_host_to_device("allow"):
                    return self._jitted(params, state, batch)
            except _NEEDS_REAL_ARRAYS:
                self._jitted = None
        return self._metrics(*jax.device_get((params, state, batch)))
