"""Classification."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ladder.base import Cell, SavedState, StateDict, listed, logger
from ladder.io import Notices, RawChunk, cell_text, distinct, spelling_key
from ladder.tasks._labels import PLACEHOLDERS, canonical_label, is_unlabeled, says_no_label
from ladder.tasks._task import Categorical, rounded, softmax

if TYPE_CHECKING:
    from ladder.model import CostTerm


@dataclass(frozen=True)
class Classification(Categorical):
    """A choice among `names`. A target is a place in them, and an answer their probabilities.

    Attributes:
        unlabeled_value: The label that means "no label" besides a blank, if it is not -1.
        numbered: Whether a file may give a class by its number, as a built-in set's files do.
        costs: Of missing a row of each class, if they differ.
    """

    kind = "classification"
    headline, wording = "error_percent", "{:.2f}%"

    names: tuple[str | int, ...]
    unlabeled_value: str | None = None
    numbered: bool = False
    costs: tuple[float, ...] = ()

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        """Each example's class number: -1 for no label, and one past the last for a new class."""
        if chunk.labels is None:
            return np.full(len(chunk), -1, np.int32)
        marker = chunk.options.unlabeled_value
        marker = self.unlabeled_value if marker is None else marker
        known = {str(number): number for number in range(len(self.names)) if self.numbered}
        known |= {canonical_label(str(name)): number for number, name in enumerate(self.names)}
        known |= {str(name): number for number, name in enumerate(self.names)}
        alike = {spelling_key(name): number for name, number in known.items()}
        values, places = distinct(chunk.labels)
        numbers = np.full(len(values), -1, np.int32)
        for place, text in enumerate(map(cell_text, values)):
            if is_unlabeled(text, marker or ""):
                continue
            plain = canonical_label(text)
            found = known.get(text, known.get(plain, alike.get(spelling_key(text))))
            is_none = (says_no_label(text) and marker != "") or (
                plain in PLACEHOLDERS and marker is None
            )
            numbers[place] = found if found is not None else -1 if is_none else len(self.names)
            if numbers[place] == len(self.names) and notices.is_new("new class", text):
                logger.warning(
                    "%s: the class %r was not in training (%s), so its rows count as errors.",
                    chunk.where(int(np.argmax(places == place))),
                    text,
                    listed(self.names),
                )
        return numbers[places]

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs.astype(float))

    def decisions(self, answers: np.ndarray) -> np.ndarray:
        """The likeliest class of each row; or, given `costs`, the costliest to miss."""
        return (answers * self.costs if self.costs else answers).argmax(axis=1)

    def confidences(self, answers: np.ndarray) -> np.ndarray:
        return answers[np.arange(len(answers)), self.decisions(answers)]

    def are_wrong(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.decisions(answers) != targets

    def uncertainties(self, answers: np.ndarray) -> np.ndarray:
        second, first = np.sort(answers, axis=1)[:, -2:].T
        return 1 - (first - second)

    def misfits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        given = np.pad(answers, [(0, 0), (0, 1)])[np.arange(len(targets)), targets]
        return -np.log(given + 1e-30)

    def name_of(self, target: np.ndarray) -> Cell:
        return (*self.names, None)[int(target)]

    def summary(self, targets: np.ndarray) -> str:
        counts = np.bincount(targets[targets >= 0], minlength=len(self.names))[: len(self.names)]
        each = [f"{name}: {count}" for name, count in zip(self.names, counts, strict=True)]
        return f"Labels in each of the {len(counts)} classes: {listed(each, 50)}."

    def supervised_cost(self) -> "CostTerm":
        from ladder.model import CrossEntropy

        return CrossEntropy()

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {
            "error_percent": 100 * int(self.are_wrong(answers, targets).sum()) / len(targets),
            "class_cost": float(self.misfits(answers, targets).mean()),
        }

    def output_columns(self) -> list[str]:
        return ["prediction", "confidence", *(f"p_{name}" for name in self.names)]

    def output_rows(self, answers: np.ndarray) -> Iterator[list[Cell]]:
        for best, row in zip(
            self.decisions(answers).tolist(), rounded(answers).tolist(), strict=True
        ):
            cells: list[Cell] = [str(self.names[best]), row[best], *row]
            yield [""] * len(cells) if math.isnan(row[0]) else cells

    def to_stored(self) -> StateDict:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        marker, costs = stored["unlabeled_value"], tuple(stored["costs"])
        return cls(tuple(stored["names"]), marker, stored["numbered"], costs)


@dataclass(frozen=True)
class AnyLabel(Classification):
    """For data that may have no label yet: it only tells which rows have one."""

    names: tuple[str | int, ...] = ("labelled",)

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        values, places = distinct(np.full(len(chunk), -1) if chunk.labels is None else chunk.labels)
        marker = None if chunk.labels is None else chunk.options.unlabeled_value
        texts = map(cell_text, values)
        lacking = [is_unlabeled(text, marker) or says_no_label(text) for text in texts]
        return -np.array(lacking, np.int32)[places]

    def summary(self, targets: np.ndarray) -> str:
        return ""
