"""Regression."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from ladder.base import BadInput, Cell, SavedState, StateDict, logger
from ladder.io import Notices, NumberReader, RawChunk, cell_text, distinct, read_number
from ladder.tasks._labels import is_unlabeled, says_no_label
from ladder.tasks._task import Task, rounded

if TYPE_CHECKING:
    from ladder.model import CostTerm

_MARKERS = (-1, -9, -99, -999, -9999)
_NO_MARKER = "`unlabeled_value=''`"


@dataclass(frozen=True)
class Regression(Task):
    """A number. Targets are in the labels' units, and an answer is one with its interval's ends.

    Learners take `((label + shift) ** power - centre) / spread`, where a power of 0 stands for the
    logarithm. A network gives such a value, and the log of half its interval if that is known.

    Attributes:
        unlabeled_value: The label that means "no label" besides a blank. Here -1 is a number.
        smearing: The factor from a value that is transformed back to the mean (Duan 1983).
        lowest: No answer is below it.
        highest: No value is transformed back to more, as that may grow without bound.
    """

    kind = "regression"
    headline, wording = "rmse", "{:.4g} in root mean square"

    centre: float
    spread: float
    unlabeled_value: str | None = None
    power: float = 1.0
    shift: float = 0.0
    smearing: float = 1.0
    lowest: float | None = None
    highest: float | None = None

    @classmethod
    def of(cls, chunks: Sequence[RawChunk]) -> Self:
        marker = chunks[0].options.unlabeled_value
        numbers = np.concatenate([_numbers_in(chunk, marker) for chunk in chunks])
        numbers = numbers[~np.isnan(numbers)]
        if marker is None and (marker := _marker_among(numbers)):
            numbers = numbers[numbers != float(marker)]
        if len(numbers) < 2:
            raise BadInput("The data have fewer than two labelled rows. Give more rows a number.")
        return cls(0, 1, marker).fitted(numbers)

    def fitted(self, labels: np.ndarray, power: float = 1.0) -> Self:
        """For these labels. Any other `power` than 1 needs some above 0, and none below."""
        shift = 0.0 if power or labels.min() > 0 else float(np.median(labels[labels > 0])) / 4
        plain = replace(self, centre=0.0, spread=1.0, power=power, shift=shift)
        values = plain._transformed(labels)
        return replace(
            plain,
            centre=float(values.mean()),
            spread=float(values.std()) or 1.0,
            lowest=0.0 if labels.min() >= 0 else None,
            highest=None if power == 1 else float(f"{4 * labels.max():.1g}"),
        )

    @property
    def num_outputs(self) -> int:
        return 1

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        return _numbers_in(chunk, chunk.options.unlabeled_value or self.unlabeled_value)

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        return ((self._transformed(targets) - self.centre) / self.spread).astype(np.float32)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        value = outputs[:, :1].astype(float)
        half = np.exp(outputs[:, 1:].astype(float).clip(max=20)) if outputs.shape[1] > 1 else np.nan
        ends = self.centre + self.spread * np.hstack([value, value - half, value + half])
        if self.power != 1:
            ends = np.square(ends.clip(0)) if self.power else np.exp(ends.clip(max=700))
        numbers = ends * [self.smearing, 1, 1] - self.shift
        numbers[:, 0] = np.fmin(numbers[:, 0], numbers[:, 2])
        return numbers.clip(-np.inf if self.lowest is None else self.lowest, self.highest)

    def _transformed(self, labels: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return labels
        above = (labels + self.shift).clip(1e-300)
        return above**self.power if self.power else np.log(above)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return -np.isnan(targets).astype(np.int32)

    def summary(self, targets: np.ndarray) -> str:
        mean, deviation = np.nanmean(targets), np.nanstd(targets)
        return f"The labels are numbers of mean {mean:.4g} and deviation {deviation:.4g}."

    def supervised_cost(self) -> "CostTerm":
        from ladder.model import SquaredError

        return SquaredError()

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {"rmse": math.sqrt(np.square(answers[:, 0] - targets).mean())}

    def uncertainties(self, answers: np.ndarray) -> np.ndarray:
        return np.nan_to_num(answers[:, 2] - answers[:, 1], nan=1)

    def misfits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return abs(answers[:, 0] - targets) / (self.uncertainties(answers) + 1e-12)

    def name_of(self, target: np.ndarray) -> Cell:
        return float(target)

    def details(self, answers: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("lower", "upper"), rounded(answers[:, 1:], 12).T, strict=True))

    def output_columns(self) -> list[str]:
        return ["prediction", "lower", "upper"]

    def output_rows(self, answers: np.ndarray) -> Iterator[list[Cell]]:
        return (["" if math.isnan(n) else n for n in row] for row in rounded(answers, 12).tolist())

    def to_stored(self) -> StateDict:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        return cls(**stored)


def _marker_among(numbers: np.ndarray) -> str | None:
    """Such as -1 among positive numbers, or -999 among small ones."""
    values, counts = np.unique(numbers, return_counts=True)
    if not len(values) or values[0] not in _MARKERS:
        return None
    marker, following = f"{values[0]:g}", values[1] if len(values) > 3 else -np.inf
    if following > (values[0] / 10 if values[0] < -9 else 0):
        logger.warning(f"{counts[0]} labels of {marker} count as none; {_NO_MARKER} keeps them.")
        return marker
    if following > values[0] / 10 or counts[0] > len(numbers) / 4:
        raise BadInput(
            f"{counts[0]} labels are {marker}, which may be a number or mean no label. For no "
            f"label give `unlabeled_value={marker}`; for a number, {_NO_MARKER}."
        )
    return None


def _numbers_in(chunk: RawChunk, marker: str | None) -> np.ndarray:
    if chunk.labels is None:
        return np.full(len(chunk), np.nan)
    values, places = distinct(chunk.labels)
    numbers, mark = np.full(len(values), np.nan), _decimal_mark(chunk, values)
    for at, text in enumerate(map(cell_text, values)):
        if not says_no_label(text) and not (marker and is_unlabeled(text, marker)):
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
