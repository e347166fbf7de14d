"""A ladder that learns a teacher's answers in place of labels (after Hinton et al. 2015)."""

import math
from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np
import optax

from ladder.base import Leaf, Params
from ladder.config import Config
from ladder.data import ArrayDataset, DataStream, ShuffledScheme, Stream, digest_of
from ladder.learners._bins import Bins
from ladder.learners._ladder_trainer import LadderTrainer
from ladder.learners._network import Network
from ladder.learners._training_data import TrainingData
from ladder.model import Cost, CostTerm, ForwardPasses
from ladder.tasks import Task
from ladder.training import Extension, MainLoop

_STEPS_PER_EPOCH, _STATISTICS_BATCHES = (50, 500), 50


def distillation_steps_per_epoch(rows: int, batch_size: int) -> int:
    """Return the steps in an epoch of distillation: one pass over `rows`, within fixed limits."""
    return int(np.clip(math.ceil(rows / batch_size), *_STEPS_PER_EPOCH))


class Student(LadderTrainer):
    """Distils a teacher's answers into a network, in rounds of `num_epochs`.

    It stops after `teaching_rounds`, or as soon as `gap_matters(network)` is false.

    Args:
        answers: For each row, probabilities; or a number, and the log of half its interval.
        start: Any weights to begin with.
    """

    def __init__(
        self,
        data: TrainingData,
        answers: np.ndarray,
        config: Config,
        steps_per_epoch: int,
        gap_matters: Callable[[Network], bool],
        start: Params | None = None,
    ) -> None:
        self._answers, self._steps, self._gap_matters = (
            answers.astype(np.float32),
            steps_per_epoch,
            gap_matters,
        )
        self._start, self._done = start or {}, False
        if answers.shape[1] != data.task.num_outputs:
            layers = (*config.network.encoder_layers[:-1], str(answers.shape[1]))
            config = replace(config, network=replace(config.network, encoder_layers=layers))
        self._bins: Bins | None = None
        if config.blend.learned_bins and isinstance(data.x, np.ndarray) and not start:
            outputs = answers[:, : data.task.num_outputs]
            self._bins = Bins.learned(data.x, outputs, config.blend.learned_bins)
            data = replace(data, x=self._bins.added_to(data.x)) if self._bins else data
        super().__init__(data, config)

    @property
    def steps_per_epoch(self) -> int:
        return self._steps

    @property
    def finished(self) -> bool:
        return self._done or self.loop.stopped_for_good

    def learning_rate(self, epochs_done: Leaf) -> Leaf:
        return super().learning_rate(epochs_done % self.config.schedule.num_epochs)

    def end_of_round(self, loop: MainLoop) -> None:
        epochs, rounds = self.config.schedule.num_epochs, self.config.blend.teaching_rounds
        if loop.epochs_done and loop.iterations_done == loop.epochs_done * self._steps:
            at_end = loop.epochs_done % epochs == 0
            if loop.epochs_done >= rounds * epochs or (
                at_end and not self._gap_matters(self.network())
            ):
                self._done = True
                loop.request_stop(f"reached {loop.epochs_done} epochs")

    def _finisher(self) -> Extension:
        return _Rounds(self.end_of_round)

    def _supervised_cost(self) -> CostTerm:
        return _DistillationCost(self.data.task)

    def _initial(self, params: Params) -> Params:
        """Return the first weights: `start`, or a top layer with the answers' mean and spread."""
        outputs, top = self.data.task.logits(self._answers), len(self.config.network.encoder_layers)
        scale = outputs.std(axis=0) + 1e-3 if f"f_{top}_c" in params else 1
        top_layer = {f"f_{top}_b": outputs.mean(axis=0) / scale, f"f_{top}_c": scale}
        given = top_layer | self._start
        alike = {k: v for k, v in given.items() if _shapes(v) == _shapes(params.get(k))}
        return params | alike

    def _network_of(self, params: Params, rows: np.ndarray, max_batches: int) -> Network:
        """Measure the network's statistics on full batches, so that one program is compiled."""
        size = self.config.schedule.batch_size
        rows = np.resize(np.random.RandomState(0).permutation(rows), size * _STATISTICS_BATCHES)
        return replace(super()._network_of(params, rows, max_batches), bins=self._bins)

    def _optimizer(self) -> optax.GradientTransformation:
        return self._at_rate(lambda updates: self.learning_rate(updates / self._steps))

    def _stream(self) -> Stream:
        schedule = self.config.schedule
        sources = ArrayDataset({"x_unlabeled": self.data.x, "answers": self._answers})
        stream = _DistillationStream(
            sources, _Draws(schedule.batch_size, schedule.seed, self._steps)
        )
        # The digest leaves out the answers, which round differently on another machine.
        stream.identity = digest_of(self.data.fingerprint, schedule.batch_size, self._steps)
        return stream


class _DistillationCost(CostTerm):
    name, reads, labels_unlabeled_rows = "teaching_cost", ("corrupted_unlabeled",), True

    def __init__(self, task: Task) -> None:
        self._task = task

    def __call__(self, forward: ForwardPasses) -> Cost:
        outputs, answers = forward.corrupted_unlabeled.logits, forward.batch["answers"]
        return Cost(self._task.distillation_cost(outputs, answers).mean())


class _Rounds(Extension):
    def __init__(self, check: Callable[[MainLoop], None]) -> None:
        self._check = check

    def after_epoch(self, loop: MainLoop) -> None:
        self._check(loop)

    def on_resumption(self, loop: MainLoop) -> None:
        self._check(loop)


class _Draws(ShuffledScheme):
    def __init__(self, batch_size: int, seed: int, steps: int) -> None:
        super().__init__(batch_size, seed)
        self._count = batch_size * steps

    def order(self, num_examples: int, epoch: int) -> np.ndarray:
        return np.resize(super().order(num_examples, epoch), self._count)


class _DistillationStream(DataStream):
    identity: str

    def fingerprint(self) -> str:
        return self.identity


def _shapes(weights: Params) -> object:
    return jax.tree.map(np.shape, weights)
