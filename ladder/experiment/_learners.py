"""What a run trains: one ladder, or several with supervised twins and held-out labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ladder.data._datasets import take
from ladder.experiment._config import Config
from ladder.experiment._cross_validation import assign_folds, judge
from ladder.experiment._data import TrainingData
from ladder.experiment._network import encoder_for
from ladder.experiment._predictor import Member, Predictor
from ladder.experiment._streams import FEW_LABELS
from ladder.model._architecture import Architecture
from ladder.model._costs import input_spread, ladder_costs, noise_from
from ladder.model._layers import Dense
from ladder.model._parameters import initial_parameters

_STATISTICS_BATCHES = 1000


class Learner(ABC):
    #: For each network, the labelled rows that it trains on.
    labeled_rows: Sequence[np.ndarray]

    def __init__(self, config: Config, network: Architecture, data: TrainingData) -> None:
        self.config = config
        self.network = network
        self.data = data
        encoder = encoder_for(config, network.levels[0].shape)
        self.predictor = Predictor(encoder, config.valid_batch_size, config.device)

    @abstractmethod
    def initial_parameters(self) -> Any: ...

    @abstractmethod
    def loss(self, params: Any, state: Any, batch: Any, key: jax.Array) -> Any: ...

    @abstractmethod
    def one_ladder(self, params: Any) -> dict[str, Any]:
        """The parameters of a single network."""

    @abstractmethod
    def finish(
        self, params: Any, max_batches: int = _STATISTICS_BATCHES
    ) -> tuple[list[Member], dict[str, Any]]:
        """The networks, ready to predict, and whatever is known of their error."""

    def _member(self, params: Any, rows: np.ndarray, max_batches: int) -> Member:
        x, size = self.data.x, self.config.batch_size
        if len(rows) < FEW_LABELS:  # Training saw the statistics of noisy copies.
            copies = take(x, np.resize(rows, size))
            noise = np.random.RandomState(0).normal(0, self.config.super_noise_std, copies.shape)
            x, rows = copies + noise.astype(np.float32), np.arange(size)
        return Member(params, self.predictor.statistics(params, x, rows, size, max_batches))

    def _cost(self, network: Architecture, params: Any, batch: Any, key: jax.Array) -> Any:
        costs = ladder_costs(network, params, batch, noise_from(key))
        total, sparsity = costs.total, self.config.input_sparsity
        if sparsity:
            total += sparsity * input_spread(params)
        denoising = {f"denoising_cost_{index}": cost for index, cost in costs.denoising.items()}
        return total, {"class_cost": costs.classification, **denoising}


class SingleLadder(Learner):
    def __init__(self, config: Config, network: Architecture, data: TrainingData) -> None:
        super().__init__(config, network, data)
        self.labeled_rows = [data.split.labeled]

    def initial_parameters(self) -> Any:
        return initial_parameters(self.network, self.config.seed)

    def loss(self, params: Any, state: Any, batch: Any, key: jax.Array) -> Any:
        cost, metrics = self._cost(self.network, params, batch, key)
        return cost, (state, metrics)

    def one_ladder(self, params: Any) -> dict[str, Any]:
        return params

    def finish(
        self, params: Any, max_batches: int = _STATISTICS_BATCHES
    ) -> tuple[list[Member], dict[str, Any]]:
        return [self._member(params, self.labeled_rows[0], max_batches)], {}


class CrossValidated(Learner):
    """All the networks take each step together, their parameters stacked along a first axis."""

    def __init__(self, config: Config, network: Architecture, data: TrainingData) -> None:
        super().__init__(config, network, data)
        labeled = data.split.labeled
        self._folds = assign_folds(data.y[labeled], config.folds, config.seed)
        self.labeled_rows = [labeled[self._folds != fold] for fold in range(config.folds)]
        unweighted = tuple(replace(level, cost=0.0) for level in network.levels)
        self._kinds = {"supervised": replace(network, levels=unweighted)}
        if network.costed:
            self._kinds = {"ladder": network, **self._kinds}

    def initial_parameters(self) -> Any:
        seeds = iter(np.random.RandomState(self.config.seed).randint(2**31, size=40))
        return {
            kind: jax.tree.map(
                lambda *arrays: np.stack(arrays),
                *(initial_parameters(network, next(seeds)) for _ in self.labeled_rows),
            )
            for kind, network in self._kinds.items()
        }

    def loss(self, params: Any, state: Any, batch: Any, key: jax.Array) -> Any:
        folds = self.config.folds

        def costs(own_params: Any, x: jax.Array, y: jax.Array, keys: jax.Array) -> Any:
            own_batch = batch | {"x_labeled": x, "y": y}
            return {
                kind: self._cost(network, own_params[kind], own_batch, keys[number])
                for number, (kind, network) in enumerate(self._kinds.items())
            }

        x, y = (
            batch[name].reshape(folds, -1, *batch[name].shape[1:]) for name in ("x_labeled", "y")
        )
        stacks = params, x, y, jax.random.split(key, (folds, len(self._kinds)))
        if all(isinstance(level.layer, Dense) for level in self.network.levels[1:]):
            each = jax.vmap(costs)(*stacks)
        else:  # Batched over kernels, convolutions become grouped ones, which are slow.
            each = jax.lax.map(lambda own: costs(*own), stacks)
        means = jax.tree.map(lambda values: values.mean(), each)
        metrics = means[next(iter(self._kinds))][1] | {"supervised_cost": means["supervised"][0]}
        return sum(cost for cost, _ in means.values()), (state, metrics)

    def one_ladder(self, params: Any) -> dict[str, Any]:
        return {name: stack[0] for name, stack in params[next(iter(self._kinds))].items()}

    def finish(
        self, params: Any, max_batches: int = _STATISTICS_BATCHES
    ) -> tuple[list[Member], dict[str, Any]]:
        params, labeled = jax.device_get(params), self.data.split.labeled
        held = self._folds >= 0
        members: dict[str, list[Member]] = {kind: [] for kind in self._kinds}
        answers = {kind: np.zeros((len(labeled), self.network.num_classes)) for kind in self._kinds}
        for kind in self._kinds:
            for fold, rows in enumerate(self.labeled_rows):
                own = {name: stack[fold] for name, stack in params[kind].items()}
                members[kind].append(member := self._member(own, rows, max_batches))
                if (unseen := self._folds == fold).any():
                    answers[kind][unseen] = self.predictor.probabilities(
                        self.predictor.place([member]), self.data.x, labeled[unseen]
                    )
        weights, findings = judge(
            {kind: p[held] for kind, p in answers.items()},
            self.data.y[labeled[held]],
            self._folds[held],
        )
        weighted = [m._replace(weight=weights[kind]) for kind in members for m in members[kind]]
        return weighted, findings


def learner_for(config: Config, network: Architecture, data: TrainingData) -> Learner:
    return (CrossValidated if config.folds else SingleLadder)(config, network, data)
