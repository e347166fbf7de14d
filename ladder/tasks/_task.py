"""The interface of a task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from ladder.base import Cell, Leaf, SavedState, StateDict
from ladder.config import BlendSettings, ReadOptions
from ladder.data import Rows
from ladder.graph import Value
from ladder.table import Column, Notices, pl
from ladder.tasks._blending import Mixture
from ladder.tasks._metrics import Metric

if TYPE_CHECKING:
    from ladder.model import CostTerm

Predict = Callable[[Rows], np.ndarray]
#: A function that fits one estimator, given targets, their task, and an index that tells a
#: learner's estimators apart, such as that of a tag.
FitEstimator = Callable[[np.ndarray, "Task", int], Predict]


class LabelEvidence(NamedTuple):
    """What a task may look at, besides the labels, to settle how they are read.

    Attributes:
        sample: Given which rows may serve, it returns some of them and rough features for those.
        has_pool: Whether unlabelled rows come in a file of their own, and so need no marker.
        earlier: The task of the last round.
    """

    options: ReadOptions
    sample: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    has_pool: bool = False
    earlier: Task | None = None


class LadderHints(NamedTuple):
    """How a ladder that learns from the labels themselves is best set up for a task.

    Attributes:
        pseudo_labels: The weight of that cost, where the data suit it.
        input_noise: The share of the features' spread to add as noise, if not the usual one.
        noisy_output: Whether the top layer gets noise as the others do.
        denoising: A factor on the usual denoising costs.
    """

    pseudo_labels: float = 0.0
    input_noise: float | None = None
    noisy_output: bool = True
    denoising: float = 1.0


class Assessment(NamedTuple):
    """The 95% interval of a score, and the score of the best constant answer."""

    interval: tuple[float, float]
    baseline: float


@dataclass(frozen=True)
class Task(ABC):
    """What is predicted. Its fields are plain data, and are stored with a model.

    *Labels* are cells as they were typed, and *targets* the same as arrays. *Outputs* are what the
    blend of learners gives, and *answers* what a model gives.
    """

    #: Its name in a model file, and for the setting `task`.
    kind: ClassVar[str]
    metric: ClassVar[Metric]
    #: None, if a ladder cannot learn it from the labels alone.
    ladder_hints: ClassVar[LadderHints | None]
    #: Whether each answer is right or wrong, and has a confidence.
    has_confidence: ClassVar[bool] = False
    #: How many `names` it may have.
    most_names: ClassVar[int] = 0
    #: What a reason says of a cell that raises its row's `contrast`, and of one that lowers it.
    directions: ClassVar[tuple[str, str]] = ("for", "against")

    if TYPE_CHECKING:

        @property
        def names(self) -> tuple[str | int, ...]:
            """The classes or tags, in the order of the answers' columns."""

    # Reading labels.

    @classmethod
    @abstractmethod
    def recognise(cls, labels: Column, evidence: LabelEvidence) -> str | None:
        """Return why these labels call for this task, or None if they do not."""

    @classmethod
    @abstractmethod
    def of(cls, labels: Column, evidence: LabelEvidence) -> Self:
        """Return the task with the classes, tags or scale that these labels have."""

    @classmethod
    @abstractmethod
    def of_names(cls, names: Sequence[str], separator: str) -> Self:
        """Return the task for a person who is about to label with these classes or tags."""

    @abstractmethod
    def targets(self, labels: Column, marker: str | None, notices: Notices) -> np.ndarray:
        """Return a target for each label. `marker` is the setting `unlabeled_value`."""

    @abstractmethod
    def no_targets(self, count: int) -> np.ndarray:
        """Return the targets of so many rows without a label."""

    @abstractmethod
    def names_in(self, label: str) -> list[str]:
        """Return the classes or tags that a label names."""

    @abstractmethod
    def typed_label(self, typed: str, decimal: str | None) -> str:
        """Return a label that a person has just typed as it is stored, or raise `BadInput`."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Return each row's stratum for cross-validation, or -1 for a row with no label."""

    def has_label(self, targets: np.ndarray) -> np.ndarray:
        """Return which rows have a label."""
        return self.strata(targets) >= 0

    def is_known(self, targets: np.ndarray) -> np.ndarray:
        """Return which rows have a label that the task can predict, as a new class is not."""
        return self.has_label(targets)

    @abstractmethod
    def summary(self, targets: np.ndarray) -> str:
        """Return a sentence on the training labels."""

    def settings(self) -> StateDict:
        """Return the settings that make `train` read labels as this task does."""
        return {"task": self.kind}

    @abstractmethod
    def describe(self) -> str:
        """Return what is predicted, in a few words."""

    # Learning.

    @property
    def classes(self) -> tuple[str | int, ...]:
        """The `names`, if each row has exactly one of them."""
        return ()

    @property
    @abstractmethod
    def num_outputs(self) -> int:
        """The width of a learner's outputs."""

    @property
    def estimator_outputs(self) -> int:
        """The width of the outputs of one of the estimators that make up a learner."""
        return self.num_outputs

    def fitted(self, targets: np.ndarray) -> Self:
        """Return the task with its scale set by these targets, if it has a scale."""
        return self

    def on_best_scale(self, targets: np.ndarray, held_out: Callable[..., np.ndarray]) -> Self:
        """Return the task on the scale that suits these targets best.

        Args:
            held_out: Given scaled targets, it returns a learner's held-out outputs, or NaN.
        """
        return self

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets as learners take them."""
        return targets

    @abstractmethod
    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets of labelled rows as columns of numbers, for a quick linear model."""

    @abstractmethod
    def linear_loss(self, scores: np.ndarray, matrix: np.ndarray) -> float:
        """Return the log loss of such a model's centred scores, summed over the rows."""

    @abstractmethod
    def is_leaked_by(self, x: np.ndarray, targets: np.ndarray) -> bool:
        """Return whether the features of one column alone give the labels away."""

    def fit_learner(self, fit: FitEstimator, y: np.ndarray, shown: np.ndarray) -> Predict:
        """Fit a learner to the scaled targets `y`, of which it may see the rows `shown`."""
        return fit(y, self, 0)

    @abstractmethod
    def supervised_cost(self) -> CostTerm:
        """Return what a ladder minimises on the labelled rows."""

    # Blending and distilling.

    @abstractmethod
    def mixture(
        self, outputs: np.ndarray, y: np.ndarray, counts: np.ndarray, *, are_parts: bool
    ) -> Mixture:
        """Return the best mixture of learners, given their outputs (learners, rows, width).

        Args:
            counts: How much each row counts.
            are_parts: Whether the learners read different columns, whose effects add up.
        """

    def can_be_judged(self, y: np.ndarray, shown: np.ndarray) -> np.ndarray:
        """Return which rows a learner that saw the targets `shown` could get right."""
        return np.ones(len(y), bool)

    def from_outputs(self, outputs: np.ndarray) -> np.ndarray:
        """Return the answers that a blend's outputs stand for."""
        return outputs

    @abstractmethod
    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, settings: BlendSettings) -> Self:
        """Return the task with the decisions that held-out outputs and the settings call for."""

    @abstractmethod
    def logits(self, outputs: np.ndarray) -> np.ndarray:
        """Return what a network's top layer must give to match a blend's outputs."""

    @abstractmethod
    def distillation_cost(self, logits: Leaf, outputs: Leaf) -> Leaf:
        """Return each row's cost for a network whose top layer is to match a blend's outputs."""

    @abstractmethod
    def student_gap(self, outputs: np.ndarray, logits: np.ndarray) -> float:
        """Return how much worse a network scores than a blend, taking the blend to be right."""

    # Answering and scoring.

    @abstractmethod
    def answers(self, logits: np.ndarray) -> np.ndarray:
        """Return the answers that a network's top layer stands for."""

    @abstractmethod
    def write_onnx(self, logits: Value, width: int) -> None:
        """Add the outputs of an exported model to the graph of its top layer."""

    @abstractmethod
    def onnx_gap(self, answers: np.ndarray, exported: Sequence[np.ndarray]) -> float:
        """Return how far an exported model's outputs are from these answers."""

    @abstractmethod
    def losses(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return what each labelled row adds to the error."""

    @abstractmethod
    def score(
        self, answers: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """Return the `metric` for some labelled rows."""

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """Return the figures that a run logs, by name. The `metric` is among them."""
        return {self.metric.name: self.score(answers, targets)}

    @property
    def minimised(self) -> str:
        """The name of the one among the `scores` that picks the best weights."""
        return self.metric.name

    @abstractmethod
    def assess(
        self, answers: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray
    ) -> Assessment:
        """Return the 95% interval of the `score` on held-out rows, and a constant answer's score.

        The rows of one group count as one.
        """

    def figures(
        self,
        answers: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> StateDict:
        """Return figures for each of the `names`, in types that JSON can hold."""
        return {}

    @abstractmethod
    def uncertainties(self, answers: np.ndarray) -> np.ndarray:
        """Return how uncertain each answer is. A label helps most where this is high."""

    @abstractmethod
    def misfits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return how badly each label fits its answer. A higher value is more doubtful."""

    @abstractmethod
    def are_wrong(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return which answers contradict their labels."""

    def confidences(self, answers: np.ndarray) -> np.ndarray:
        """Return the probability that each answer is right, if the task `has_confidence`."""
        raise NotImplementedError

    @abstractmethod
    def contrast(self, answers: np.ndarray) -> np.ndarray:
        """Return for each row the weights of the top layer's outputs that its reasons explain."""

    @abstractmethod
    def distances(self, answers: np.ndarray, others: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return how far two answers for each row are apart, where the labels' spread is 1."""

    # Writing answers.

    def spelt_like(self, labels: Column) -> Self:
        """Return the task that writes its predictions as this column spells its labels."""
        return self

    @abstractmethod
    def name_of(self, target: np.ndarray) -> Cell:
        """Return a label as its owner spells it, or None if it has a name that training lacked."""

    @abstractmethod
    def predictions(self, answers: np.ndarray) -> pl.Series:
        """Return the column `prediction`, which is blank where an answer is NaN."""

    @abstractmethod
    def details(self, answers: np.ndarray) -> list[pl.Series]:
        """Return the columns that say how far to trust each prediction."""

    @abstractmethod
    def output_columns(self, answers: np.ndarray) -> list[pl.Series]:
        """Return all that `predict` writes of the answers."""

    def to_stored(self) -> StateDict:
        """Return plain values for a model file."""
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        """Rebuild the task from the result of `to_stored`."""
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()})


def rounded_column(name: str, values: np.ndarray, digits: int = 7) -> pl.Series:
    """Return numbers to so many significant digits, for an output that people read."""
    with np.errstate(all="ignore"):
        factors = 10 ** (digits - 1 - np.floor(np.log10(abs(values)))).clip(0, 22)
    return pl.Series(name, np.round(values * factors) / factors, nan_to_null=True)
