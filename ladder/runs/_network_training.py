"""Trains a plan's ladders in a main loop, and watches them."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from ladder.base import Params, kept_off_the_terminal, printer
from ladder.data import subset
from ladder.ensemble import Candidate, Folds, blend_of
from ladder.extensions import (
    FinishIfNoImprovementAfter,
    NanGuard,
    Printing,
    ProgressBar,
    Timing,
    TrackTheBest,
    TrainingDataMonitoring,
    load_parameters,
)
from ladder.learners import Inference, LadderLearner, TrainingData, learning_rate
from ladder.runs._plan import Plan
from ladder.training import Extension, MainLoop, SimpleExtension, Trigger, named_leaves, restored

_STEPS_BETWEEN_PRINTED_ROWS = 200


class NetworkTraining:
    def __init__(self, plan: Plan, data: TrainingData, folds: Folds, inference: Inference) -> None:
        self.plan, config = plan, plan.config
        self._data, self._folds, self._inference = data, folds, inference
        self.learner = LadderLearner(
            data,
            folds.label_sets,
            network=config.network,
            schedule=config.schedule,
            methods=config.methods,
            procedure=config.procedure,
            inference=inference,
            # The twin shows what the labels alone can do, unless another learner does.
            twin=set(config.blend.learners) <= {"ladder"},
        )
        self.loop = self.learner.loop
        self.best: TrackTheBest | None = None
        if patience := config.procedure.patience:
            self.best = FinishIfNoImprovementAfter(plan.valid_error, epochs=patience)
        elif len(plan.split.valid):
            self.best = TrackTheBest(plan.valid_error)

    def fit(self, extensions: Sequence[Extension] = (), *, verbose: bool = True) -> None:
        config = self.plan.config
        # If the result depends on the rows of the log, no cadence may thin them.
        every = 1 if config.procedure.needs_validation else config.cadence.log_every
        when: Trigger = {"every_n_epochs": every, "after_n_epochs": config.schedule.num_epochs}
        own: list[Extension] = [
            NanGuard(max_skipped=config.cadence.max_skipped),
            TrainingDataMonitoring(**when),
            _Progress(self._records, **when),
            Timing(**when),
            *filter(None, [self.best]),
        ]
        if verbose:
            every *= math.ceil(_STEPS_BETWEEN_PRINTED_ROWS / (every * self.learner.steps_per_epoch))
            own += [
                (_Logging if self.plan.source.own else Printing)(
                    latest_only=True, every_n_epochs=every, after_training=True
                ),
                ProgressBar(),
            ]
        self.learner.fit([*own, *extensions])

    @property
    def finished(self) -> bool:
        loop = self.loop
        waiting = [each for each in loop.extensions if isinstance(each, FinishIfNoImprovementAfter)]
        ended_early = loop.stopped_for_good or any(each.exhausted for each in waiting)
        return ended_early or loop.epochs_done >= self.plan.config.schedule.num_epochs

    def candidates(self, weights: Params | None = None, *, rough: bool = False) -> list[Candidate]:
        """By default, with the weights that the learner has now."""
        return [
            Candidate(
                variant,
                own,
                self._folds.answers(own, self._inference),
                variant == "ladder" and self.learner.uses_unlabeled_rows,
            )
            for variant, own in self.learner.predictors(weights, rough=rough).items()
        ]

    def weights_in(self, checkpoint: Path) -> Params:
        """The weights of a checkpoint, as the loop's pytree."""
        own = self.loop.algorithm.params
        return restored("parameter", own, named_leaves(own), load_parameters(checkpoint))

    def _records(self) -> dict[str, float]:
        """The last epoch's rate and, given validation rows, the scores of the networks so far."""
        data, rows = self._data, self._data.split.valid
        rate = learning_rate(self.plan.config.schedule, self.loop.epochs_done - 1)
        errors = {}
        if len(rows):
            candidates, settings = self.candidates(rough=True), self.plan.config.blend
            blend, *_ = blend_of(candidates, data, self._folds, settings, self._inference)
            answers = blend.predict(subset(data.x, rows), self._inference)
            errors = data.task.scores(answers, data.y[rows])
        scores = {f"valid_{name}": value for name, value in errors.items()}
        return {"learning_rate": float(rate)} | scores


class _Logging(Printing):
    """Whoever brings a table has no use for each layer's cost on the terminal."""

    def do(self, loop: MainLoop) -> None:
        with kept_off_the_terminal(printer):
            super().do(loop)


class _Progress(SimpleExtension):
    def __init__(self, records: Callable[[], Mapping[str, float]], **when: Unpack[Trigger]) -> None:
        super().__init__(**when)
        self._records = records

    def do(self, loop: MainLoop) -> None:
        loop.log.current_row.update(self._records())
