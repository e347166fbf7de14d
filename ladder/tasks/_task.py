"""The interface of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ladder.base import Cell, SavedState, StateDict
from ladder.io import Notices, RawChunk

if TYPE_CHECKING:
    from ladder.model import CostTerm


class Task(ABC):
    """What is predicted. *Targets* are labels as numbers, and *answers* a model's output."""

    #: Its name in a model file.
    kind: ClassVar[str]
    #: The name of the score that is reported, and how it is worded.
    headline: ClassVar[str]
    wording: ClassVar[str]

    @property
    @abstractmethod
    def num_outputs(self) -> int:
        """The width of the answers."""

    @property
    def minimised(self) -> str:
        """The name of the score that picks the best weights."""
        return self.headline

    @abstractmethod
    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        """A target for each of a chunk's rows, which may stand for no label."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """For each row, the number of a group that splits and folds share out; -1 for no label."""

    def has_label(self, targets: np.ndarray) -> np.ndarray:
        return self.strata(targets) >= 0

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        """The targets as learners take them."""
        return targets

    @abstractmethod
    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """From the top layer of a network."""

    @abstractmethod
    def summary(self, targets: np.ndarray) -> str:
        """A sentence on the training labels."""

    @abstractmethod
    def supervised_cost(self) -> "CostTerm":
        """What a network minimises on the labelled rows."""

    @abstractmethod
    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """How far the answers for some labelled rows are off, by name. `headline` is among them."""

    @abstractmethod
    def uncertainties(self, answers: np.ndarray) -> np.ndarray:
        """For each answer, how much a label would tell."""

    @abstractmethod
    def misfits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each label, how much its answer speaks against it."""

    @abstractmethod
    def name_of(self, target: np.ndarray) -> Cell:
        """A label as its owner knows it; None if it has a name that training lacked."""

    @abstractmethod
    def details(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that say how far to trust each prediction."""

    @abstractmethod
    def output_columns(self) -> list[str]:
        """The header of the predictions."""

    @abstractmethod
    def output_rows(self, answers: np.ndarray) -> Iterator[list[Cell]]:
        """The cells under that header, for each answer."""

    @abstractmethod
    def to_stored(self) -> StateDict:
        """Plain values for a model file."""

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: SavedState) -> Self:
        """Take back what `to_stored` gave."""


class Categorical(Task):
    """Its answers are probabilities of its `names`, and a prediction is right or wrong."""

    names: tuple[str | int, ...]

    @property
    def num_outputs(self) -> int:
        return len(self.names)

    @abstractmethod
    def decisions(self, answers: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def confidences(self, answers: np.ndarray) -> np.ndarray:
        """The probability that each row's decision is right."""

    @abstractmethod
    def are_wrong(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray: ...

    def details(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        return {"confidence": rounded(self.confidences(answers))}


def rounded(values: np.ndarray, digits: int = 7) -> np.ndarray:
    """To so many significant digits, for an output that people read."""
    with np.errstate(all="ignore"):
        places = (digits - 1 - np.floor(np.log10(abs(values)))).clip(0, 22)
    return np.round(values * 10**places) / 10**places


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(scores / 2)) / 2


def softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
