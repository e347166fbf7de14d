"""Regression."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ladder.base import BadInput, SavedState, StateDict
from ladder.io import MISSING, Notices, RawChunk, cell_text, distinct, read_number
from ladder.tasks._task import Task

if TYPE_CHECKING:
    from ladder.model import CostTerm


@dataclass(frozen=True)
class Regression(Task):
    """A number. Targets and answers are in standard deviations from the labels' mean."""

    kind = "regression"
    headline, wording = "rmse", "{:.4g} in root mean square"

    centre: float
    spread: float

    @classmethod
    def of(cls, chunk: RawChunk) -> Self:
        if np.isnan(numbers := _numbers_in(chunk)).all():
            raise BadInput("The data have no labelled row. Give some rows a number.")
        return cls(float(np.nanmean(numbers)), float(np.nanstd(numbers)) or 1.0)

    @property
    def num_outputs(self) -> int:
        return 1

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        return ((_numbers_in(chunk) - self.centre) / self.spread).astype(np.float32)

    def numbers(self, answers: np.ndarray) -> np.ndarray:
        """The answers in the labels' own units."""
        return self.centre + self.spread * answers[:, 0]

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return -np.isnan(targets).astype(np.int32)

    def identity(self) -> tuple[object, ...]:
        return (f"{self.centre:.9g}", f"{self.spread:.9g}")

    def summary(self, targets: np.ndarray) -> str:
        return f"The labels have the mean {self.centre:.4g} and the deviation {self.spread:.4g}."

    def supervised_cost(self) -> "CostTerm":
        from ladder.model import SquaredError

        return SquaredError()

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {"rmse": self.spread * math.sqrt(np.square(answers[:, 0] - targets).mean())}

    def output_columns(self) -> list[str]:
        return ["prediction"]

    def output_rows(self, answers: np.ndarray) -> Iterator[list[str | float]]:
        return ([number] for number in self.numbers(answers).tolist())

    def to_stored(self) -> StateDict:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        return cls(**stored)


def _numbers_in(chunk: RawChunk) -> np.ndarray:
    if chunk.labels is None:
        return np.full(len(chunk), np.nan)
    values, places = distinct(chunk.labels)
    numbers = np.full(len(values), np.nan)
    for at, text in enumerate(map(cell_text, values)):
        if text.lower() not in MISSING:
            number = read_number(text, chunk.options.decimal or ".")
            if number is None or math.isinf(number):
                where = chunk.where(int(np.argmax(places == at)))
                raise BadInput(
                    f"{where}: the label {text!r} is not a finite number. Correct or empty it."
                )
            numbers[at] = number
    return numbers[places]
