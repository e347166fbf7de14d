"""Tags: a row has any number of them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ladder.base import BadInput, Cell, SavedState, StateDict, listed, logger
from ladder.io import Notices, RawChunk, cell_text, distinct, spelling_key, usual_spellings
from ladder.tasks._labels import is_unlabeled, says_no_label
from ladder.tasks._task import Categorical, rounded, sigmoid

if TYPE_CHECKING:
    from ladder.model import CostTerm

NO_TAG, MAX_TAGS = "none", 200
#: The last three join words within a class's name as often as they part tags.
_SEPARATORS, _WEAK = ";|,\n#+/&", "+/&"


@dataclass(frozen=True)
class Tags(Categorical):
    """An answer has each tag's probability, and one at its threshold or above is given.

    A target has 1 or 0 for each tag, and then the number of its tags that training lacked. Without
    a label it is all -1.

    Attributes:
        always_one: Whether the likeliest tag is given where none would be.
    """

    kind = "tags"
    headline, wording = "f1_percent", "an F1 of {:.2f}%"

    names: tuple[str, ...]
    separator: str = ";"
    unlabeled_value: str | None = None
    thresholds: tuple[float, ...] = ()
    always_one: bool = False

    @classmethod
    def of(cls, chunks: Sequence[RawChunk], separator: str | None) -> Self:
        options, cells = chunks[0].options, _labels_in(chunks)
        marks = (mark for mark in _SEPARATORS if any(len(_parts(c, mark)) > 1 for c in cells))
        separator = separator or next(marks, ";")
        counts = Counter(tag for cell in cells.elements() for tag in _parts(cell, separator))
        names = tuple(sorted(set(usual_spellings(counts).values())))
        if not 2 <= len(names) <= MAX_TAGS:
            raise BadInput(
                f"Tags must number from 2 to {MAX_TAGS}, and with {separator!r} between them the "
                f"labels have {len(names)}. Check `label_separator`, or join rare tags."
            )
        return cls(names, separator, options.unlabeled_value)

    @property
    def minimised(self) -> str:
        return "tag_cost"

    def targets(self, chunk: RawChunk, notices: Notices) -> np.ndarray:
        values, places = distinct(np.full(len(chunk), "") if chunk.labels is None else chunk.labels)
        known = {spelling_key(name): place for place, name in enumerate(self.names)}
        marker = chunk.options.unlabeled_value or self.unlabeled_value
        found = np.zeros((len(values), len(self.names) + 1), np.int8)
        for at, text in enumerate(map(cell_text, values)):
            if is_unlabeled(text, marker) or says_no_label(text):
                found[at] = -1
                continue
            tags = {spelling_key(tag): tag for tag in self.tags_in(text)}
            found[at, [known[key] for key in tags if key in known]] = 1
            new = [tag for key, tag in tags.items() if key not in known]
            found[at, -1] = min(len(new), 100)
            for tag in (tag for tag in new if notices.is_new("new tag", tag)):
                where = chunk.where(int(np.argmax(places == at)))
                logger.warning(f"{where}: the tag {tag!r} was not in training, so it is missed.")
        return found[places]

    def tags_in(self, cell: str) -> list[str]:
        return _parts(cell, self.separator)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """A row goes with its rarest tag."""
        has = targets[:, :-1] > 0
        rarest = (has / has.sum(axis=0).clip(1)).argmax(axis=1)
        return np.where(targets[:, 0] < 0, -1, rarest).astype(np.int32)

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, :-1].astype(np.int32)

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return sigmoid(outputs.astype(float))

    def decisions(self, answers: np.ndarray) -> np.ndarray:
        margins = answers - np.array(self.thresholds or 0.5)
        lowest = np.minimum(margins.max(axis=1, keepdims=True), 0) if self.always_one else 0
        return margins >= lowest

    def confidences(self, answers: np.ndarray) -> np.ndarray:
        """That all of a row's tags are right, were they independent."""
        return np.where(self.decisions(answers), answers, 1 - answers).prod(axis=1)

    def are_wrong(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.counts(answers, targets)[:, 1] > 0

    def counts(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each row, the tags that are found, and those that are missed or wrongly given."""
        given, has = self.decisions(answers), targets[:, :-1] > 0
        return np.c_[(given & has).sum(axis=1), (given != has).sum(axis=1) + targets[:, -1]]

    def uncertainties(self, answers: np.ndarray) -> np.ndarray:
        return (answers * (1 - answers)).sum(axis=1)

    def misfits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        chances = np.where(targets[:, :-1] > 0, answers, 1 - answers)
        return -np.log(chances + 1e-12).sum(axis=1)

    def name_of(self, target: np.ndarray) -> Cell:
        if target[len(self.names) :].any():
            return None
        has = zip(self.names, target, strict=False)
        return self.separator.join(name for name, own in has if own > 0) or NO_TAG

    def summary(self, targets: np.ndarray) -> str:
        counts = zip(self.names, (targets > 0).sum(axis=0), strict=False)
        return f"Labels with each of the tags: {listed([f'{n}: {c}' for n, c in counts], 50)}."

    def supervised_cost(self) -> "CostTerm":
        raise BadInput("A ladder alone cannot learn tags. Leave `ladder` out of the `learners`.")

    def scores(self, answers: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        return {
            "f1_percent": f1_percent(*self.counts(answers, targets).sum(axis=0)),
            "tag_cost": float(self.misfits(answers, targets).mean()),
        }

    def output_columns(self) -> list[str]:
        return ["prediction", *(f"p_{name}" for name in self.names)]

    def output_rows(self, answers: np.ndarray) -> Iterator[list[Cell]]:
        for given, row in zip(self.decisions(answers), rounded(answers).tolist(), strict=True):
            yield [""] * (1 + len(row)) if math.isnan(row[0]) else [self.name_of(given), *row]

    def to_stored(self) -> StateDict:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        return cls(**stored)


def f1_percent(found: float, faults: float) -> float:
    return float(200 * found / (2 * found + faults)) if found or faults else 100.0


def list_separator(chunks: Sequence[RawChunk]) -> str | None:
    """What parts the tags, if the labels are plainly lists. If they may be, it is an error."""
    cells = _labels_in(chunks)
    for mark in _SEPARATORS:
        lists = {cell: list(map(spelling_key, _parts(cell, mark))) for cell in cells}
        several = {cell: tags for cell, tags in lists.items() if len(tags) > 1}
        if not several or any(len(set(tags)) < len(tags) for tags in several.values()):
            continue
        # A level of a hierarchy keeps its place in the cell; a tag stands alone too, or moves.
        places = {(tag, at) for tags in several.values() for at, tag in enumerate(tags)}
        free = {tags[0] for tags in lists.values() if len(tags) == 1}
        free |= {tag for tag, count in Counter(tag for tag, _ in places).items() if count > 1}
        plain = sum(cells[cell] for cell, tags in several.items() if free.issuperset(tags))
        is_plain = 2 * plain >= sum(cells[cell] for cell in several)
        if is_plain and (mark not in _WEAK or len(several) > 1):
            return mark
        every = [tag for tags in several.values() for tag in tags]
        recur = len(several) > 2 and len(set(every)) < len(every) and mark not in _WEAK
        if is_plain or (recur and (mark != "," or not free.isdisjoint(every))):
            raise BadInput(
                f"Labels such as {next(iter(several))!r} may be lists of tags. If so, give "
                "`task=tags`; if each is one class, `task=classification`."
            )
    return None


def _labels_in(chunks: Sequence[RawChunk]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for chunk in chunks:
        values, places = distinct(np.array([""]) if chunk.labels is None else chunk.labels)
        for text, count in zip(map(cell_text, values), np.bincount(places).tolist(), strict=True):
            if not (is_unlabeled(text, chunk.options.unlabeled_value) or says_no_label(text)):
                counts[text] += count
    return counts


def _parts(cell: str, separator: str) -> list[str]:
    """A program may have written the list with brackets and quotes."""
    is_bracketed = cell.startswith("[") and cell.endswith("]")
    parts = (cell[1:-1] if is_bracketed else cell).split(separator)
    tags = (part.strip().strip("'\"" * is_bracketed) for part in parts)
    return [tag for tag in tags if tag and tag.casefold() != NO_TAG]
