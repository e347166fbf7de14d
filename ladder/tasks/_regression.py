"""Regression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ladder.base import BadInput, Cell, SavedState, StateDict, logger
from ladder.io import MISSING, Notices, NumberReader, RawChunk, cell_text, distinct, read_number
from ladder.tasks._labels import is_unlabeled
from ladder.tasks._task import Task, rounded

if TYPE_CHECKING:
    from ladder.model import CostTerm

_MARKERS = (-1, -9, -99, -999, -9999)
_NO_MARKER = "`unlabeled_value=''`"


@dataclass(frozen=True)
class Regression(Task):
    """A number. Targets and answers are in standard deviations from the labels' mean.

    A blend's answer has two more columns, the ends of an interval, which are NaN if unknown.
    """

    kind = "regression"
    headline, wording = "rmse", "{:.4g} in root mean square"

    centre: float
    spread: float
    #: The label that means "no label" besides a blank. Here -1 is a number like any other.
    unlabeled_value: str | None = None

    @classmethod
    def of(cls, chunks: Sequence[RawChunk], *, from_file: bool) -> Self:
        marker = chunks[0].options.unlabeled_value
        numbers = np.concatenate([_numbers_in(chunk, marker) for chunk in chunks])
        if len(numbers := numbers[~np.isnan(numbers)]) < 2:
            raise BadInput("The data have fewer than two labelled rows. Give more rows a number.")
        values, counts = np.unique(numbers, return_counts=True)
        # Like -1 among positive numbers, or -999 among small ones.
        stands_out = len(values) > 2 and values[1] > values[0] / 10
        is_common = counts[0] > len(numbers) / 4
        if marker is None and values[0] in _MARKERS and (stands_out or (is_common and from_file)):
            doubt = f"{counts[0]} labels are {values[0]:g}, which may be a number or mean no label."
            fix = f"For no label give `unlabeled_value={values[0]:g}`; for a number, {_NO_MARKER}."
            if is_common and from_file:
                raise BadInput(f"{doubt} {fix}")
            fix = fix if from_file else "For no label, use NaN."
            logger.warning(f"{doubt} It is taken as a number. {fix}")
        return cls(float(numbers.mean()), float(numbers.std()) or 1.0, marker)

    @property
    def num_outputs(self) -> int:
        return 1

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        marker = chunk.options.unlabeled_value or self.unlabeled_value
        return ((_numbers_in(chunk, marker) - self.centre) / self.spread).astype(np.float32)

    def numbers(self, answers: np.ndarray) -> np.ndarray:
        """The answers in the labels' own units."""
        return self.centre + self.spread * answers

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return -np.isnan(targets).astype(np.int32)

    def identity(self) -> tuple[object, ...]:
        return (f"{self.centre:.9g}", f"{self.spread:.9g}")

    def summary(self, targets: np.ndarray) -> str:
        return f"The labels are numbers of mean {self.centre:.4g} and deviation {self.spread:.4g}."

    def supervised_cost(self) -> "CostTerm":
        from ladder.model import SquaredError

        return SquaredError()

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {"rmse": self.spread * math.sqrt(np.square(answers[:, 0] - targets).mean())}

    def output_columns(self) -> list[str]:
        return ["prediction", "lower", "upper"]

    def output_rows(self, answers: np.ndarray) -> Iterator[list[str | float]]:
        return (
            ["" if math.isnan(n) else n for n in row] for row in rounded(self.numbers(answers), 12)
        )

    def to_stored(self) -> StateDict:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        return cls(**stored)


def _numbers_in(chunk: RawChunk, marker: str | None) -> np.ndarray:
    if chunk.labels is None:
        return np.full(len(chunk), np.nan)
    values, places = distinct(chunk.labels)
    numbers, mark = np.full(len(values), np.nan), _decimal_mark(chunk, values)
    for at, text in enumerate(map(cell_text, values)):
        if text.lower() not in MISSING and not (marker and is_unlabeled(text, marker)):
            # A cell that is stored as a number has no decimal mark to settle.
            number = read_number(text, mark if isinstance(values[at], str) else ".")
            if number is None or math.isinf(number):
                where = chunk.where_label(int(np.argmax(places == at)))
                raise BadInput(
                    f"{where}: the label {text!r} is not a finite number. Correct or empty it."
                )
            numbers[at] = number
    return numbers[places]


def _decimal_mark(chunk: RawChunk, labels: list[Cell]) -> str:
    """The table's, or else the one that the labels themselves show."""
    reader = NumberReader(chunk.options.decimal, point_is_usual=True)
    reader.read(np.array(labels, object)[:, None], lambda *_: f"{chunk.origin}, in the labels")
    return reader.mark or "."
