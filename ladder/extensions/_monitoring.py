"""Writes training and validation metrics to the log."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from ladder.training import DatasetEvaluator, MainLoop, SimpleExtension, StepReport, Trigger
from ladder.training._evaluator import Metrics
from ladder.training._feed import StreamLike


class TrainingDataMonitoring(SimpleExtension):
    """Logs `train_cost`, `train_gradient_norm` and the loss's metrics.

    Each is the mean over the steps since the last record, leaving out those that made no update.
    """

    _counts_checked_steps_only = True

    def __init__(self, *, prefix: str = "train", **when: Unpack[Trigger]) -> None:
        super().__init__(**when)
        self._prefix = prefix
        self._sums: dict[str, float] = {}
        self._steps = 0

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        for report in reports:
            self._steps += bool(report.metrics)
            for name, value in report.metrics.items():
                self._sums[name] = self._sums.get(name, 0.0) + float(value)

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        for name, total in self._sums.items():
            loop.log.current_row[f"{self._prefix}_{name}"] = total / self._steps
        self._sums, self._steps = {}, 0

    def state_dict(self) -> dict[str, Any]:
        return {"sums": dict(self._sums), "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._sums, self._steps = dict(state["sums"]), state["steps"]


class DataStreamMonitoring(SimpleExtension):
    """Logs a noise-free `metrics(params, state, batch)` over a stream, as `valid_<name>`."""

    def __init__(
        self,
        metrics: Metrics,
        data_stream: StreamLike | Iterable[Any],
        *,
        prefix: str = "valid",
        **when: Unpack[Trigger],
    ) -> None:
        super().__init__(**when)
        self._evaluator = DatasetEvaluator(metrics, data_stream)
        self._prefix = prefix

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        means = self._evaluator.evaluate(loop.algorithm.params, loop.algorithm.state)
        loop.log.current_row.update(
            {f"{self._prefix}_{name}": mean for name, mean in means.items()}
        )
