"""Averages a user's metrics over a stream."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import numpy as np

from ladder._errors import BadInput
from ladder.training._boundary import Boundary, named_leaves
from ladder.training._feed import StreamLike, as_stream

Metrics = Callable[[Any, Any, Any], Mapping[str, Any]]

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

    def __init__(self, metrics: Metrics, data_stream: StreamLike | Iterable[Any]) -> None:
        self._metrics = metrics
        self._jitted: Metrics | None = jax.jit(metrics)
        self._stream = as_stream(data_stream)
        self._boundary = Boundary()

    def evaluate(self, params: Any, state: Any = None) -> dict[str, float]:
        results, rows = [], []
        for batch in map(self._boundary.cast, self._stream.get_epoch_iterator()):
            results.append(named_leaves(self._on_batch(params, state, batch)))
            rows.append(next((len(x) for x in jax.tree.leaves(batch) if x.ndim), 1))
        if not results:
            raise BadInput("The stream to evaluate has no batches.")
        results = jax.device_get(results)
        return {
            name: float(np.average([np.mean(r[name], dtype=float) for r in results], weights=rows))
            for name in results[0]
        }

    def _on_batch(self, params: Any, state: Any, batch: Any) -> Mapping[str, Any]:
        if self._jitted is not None:
            try:
                with jax.transfer_guard_host_to_device("allow"):
                    return self._jitted(params, state, batch)
            except _NEEDS_REAL_ARRAYS:
                self._jitted = None
        return self._metrics(*jax.device_get((params, state, batch)))
