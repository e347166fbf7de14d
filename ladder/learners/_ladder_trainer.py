"""Trains ladders, with the public `Ladder`, stream and main loop like any user's."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import optax

from ladder.base import BatchTree, Leaf, ModelState, Params
from ladder.config import Config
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
from ladder.learners._ladder_settings import ladder_for
from ladder.learners._methods import augment_for, cost_terms_for, reads_unlabeled_rows
from ladder.learners._network import Inference, Network
from ladder.learners._optimizer import keep_unit_norm, learning_rate, optimizer_for
from ladder.learners._propagating import PropagateLabels
from ladder.learners._self_training import MARK, SelfTraining
from ladder.learners._stacks import Networks, SingleNetwork, StackedNetworks
from ladder.learners._training_data import TrainingData
from ladder.learners._warm_start import StartFrom
from ladder.learners._whitened_inputs import WhitenedInputs
from ladder.model import (
    TERMS,
    CostTerm,
    DeclaredShapes,
    Ladder,
    LossResult,
    describe_layers,
    incoming_axes,
)
from ladder.training import Extension, GradientDescent, MainLoop

_STATISTICS_BATCHES, _ROUGH_STATISTICS_BATCHES = 1000, 20
#: The moving average weights step t by about t to this power, so it mostly covers the last 5% of
#: the stage.
_AVERAGE_POWER = 20
#: Self-training predicts in batches of a fixed size, since another size rounds differently and
#: could tip a row over the confidence threshold.
_SELF_TRAINING_BATCH_SIZE = 500


class LadderTrainer:
    """Trains one ladder, or a ladder and a supervised baseline for each of the `label_sets`."""

    def __init__(
        self, data: TrainingData, config: Config, label_sets: Sequence[np.ndarray] | None = None
    ) -> None:
        network, schedule, methods = config.network, config.schedule, config.methods
        self._whitened = WhitenedInputs(data) if methods.whiten_inputs else None
        self.data = data = replace(data, x=self._whitened.of(data.x)) if self._whitened else data
        self.config, self._inference, procedure = config, Inference.of(config), config.procedure
        self._label_sets = label_sets or [data.split.labeled]
        build = partial(
            ladder_for,
            input_shape=data.x.shape[1:],
            supervised_cost=self._supervised_cost(),
            augment=augment_for(config),
            precision=procedure.precision,
        )
        self._networks = networks = self._build_networks(build, stacked=bool(label_sets))
        self.ladder = networks.ladders[networks.main]
        params, state = networks.init(schedule.seed)
        params, self._self_training, stream = self._initial(params), None, self._stream()
        if schedule.self_training:
            self._self_training = stage = SelfTraining(
                data, network, schedule.first_stage_epochs, build, self._training_answers
            )
            state, stream = state | stage.initial_state(), stage.marked(stream)
        self.layers = describe_layers(
            self.ladder.architecture, networks.one(params, networks.main, 0)
        )
        algorithm = GradientDescent(
            self._loss,
            params,
            self._optimizer(),
            state | ({"average": params} if procedure.weights == "average" else {}),
            seed=schedule.seed,
            device=config.launch.device,
            precision=procedure.precision,
            autocast=False,
            check_indices=False,
        )
        self._first: list[Extension] = [self._shape_assertions()]
        if procedure.init_from:
            self._first.append(
                StartFrom(Path(procedure.init_from), self.ladder, config.blend.learned_bins)
            )
        if schedule.first_stage_epochs and (rounds := methods.propagation_rounds):
            epochs = {number * schedule.first_stage_epochs // rounds for number in range(rounds)}
            self._first.append(PropagateLabels(data, self.ladder, epochs, self._learnt_features))
        if self._self_training:
            self._first.append(self._self_training)
        self.loop = MainLoop(algorithm, stream)

    def fit(self, extensions: Sequence[Extension] = ()) -> None:
        self.loop.extensions = [*self._first, self._finisher(), *extensions]
        self.loop.run()

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.data.split.train) / self.config.schedule.batch_size)

    @property
    def finished(self) -> bool:
        return (
            self.loop.stopped_for_good or self.loop.epochs_done >= self.config.schedule.num_epochs
        )

    def learning_rate(self, epochs_done: Leaf) -> Leaf:
        return learning_rate(self.config.schedule, epochs_done)

    def networks(
        self, weights: Params | None = None, *, rough: bool = False
    ) -> dict[str, list[Network]]:
        """Return the trained networks by variant (`ladder`, `supervised`), one for each label set.

        Args:
            weights: By default the last, or their average if that was asked for.
            rough: Takes the statistics of fewer rows, as befits a look during training.
        """
        return {
            variant: [
                self._whitened.absorbed_by(network) if self._whitened else network
                for network in networks
            ]
            for variant, networks in self._measured(weights, rough=rough).items()
        }

    def network(self, weights: Params | None = None) -> Network:
        return self.networks(weights)[self._networks.main][0]

    def _finisher(self) -> Extension:
        return FinishAfter(after_n_epochs=self.config.schedule.num_epochs)

    def _supervised_cost(self) -> CostTerm:
        return self.data.task.supervised_cost()

    def _initial(self, params: Params) -> Params:
        return params

    def _optimizer(self) -> optax.GradientTransformation:
        return self._at_rate(lambda updates: self.learning_rate(updates // self.steps_per_epoch))

    def _at_rate(self, rate: Callable[[jax.Array], Leaf]) -> optax.GradientTransformation:
        stacked = isinstance(self._networks, StackedNetworks)
        optimizer = optimizer_for(self.config.schedule, rate, stacked=stacked)
        if not self.config.methods.unit_norm:
            return optimizer
        return optax.chain(optimizer, keep_unit_norm(incoming_axes(self.ladder.architecture)))

    def _measured(self, weights: Params | None, *, rough: bool) -> dict[str, list[Network]]:
        algorithm = self.loop.algorithm
        weights = jax.device_get(weights or algorithm.state.get("average") or algorithm.params)
        batches = _ROUGH_STATISTICS_BATCHES if rough else _STATISTICS_BATCHES
        networks: dict[str, list[Network]] = {}
        for variant, ladder in self._networks.ladders.items():
            # The statistics of all rows are surer, if the classifier has learnt on them.
            on_all = self._self_training or any(t.labels_unlabeled_rows for t in ladder.cost_terms)
            networks[variant] = [
                self._network_of(
                    self._networks.one(weights, variant, number),
                    self.data.split.train if on_all else labeled,
                    batches,
                )
                for number, labeled in enumerate(self._label_sets)
            ]
        return networks

    def _build_networks(self, build: Callable[..., Ladder], *, stacked: bool) -> Networks:
        steps = max(self.config.schedule.first_stage_epochs * self.steps_per_epoch, 1)
        terms = cost_terms_for(self.config, self.data, steps)
        ladder = build(self.config.network, cost_terms=terms)
        if not stacked:
            return SingleNetwork({"ladder": ladder})
        supervised = build(
            replace(self.config.network, denoising_cost_x=(0.0,)),
            cost_terms=[term for term in terms if not reads_unlabeled_rows([term])],
        )
        semi_supervised = {"ladder": ladder} if reads_unlabeled_rows(ladder.cost_terms) else {}
        return StackedNetworks(semi_supervised | {"supervised": supervised}, len(self._label_sets))

    def _loss(
        self, params: Params, state: ModelState, batch: BatchTree, key: jax.Array
    ) -> LossResult:
        loss, step = self._networks.loss, state["step"]
        if self._self_training and MARK in batch:
            loss = self._self_training.loss
            # Skipped steps are not counted, so the count may be short of the plan.
            step = (step - self.config.schedule.first_stage_epochs * self.steps_per_epoch).clip(0)
        cost, (changes, metrics) = loss(params, state, batch, key)
        if "average" in state:
            rate = _AVERAGE_POWER / (_AVERAGE_POWER + step)
            changes["average"] = optax.incremental_update(params, state["average"], rate)
        return cost, (state | changes, metrics)

    def _stream(self) -> Stream:
        data, schedule = self.data, self.config.schedule
        size = schedule.labeled_batch_size or schedule.batch_size
        reads_all = schedule.self_training or reads_unlabeled_rows(self.ladder.cost_terms)
        stream = _IdentifiedStream(
            data.x,
            data.y,
            schedule.batch_size,
            schedule.seed,
            labeled_batch_size=size,
            rows=data.split.train,
            labeled_rows=self._label_sets,
            continuous=data.y.dtype.kind == "f",
            sources=("x_unlabeled", "row_unlabeled") if reads_all else (),
        )
        rows = [part.tolist() for part in (data.split.train, *self._label_sets)]
        stream.identity = digest_of(data.fingerprint, rows, schedule.batch_size, size)
        return stream

    def _shape_assertions(self) -> ShapeAssertions:
        declared, networks = DeclaredShapes(self.ladder.architecture), self._networks

        def outputs(
            params: Params, state: ModelState, batch: BatchTree
        ) -> Iterator[tuple[str, Leaf]]:
            return declared.outputs(
                networks.one(params, networks.main, 0),
                batch.get("x_labeled", batch.get("x_unlabeled")),
            )

        return ShapeAssertions(outputs, declared.shapes, rules=declared.rules)

    def _network_of(self, params: Params, rows: np.ndarray, max_batches: int) -> Network:
        x, size = self.data.x, self.config.schedule.batch_size
        if len(rows) < FEW_LABELS:  # Training saw the statistics of noisy copies.
            copies = take(x, np.resize(rows, size))
            noise = np.random.RandomState(0).normal(
                0, self.config.network.super_noise_std, copies.shape
            )
            x, rows = copies + noise.astype(np.float32), np.arange(size)
        order = np.random.RandomState(1).permutation(rows)[: size * max_batches]
        # Spare rows join the other batches: a few alone would give wild statistics.
        batches = np.array_split(order, max(1, len(order) // size))
        # A cost term's own parameters serve in training alone.
        params = {name: value for name, value in params.items() if name != TERMS}
        return Network.measured(self.config.network, params, x, batches, self._inference)

    def _training_answers(self) -> np.ndarray:
        (network,), data = self._measured(None, rough=True)["ladder"], self.data
        inference = self._inference._replace(batch_size=_SELF_TRAINING_BATCH_SIZE)
        return network.predict(subset(data.x, data.split.train), inference)

    def _learnt_features(self) -> Rows:
        (network,), x = self._measured(None, rough=True)["ladder"], self.data.x
        return ComputedRows(
            (x.shape[0], network.num_features),
            lambda rows: network.layers(subset(x, rows), self._inference)[0],
        )


class _IdentifiedStream(SemiSupervisedStream):
    identity: str

    def fingerprint(self) -> str:
        """Return the digest that was set beforehand, which saves reading the data again."""
        return self.identity
