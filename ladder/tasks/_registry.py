"""The tasks that a model file may name, and the one that some labels call for."""

from collections.abc import Sequence

from ladder.base import logger
from ladder.io import MISSING, RawChunk, cell_text, distinct, read_number
from ladder.tasks._class_finder import ClassFinder
from ladder.tasks._classification import Classification
from ladder.tasks._labels import is_unlabeled
from ladder.tasks._regression import Regression
from ladder.tasks._tags import Tags, list_separator
from ladder.tasks._task import Task

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification, Regression, Tags)}


def find_task(chunks: Sequence[RawChunk], kind: str | None) -> Task:
    """Without a `kind`, labels are numbers if one has a fraction, and tags if they are lists."""
    kind = kind or (Tags.kind if chunks[0].options.label_separator else None)
    if kind is None and _have_fractions(chunks):
        logger.info("A label has a fraction, so the task is regression.")
        kind = Regression.kind
    if kind == Regression.kind:
        return Regression.of(chunks)
    if kind is None and (separator := list_separator(chunks)):
        logger.info(f"The labels are lists with {separator!r} between, so the task is tags.")
        return Tags.of(chunks, separator)
    if kind == Tags.kind:
        return Tags.of(chunks, chunks[0].options.label_separator)
    finder = ClassFinder(takes_fractions=kind is not None)
    for chunk in chunks:
        finder.add(chunk)
    return finder.classes()


def _have_fractions(chunks: Sequence[RawChunk]) -> bool:
    """A few words among many numbers are slips, for the regression to name."""
    numbers, words, fractions = 0, 0, False
    for chunk in chunks:
        for text in map(cell_text, () if chunk.labels is None else distinct(chunk.labels)[0]):
            if text.lower() in MISSING or is_unlabeled(text, chunk.options.unlabeled_value):
                continue
            marks = chunk.options.decimal or ".,"
            found = [n for mark in marks if (n := read_number(text, mark)) is not None]
            numbers, words = numbers + bool(found), words + (not found)
            fractions |= bool(found) and not found[0].is_integer()
    return fractions and numbers > 5 * words
