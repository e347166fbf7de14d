"""Scores on a run's test rows: at its end, and on request as it trains. They choose nothing."""

from functools import cached_property

from ladder.automl import Model, training_data
from ladder.datasets import ImagePreprocessing
from ladder.learners import LadderTrainer
from ladder.runs._evaluation import Score, rows_of, score, score_file
from ladder.runs._plan import Plan


def score_on_test_rows(model: Model, plan: Plan) -> Score | None:
    """The score on `test_data`, or else on the data set's own test rows, if it has any."""
    if test_data := plan.config.files.test_data:
        return score_file(model, test_data, plan.config.reading)
    return score(model, rows_of(plan.dataset, plan.split, "test"))


class TestCurve:
    """When called, scores the network in training on the test rows, as a record for the log."""

    def __init__(self, plan: Plan, trainer: LadderTrainer) -> None:
        self._plan, self._trainer = plan, trainer

    def __call__(self) -> dict[str, float]:
        plan, trainer = self._plan, self._trainer
        (network,) = trainer.networks(rough=True)["ladder"]
        model = Model.of(plan.dataset, plan.config, trainer.data, self._whitening, network)
        result = score_on_test_rows(model, plan)
        return {f"test_{result.name}": result.value} if result else {}

    @cached_property
    def _whitening(self) -> ImagePreprocessing:
        return training_data(self._plan.dataset, self._plan.config)[1]
