"""The ladder as a learner, built from the public `Ladder`, stream and main loop like any user's."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import optax

from ladder.base import BatchTree, Leaf, ModelState, Params, SavedState
from ladder.config import MethodSettings, NetworkSettings, ProcedureSettings, ScheduleSettings
from ladder.data import (
    FEW_LABELS,
    ComputedRows,
    Rows,
    SemiSupervisedStream,
    Stream,
    digest_of,
    subset,
    take,
)
from ladder.extensions import FinishAfter, ShapeAssertions
from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._ladder_settings import (
    cost_terms_for,
    distortion_for,
    encoder_for,
    ladder_for,
    reads_unlabeled_rows,
)
from ladder.learners._learner import Inference, Learner, Predictor, TrainingData
from ladder.learners._networks import LossResult, Networks, SingleNetwork, StackedNetworks
from ladder.learners._optimizer import optimizer_for
from ladder.learners._propagating import PropagateLabels
from ladder.learners._self_training import MARK, SelfTraining
from ladder.learners._warm_start import StartFrom
from ladder.learners._whitened_inputs import WhitenedInputs
from ladder.model import DeclaredShapes, Ladder, describe_layers, incoming_axes
from ladder.training import Extension, GradientDescent, MainLoop

_STATISTICS_BATCHES, _ROUGH_STATISTICS_BATCHES = 1000, 20
#: The average weighs step t by t to about this power, and so spans a twentieth of the stage.
_AVERAGE_POWER = 20
#: Fixed, since rounding may tip a row over the confidence that it needs to become a label.
_TEACHING_BATCH_SIZE = 500


class LadderLearner(Learner):
    """Fits the variant `ladder`. With folds and `twin`, also `supervised`, on the labels alone."""

    def __init__(
        self,
        data: TrainingData,
        label_sets: Sequence[np.ndarray],
        *,
        network: NetworkSettings,
        schedule: ScheduleSettings,
        methods: MethodSettings,
        procedure: ProcedureSettings,
        inference: Inference,
        twin: bool,
    ) -> None:
        self._whitened = WhitenedInputs(data) if methods.whiten_inputs else None
        data = replace(data, x=self._whitened.of(data.x)) if self._whitened else data
        super().__init__(data, label_sets)
        self._network, self._schedule, self._inference = network, schedule, inference
        self.steps_per_epoch = math.ceil(len(data.split.train) / schedule.batch_size)
        build = partial(
            ladder_for,
            input_shape=data.x.shape[1:],
            supervised_cost=data.task.supervised_cost(),
            augment=distortion_for(methods),
            precision=procedure.precision,
        )
        self._networks = networks = self._build_networks(build, methods, procedure, twin)
        self.ladder = networks.ladders[networks.main]
        self.uses_unlabeled_rows = bool(
            schedule.self_training or reads_unlabeled_rows(self.ladder.cost_terms)
        )
        self._encoder = encoder_for(network, data.x.shape[1:])

        params, state = networks.init(schedule.seed)
        self._self_training, stream = None, self._stream(methods)
        if schedule.self_training:
            self._self_training = stage = SelfTraining(
                data, network, schedule.first_stage_epochs, build, self._training_answers
            )
            state, stream = state | stage.initial_state(), stage.marked(stream)
        self.layers = describe_layers(
            self.ladder.architecture, networks.one(params, networks.main, 0)
        )
        projected = incoming_axes(self.ladder.architecture) if methods.unit_norm else {}
        algorithm = _Descent(
            self._loss,
            params,
            optimizer_for(schedule, self.steps_per_epoch, projected),
            state | ({"average": params} if procedure.weights == "average" else {}),
            seed=schedule.seed,
            device=inference.device,
            precision=procedure.precision,
            autocast=False,
            check_indices=False,
        )
        self._first: list[Extension] = [self._shape_assertions()]
        if procedure.init_from:
            self._first.append(StartFrom(Path(procedure.init_from)))
        if schedule.first_stage_epochs and (rounds := methods.propagation_rounds):
            epochs = {number * schedule.first_stage_epochs // rounds for number in range(rounds)}
            self._first.append(PropagateLabels(data, self.ladder, epochs, self._learnt_features))
        if self._self_training:
            self._first.append(self._self_training)
        self.loop = MainLoop(algorithm, stream)

    def fit(self, extensions: Sequence[Extension] = ()) -> None:
        last = FinishAfter(after_n_epochs=self._schedule.num_epochs)
        self.loop.extensions = [*self._first, last, *extensions]
        self.loop.run()

    @property
    def weights(self) -> Params:
        """The last weights, or their average if that was asked for."""
        return self.loop.algorithm.state.get("average") or self.loop.algorithm.params

    def predictors(
        self, weights: Params | None = None, *, rough: bool = False
    ) -> dict[str, list[Predictor]]:
        """`rough` takes the statistics of fewer rows, as befits a look during training."""
        return {
            variant: [self._whitened.absorbed_by(each) if self._whitened else each for each in own]
            for variant, own in self._measured(weights, rough=rough).items()
        }

    def _measured(self, weights: Params | None, *, rough: bool) -> dict[str, list[LadderPredictor]]:
        weights = jax.device_get(self.weights if weights is None else weights)
        batches = _ROUGH_STATISTICS_BATCHES if rough else _STATISTICS_BATCHES
        found: dict[str, list[LadderPredictor]] = {}
        for variant, ladder in self._networks.ladders.items():
            # The statistics of all rows are surer, if the classifier has learnt on them.
            on_all = self._self_training or any(t.labels_unlabeled_rows for t in ladder.cost_terms)
            found[variant] = [
                self._predictor(
                    self._networks.one(weights, variant, number),
                    self.data.split.train if on_all else labeled,
                    batches,
                )
                for number, labeled in enumerate(self.label_sets)
            ]
        return found

    def _build_networks(
        self,
        build: Callable[..., Ladder],
        methods: MethodSettings,
        procedure: ProcedureSettings,
        twin: bool,
    ) -> Networks:
        steps = max(self._schedule.first_stage_epochs * self.steps_per_epoch, 1)
        terms = cost_terms_for(methods, self.data, steps)
        ladder = build(self._network, cost_terms=terms)
        if not procedure.folds:
            return SingleNetwork({"ladder": ladder})
        if not twin:
            return StackedNetworks({"ladder": ladder}, len(self.label_sets))
        supervised = build(
            replace(self._network, denoising_cost_x=(0.0,)),
            cost_terms=[term for term in terms if not reads_unlabeled_rows([term])],
        )
        semi_supervised = {"ladder": ladder} if reads_unlabeled_rows(ladder.cost_terms) else {}
        return StackedNetworks(semi_supervised | {"supervised": supervised}, len(self.label_sets))

    def _loss(
        self, params: Params, state: ModelState, batch: BatchTree, key: jax.Array
    ) -> LossResult:
        loss, step = self._networks.loss, state["step"]
        if self._self_training and MARK in batch:
            loss = self._self_training.loss
            # Skipped steps are not counted, so the count may be short of the plan.
            step = (step - self._schedule.first_stage_epochs * self.steps_per_epoch).clip(0)
        cost, (changes, metrics) = loss(params, state, batch, key)
        if "average" in state:
            rate = _AVERAGE_POWER / (_AVERAGE_POWER + step)
            changes["average"] = optax.incremental_update(params, state["average"], rate)
        return cost, (state | changes, metrics)

    def _stream(self, methods: MethodSettings) -> Stream:
        data, schedule = self.data, self._schedule
        size = schedule.labeled_batch_size or schedule.batch_size
        wanted = {
            "x_unlabeled": self.uses_unlabeled_rows,
            "row_unlabeled": methods.propagation_rounds or schedule.self_training,
        }
        stream = _IdentifiedStream(
            data.x,
            data.y,
            schedule.batch_size,
            schedule.seed,
            labeled_batch_size=size,
            rows=data.split.train,
            labeled_rows=self.label_sets,
            continuous=data.y.dtype.kind == "f",
            sources=[name for name, needed in wanted.items() if needed],
        )
        rows = [part.tolist() for part in (data.split.train, *self.label_sets)]
        stream.identity = digest_of(data.fingerprint, rows, schedule.batch_size, size)
        return stream

    def _shape_assertions(self) -> ShapeAssertions:
        declared, networks = DeclaredShapes(self.ladder.architecture), self._networks

        def outputs(
            params: Params, state: ModelState, batch: BatchTree
        ) -> Iterator[tuple[str, Leaf]]:
            return declared.outputs(networks.one(params, networks.main, 0), batch["x_labeled"])

        return ShapeAssertions(outputs, declared.shapes, rules=declared.rules)

    def _predictor(self, params: Params, rows: np.ndarray, max_batches: int) -> LadderPredictor:
        x, size = self.data.x, self._schedule.batch_size
        if len(rows) < FEW_LABELS:  # Training saw the statistics of noisy copies.
            copies = take(x, np.resize(rows, size))
            noise = np.random.RandomState(0).normal(0, self._network.super_noise_std, copies.shape)
            x, rows = copies + noise.astype(np.float32), np.arange(size)
        order = np.random.RandomState(1).permutation(rows)[: size * max_batches]
        # Spare rows join the other batches: a few alone would give wild statistics.
        batches = np.array_split(order, max(1, len(order) // size))
        return LadderPredictor.measured(self._encoder, params, x, batches, self._inference)

    def _training_answers(self) -> np.ndarray:
        (predictor,), data = self._measured(None, rough=True)["ladder"], self.data
        inference = self._inference._replace(batch_size=_TEACHING_BATCH_SIZE)
        return predictor.predict(subset(data.x, data.split.train), inference)

    def _learnt_features(self) -> Rows:
        (predictor,), x = self._measured(None, rough=True)["ladder"], self.data.x
        return ComputedRows(
            (x.shape[0], predictor.num_features),
            lambda rows: predictor.features(subset(x, rows), self._inference),
        )


class _IdentifiedStream(SemiSupervisedStream):
    identity: str

    def fingerprint(self) -> str:
        """The data's digest is known, so they need not be read again."""
        return self.identity


class _Descent(GradientDescent):
    def load_state_dict(self, state: SavedState) -> None:
        """The first release had the step in the model's state only where a method read it."""
        step = {"step": state["counters"]["step"]}
        super().load_state_dict({**state, "state": step | state["state"]})
