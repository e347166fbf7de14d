"""The interfaces of a learner, and of what it leaves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ladder.base import SavedState, StateDict
from ladder.config import NetworkSettings
from ladder.data import Rows
from ladder.datasets import Split
from ladder.tasks import Task
from ladder.training import Extension


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Features `x` and the task's targets `y` for every row, and the part that each row plays."""

    x: Rows
    y: np.ndarray
    split: Split
    task: Task
    #: A digest of `x` and `y`, by which a resumed fit knows them.
    fingerprint: str


class Inference(NamedTuple):
    """Where predictions are computed. They do not depend on it, beyond rounding."""

    device: str | None
    batch_size: int


class Predictor(ABC):
    """A fitted learner. It holds arrays alone, so that it can be stored and opened anywhere."""

    #: Its name in a model file.
    kind: ClassVar[str]

    @abstractmethod
    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        """The task's answers, of shape (rows, outputs)."""

    def features(self, x: Rows, inference: Inference) -> np.ndarray:
        """What it has learnt to see in each row, if anything: (rows, `num_features`)."""
        return np.empty((x.shape[0], 0), np.float32)

    @property
    def num_features(self) -> int:
        return 0

    @abstractmethod
    def to_arrays(self) -> StateDict:
        """What a model file keeps of it."""

    @classmethod
    @abstractmethod
    def from_arrays(
        cls, arrays: SavedState, network: NetworkSettings, input_shape: tuple[int, ...]
    ) -> Self:
        """Take back what `to_arrays` gave. The model file keeps the rest once, for all."""


class Learner(ABC):
    """Fits once for each set of labelled rows, reading no label outside that set."""

    def __init__(self, data: TrainingData, label_sets: Sequence[np.ndarray]) -> None:
        self.data = data
        self.label_sets = label_sets

    @abstractmethod
    def fit(self, extensions: Sequence[Extension] = ()) -> None:
        """Learn. Any steps run in a main loop with `extensions`, through which it resumes."""

    @abstractmethod
    def predictors(self) -> dict[str, list[Predictor]]:
        """By the name of each variant that it fits, a predictor for each set of labels."""
