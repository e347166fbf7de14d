"""The last stage of a run, in which the encoder learns its own answers on drifted rows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import jax
import numpy as np

from ladder.base import (
    BadInput,
    BatchTree,
    ModelState,
    Params,
    SavedState,
    StateDict,
    logger,
)
from ladder.config import NetworkSettings, ProcedureSettings, ScheduleSettings
from ladder.data import ArrayDataset, DataStream, Merge, SequentialScheme, Stream, take
from ladder.learners._ladder_settings import without_decoder
from ladder.learners._stacks import LossResult
from ladder.learners._training_data import TrainingData
from ladder.methods import MAX_DRIFTING_INPUTS, Drift, GuessedLabels
from ladder.model import Ladder
from ladder.training import Extension, MainLoop

#: The batches of this stage have this source too, so its step is compiled apart from the first's.
MARK = "self_training"

_CONFIDENCE = 0.9
#: The running mean keeps this share of its old value. Without such memory, whole clusters wander to
#: another class.
_MEMORY = 0.7
_ROWS_FOR_DRIFT = 20_000


def check_self_training(
    schedule: ScheduleSettings,
    procedure: ProcedureSettings,
    input_shape: tuple[int, ...],
    num_outputs: int,
) -> None:
    """Raise `BadInput` if `self_training` cannot work here, and warn if it may never start."""
    if not schedule.self_training:
        return
    if num_outputs == 1:
        raise BadInput("`self_training` needs classes. Set it to 0.")
    if (inputs := math.prod(input_shape)) > MAX_DRIFTING_INPUTS:
        raise BadInput(
            f"`self_training` takes at most {MAX_DRIFTING_INPUTS:,} inputs, but an example has "
            f"{inputs:,}. Set it to 0."
        )
    if not (schedule.first_stage_epochs or procedure.init_from):
        raise BadInput(
            "`self_training=1` leaves no epoch in which to learn the labels. Lower it, or start "
            "from a trained network with `init_from`."
        )
    if schedule.first_stage_epochs == schedule.num_epochs:
        logger.warning("One epoch leaves none for `self_training`. Raise `num_epochs`.")
    elif procedure.patience and schedule.first_stage_epochs:
        logger.warning("`patience` may end the run before `self_training` has begun.")


class SelfTraining(Extension):
    """Before each of the stage's epochs, labels the training rows by a running mean of `answers`.

    `build` makes a `Ladder` as the first stage's was made.
    """

    def __init__(
        self,
        data: TrainingData,
        network: NetworkSettings,
        first_epoch: int,
        build: Callable[..., Ladder],
        answers: Callable[[], np.ndarray],
    ) -> None:
        self._data, self._first_epoch, self._answers = data, first_epoch, answers
        bare = replace(without_decoder(network), super_noise_std=0.0, f_local_noise_std=(0.0,))
        self._labels = GuessedLabels("self_training_cost", "own_labels", len(data.y))
        self._student = build(bare, supervised_cost=self._labels)
        self._beliefs: np.ndarray | None = None
        self._labelled_at = -1

    def initial_state(self) -> ModelState:
        """Return the entries that this stage adds to the model's state.

        The drift is state rather than a constant, since seeds with other rows may share the
        compiled step.
        """
        drift = Drift.still(math.prod(self._data.x.shape[1:]))
        return {"drift": drift._asdict(), **self._labels.initial_state()}

    def marked(self, stream: Stream) -> Stream:
        return _MarkedFrom(self._first_epoch, stream)

    def loss(
        self, params: Params, state: ModelState, batch: BatchTree, key: jax.Array
    ) -> LossResult:
        drift_key, key = jax.random.split(key)
        drifted = Drift(**state["drift"])(batch["x_unlabeled"], drift_key)
        read = {name: state[name] for name in ("step", "own_labels")}
        drifted_batch = {"x_unlabeled": drifted, "row_unlabeled": batch["row_unlabeled"]}
        cost, (changes, metrics) = self._student.loss(params, read, drifted_batch, key)
        share = (self._labels.of_batch(state, batch) >= 0).mean()
        return cost, (changes, metrics | {"self_labeled_share": share})

    def before_epoch(self, loop: MainLoop) -> None:
        epoch, data = loop.epochs_done, self._data
        if epoch < self._first_epoch or epoch == self._labelled_at:
            return
        answers, state = self._answers(), loop.algorithm.state
        if self._beliefs is None:
            logger.info("The encoder now learns its own answers, without noise or decoder.")
            rows = np.random.RandomState(0).permutation(data.split.train)[:_ROWS_FOR_DRIFT]
            state = state | {"drift": Drift.learnt_from(take(data.x, rows))._asdict()}
            self._beliefs = answers
        else:
            self._beliefs = _MEMORY * self._beliefs + (1 - _MEMORY) * answers
        self._labelled_at = epoch
        labels = np.full(len(data.y), -1, np.int32)
        sure = self._beliefs.max(axis=1) > _CONFIDENCE
        labels[data.split.train[sure]] = self._beliefs[sure].argmax(axis=1)
        labels[data.split.labeled] = data.y[data.split.labeled]
        loop.algorithm.state = state | {"own_labels": labels}

    def state_dict(self) -> StateDict:
        return {"beliefs": self._beliefs, "labelled_at": self._labelled_at}

    def load_state_dict(self, state: SavedState) -> None:
        self._beliefs, self._labelled_at = state["beliefs"], state["labelled_at"]


class _MarkedFrom(Stream):
    def __init__(self, epoch: int, stream: Stream) -> None:
        mark = DataStream(ArrayDataset({MARK: np.zeros(1, np.int32)}), SequentialScheme(1))
        self._epoch, self._plain, self._marked = epoch, stream, Merge(stream, mark)

    def num_batches(self, epoch: int) -> int:
        return self._plain.num_batches(epoch)

    def get_batch(self, epoch: int, index: int) -> dict[str, np.ndarray]:
        return self._of(epoch).get_batch(epoch, index)

    def fingerprint(self) -> str:
        return self._plain.fingerprint()

    def arrays(self) -> Mapping[str, np.ndarray] | None:
        return self._marked.arrays()

    def get_rows(self, epoch: int, index: int) -> Mapping[str, np.ndarray]:
        return self._of(epoch).get_rows(epoch, index)

    def _of(self, epoch: int) -> Stream:
        return self._plain if epoch < self._epoch else self._marked
