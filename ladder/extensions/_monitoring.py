"""Writes training and validation metrics to the log."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain
from operator import add
from typing import Unpack

from ladder.base import BatchTree, SavedState, StateDict
from ladder.training import (
    DatasetEvaluator,
    MainLoop,
    Metrics,
    SimpleExtension,
    StepReport,
    StreamLike,
    Trigger,
)


class TrainingDataMonitoring(SimpleExtension):
    """Logs `train_cost`, `train_gradient_norm` and the loss's metrics.

    Each is the mean over the steps since the last record, leaving out those that made no update.

    Args:
        prefix: Takes the place of `train`.
        when: The `Trigger`; by default, after each epoch.
    """

    state_follows_checked_steps = True

    def __init__(self, *, prefix: str = "train", **when: Unpack[Trigger]) -> None:
        super().__init__(**when)
        self._prefix = prefix
        self._sums: dict[str, float] = {}
        self._counts: dict[str, int] = {}

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        metrics = [report.metrics for report in reports]
        for name in dict.fromkeys(chain.from_iterable(metrics)):
            values = [float(step[name]) for step in metrics if name in step]
            # One at a time, so that the sum does not depend on how the steps were grouped.
            self._sums[name] = reduce(add, values, self._sums.get(name, 0.0))
            self._counts[name] = self._counts.get(name, 0) + len(values)

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        for name, total in self._sums.items():
            loop.log.current_row[f"{self._prefix}_{name}"] = total / self._counts[name]
        self._sums, self._counts = {}, {}

    def state_dict(self) -> StateDict:
        return {"sums": dict(self._sums), "counts": dict(self._counts)}

    def load_state_dict(self, state: SavedState) -> None:
        self._sums, self._counts = dict(state["sums"]), dict(state["counts"])


class DataStreamMonitoring(SimpleExtension):
    """Logs a noise-free `metrics(params, state, batch)` over a stream, as `valid_<name>`.

    Args:
        metrics: Returns a dict of batch means, or of values by row. It is given the algorithm's
            `evaluation_params`.
        data_stream: A stream, or a list of batches.
        prefix: Takes the place of `valid`.
        when: The `Trigger`; by default, after each epoch.
    """

    def __init__(
        self,
        metrics: Metrics,
        data_stream: StreamLike | Iterable[BatchTree],
        *,
        prefix: str = "valid",
        **when: Unpack[Trigger],
    ) -> None:
        super().__init__(**when)
        self._evaluator = DatasetEvaluator(metrics, data_stream)
        self._prefix = prefix

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        means = self._evaluator.evaluate(loop.algorithm.evaluation_params, loop.algorithm.state)
        loop.log.current_row.update(
            {f"{self._prefix}_{name}": mean for name, mean in means.items()}
        )
