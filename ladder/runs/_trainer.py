"""Fits a plan's learners, and blends what they leave into a model."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import jax
import numpy as np

from ladder.artifacts import Model, inference_for
from ladder.base import Params, SavedState, StateDict
from ladder.ensemble import Candidate, Folds, blend_of
from ladder.learners import Novelty
from ladder.runs._data import prepare_rows
from ladder.runs._direct_fits import fit_direct_learners
from ladder.runs._network_training import NetworkTraining
from ladder.runs._plan import Plan
from ladder.training import Extension, named_leaves


class Trainer:
    """`store` is a folder for the learners that are fitted beside the network."""

    def __init__(self, plan: Plan, store: Path | None = None) -> None:
        self.plan, self._store, config = plan, store, plan.config
        self.data, self._preprocessing = prepare_rows(config.preprocessing, plan.source, plan.split)
        self._inference = inference_for(config.launch, config.cadence)
        self.folds = Folds(self.data, config.procedure.folds, config.schedule.seed)
        self._direct: list[Candidate] = []
        self.network: NetworkTraining | None = None
        if config.blend.has_ladder:
            self.network = NetworkTraining(plan, self.data, self.folds, self._inference)

    def fit(self, extensions: Sequence[Extension] = (), *, verbose: bool = True) -> None:
        fits = self._direct_fits()
        if self.network is None:
            self._direct = list(fits)
            return
        # They take the core that is idle while the network compiles.
        given_up = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            direct = pool.submit(list, takewhile(lambda _: not given_up.is_set(), fits))
            try:
                self.network.fit(extensions, verbose=verbose)
                self._direct = direct.result()
            finally:
                given_up.set()

    @property
    def finished(self) -> bool:
        return self.network is None or self.network.finished

    def progress(self, status: str, exit_status: int) -> StateDict:
        known = {"status": status, "exit_status": exit_status}
        if self.network is None:
            arrays = [candidate.predictors[0].to_arrays() for candidate in self._direct]
            return known | {
                "stop_reason": "every learner is fitted",
                "iterations": 0,
                "epochs": 0,
                "parameters_sha256": parameters_sha256(arrays),
                "device": "cpu:0",
            }
        loop = self.network.loop
        return known | {
            "stop_reason": loop.stop_reason,
            "iterations": loop.iterations_done,
            "epochs": loop.epochs_done,
            "parameters_sha256": parameters_sha256(loop.algorithm.params),
            "device": loop.algorithm.device,
        }

    def model(self, training: SavedState, weights: Params | None = None) -> Model:
        """By default, with the weights that the network has now."""
        config, source = self.plan.config, self.plan.source
        self._direct = self._direct or list(self._direct_fits())
        candidates = [*(self.network.candidates(weights) if self.network else ()), *self._direct]
        blend, findings, held_out = blend_of(
            candidates, self.data, self.folds, config.blend, self._inference
        )
        if findings:
            findings["labels"] = len(self.data.split.labeled)
            findings["has_added_labels"] = bool(config.files.labels)
        training = {
            **training,
            "findings": findings,
            "held_out": held_out._asdict(),
            "own_data": source.own,
            "inputs": source.inputs,
        }
        novelty = Novelty.of(self.data) if source.own else None
        return Model(config, source.examples.codec, self._preprocessing, blend, training, novelty)

    def _direct_fits(self) -> Iterator[Candidate]:
        config, codec = self.plan.config, self.plan.source.examples.codec
        return fit_direct_learners(
            config, codec, self.data, self.folds, self._inference, self._store
        )


def parameters_sha256(params: Params) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(named_leaves(jax.device_get(params)).items()):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()
