"""The base of the learners that fit in one go, and the sample of rows that they share."""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ladder.base import SavedState, StateDict
from ladder.config import NetworkSettings
from ladder.data import Rows, block_rows, take
from ladder.learners._learner import Inference, Learner, Predictor, TrainingData
from ladder.learners._neighbours import local_whitening, principal_axes
from ladder.training import Extension

#: Wider rows are dense arrays too large to fit on, and are left to the ladder.
MAX_FEATURES = 20_000
_SAMPLE_ROWS, _SAMPLE_VALUES = {"columns": 5_000, "vectors": 20_000}, 20_000_000
_COMPONENTS = 256
_ROWS_PREDICTED_AT_ONCE = 1024
#: The limit on threads holds for the whole process, so the runs of a grid take turns.
_TURN = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Small products gain nothing by threads, and with one the bits do not depend on the cores."""
    import scipy.linalg  # noqa: F401 (It has a pool of threads too, which the limit must find.)
    from threadpoolctl import threadpool_limits

    with _TURN, threadpool_limits(1):
        yield


class Sample:
    """Training rows in random order, labelled or not, which show how the data lie.

    Attributes:
        diligence: 1 for the usual effort. Learners scale their sizes by it.
        part: Whether the features in `span` are `columns` or `vectors`.
    """

    def __init__(
        self,
        data: TrainingData,
        span: tuple[int, int] | None,
        seed: int,
        diligence: float = 1.0,
        part: str = "columns",
    ) -> None:
        self.data, self.span, self.seed, self.diligence = data, span, seed, diligence
        self.part = part
        most = min(_SAMPLE_ROWS[part] * diligence, _SAMPLE_VALUES / math.prod(data.x.shape[1:]))
        rows = np.random.RandomState(seed).permutation(data.split.train)[: int(most)]
        self.x = self.rows(rows)
        self.mean, self.variances = self.x.mean(axis=0), self.x.var(axis=0)

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        return flat(self.data.x, numbers)[:, slice(*self.span or [None])]

    @cached_property
    def distinct(self) -> np.ndarray:
        """Copies of a row would be all of each other's neighbours."""
        return self.x[list({row.tobytes(): place for place, row in enumerate(self.x)}.values())]

    @cached_property
    def axes(self) -> np.ndarray:
        """The leading principal axes, as columns."""
        return principal_axes(self.x - self.mean, _COMPONENTS)

    @cached_property
    def points(self) -> np.ndarray:
        """The distinct rows along those axes."""
        return (self.distinct - self.mean) @ self.axes

    @cached_property
    def whitening(self) -> np.ndarray:
        """Of the points, so that neighbours differ equally in every direction."""
        return local_whitening(self.points)


class DirectLearner(Learner):
    """Needs no main loop, and runs on the host."""

    name: ClassVar[str]
    #: The kinds of task that it serves.
    tasks: ClassVar[tuple[str, ...]] = ("classification", "regression")
    #: What it is good at: a table's `columns`, or the `vectors` of texts and photos.
    parts: ClassVar[tuple[str, ...]] = ("columns",)
    uses_unlabeled_rows: ClassVar[bool] = False
    #: More labels would cost it too much time or memory, so it draws this many.
    most_labels: ClassVar[int]

    def __init__(self, sample: Sample, label_sets: Sequence[np.ndarray]) -> None:
        super().__init__(sample.data, label_sets)
        self.sample = sample

    def fit(self, extensions: Sequence[Extension] = ()) -> None:
        self._predictors = []
        for labeled in self.label_sets:
            rows = self._drawn(labeled)
            y, width = self.data.y[rows], self.data.task.num_outputs
            targets = np.eye(width)[y] if width > 1 else y[:, None].astype(float)
            self._predictors.append(self.fit_once(self.sample.rows(rows), targets))

    def predictors(self) -> dict[str, list[Predictor]]:
        return {self.name: self._predictors}

    @abstractmethod
    def fit_once(self, x: np.ndarray, targets: np.ndarray) -> Predictor:
        """`targets` are one-hot rows for classes, and a single column for a number."""

    def _drawn(self, labeled: np.ndarray) -> np.ndarray:
        """In random order, but with one of each class first, so that any start has them all."""
        rows = np.random.RandomState(self.sample.seed).permutation(labeled)
        firsts = np.unique(self.data.task.strata(self.data.y[rows]), return_index=True)[1]
        return np.concatenate([rows[firsts], np.delete(rows, firsts)])[: self.most_labels]


class ArrayPredictor(Predictor):
    """A dataclass of arrays, which predicts with NumPy."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        # Products round by the order in memory, which must therefore be that of a stored copy.
        for name, value in self.to_arrays().items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, np.asarray(value, order="C"))

    @abstractmethod
    def answers(self, x: np.ndarray) -> np.ndarray:
        """For some flat rows, as float64."""

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        parts = block_rows(x.shape, _ROWS_PREDICTED_AT_ONCE * math.prod(x.shape[1:]))
        return np.concatenate([self.answers(flat(x, rows)) for rows in parts])

    def to_arrays(self) -> StateDict:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(
        cls, arrays: SavedState, network: NetworkSettings, input_shape: tuple[int, ...]
    ) -> Self:
        return cls(**{each.name: arrays[each.name] for each in fields(cls)})


def flat(x: Rows, rows: np.ndarray) -> np.ndarray:
    return take(x, rows).reshape(len(rows), -1).astype(float)


def softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
