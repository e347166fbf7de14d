"""Finds the classes among the user's labels, and refuses or flags those in doubt."""

import re
from collections import Counter
from difflib import get_close_matches

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.config import ReadOptions
from ladder.io import RawChunk, cell_text, distinct, spelling_key, usual_spellings
from ladder.tasks._classification import Classification
from ladder.tasks._labels import (
    DECIMAL_LABEL,
    PLACEHOLDERS,
    is_unlabeled,
    says_no_label,
    whole_label,
)

MAX_CLASSES = 5_000


class ClassFinder:
    """Collects labels a chunk at a time, so that a column of ids is refused at once.

    Args:
        takes_fractions: Whether a label such as 1.5 may name a class.
    """

    def __init__(self, *, takes_fractions: bool = False) -> None:
        self._takes_fractions = takes_fractions
        self._options = ReadOptions()
        self._counts: Counter[str] = Counter()
        self._rows = self._blanks = self._marked = 0
        self._first: dict[str, str] = {}
        self._has_text = False

    def add(self, chunk: RawChunk) -> None:
        if chunk.labels is None:
            return
        self._options, self._rows = chunk.options, self._rows + len(chunk)
        values, places = distinct(chunk.labels)
        firsts = np.unique(places, return_index=True)[1]
        for value, count, row in zip(values, np.bincount(places).tolist(), firsts, strict=True):
            text = cell_text(value)
            if is_unlabeled(text, chunk.options.unlabeled_value or ""):
                self._blanks, self._marked = self._blanks + count, self._marked + bool(text)
                continue
            self._counts[text] += count
            self._first.setdefault(text, chunk.where_label(row))
            self._has_text |= isinstance(value, str | bytes) and text != "-1"
            if len(self._counts) > MAX_CLASSES:
                raise self._not_classes(f"there are more than {MAX_CLASSES:,} different labels")
        if len(self._counts) > 100:
            self._check_fractions()

    def classes(self) -> Classification:
        """The classes, sorted. Labels that could mean two things are refused or flagged."""
        left_out = self._without_non_labels()
        self._join_spellings()
        texts = sorted(self._counts)
        wholes = [whole_label(text) for text in texts]
        names: list[str | int] = list(texts)
        self._check_fractions()
        if None not in wholes:
            names = [*sorted({whole for whole in wholes if whole is not None})]
        self._check_count(names, left_out)
        self._warn_of_typos()
        return Classification(tuple(names), self._options.unlabeled_value)

    def _without_non_labels(self) -> list[str]:
        """Remove the labels that stand for none, and return them."""
        marker, counts = self._options.unlabeled_value, self._counts
        if marker and not self._marked:
            logger.warning("No label is %r, which `unlabeled_value` names.", marker)
        kept = set(map(spelling_key, self._options.keep_labels))
        kept |= {"-", "--"} if "+" in counts else set()
        typed = marker != ""
        words = [t for t in counts if typed and says_no_label(t) and spelling_key(t) not in kept]
        numbers = {text: whole_label(text) for text in counts if text not in words}
        codes = {text: n for text, n in numbers.items() if str(n) in PLACEHOLDERS}
        others = {n for text, n in numbers.items() if text not in codes}

        def is_class(text: str, number: int | None) -> bool:
            if marker is not None or str(number) in kept:
                return number != -1 or marker is not None or "-1" in kept
            if number == 255:
                return len(others) < 2 or not others <= set(range(len(others) + 1))
            # On a scale such as -2 to 2, or as -1, 0 and 1 where blanks mark the unlabelled rows.
            on_a_scale = others in ({1}, {0, 1}) and self._blanks > counts[text]
            return number == -1 and (on_a_scale or -2 in others)

        left_out = words + [text for text, number in codes.items() if not is_class(text, number)]
        if said := [t for t in left_out if codes.get(t) != -1 or self._blanks]:
            logger.warning(
                f"Taken as no label: {listed([f'{t!r} ({counts[t]})' for t in said])}. To make "
                "one a class, name it in `keep_labels`."
            )
        self._counts = Counter({text: n for text, n in counts.items() if text not in left_out})
        return left_out

    def _join_spellings(self) -> None:
        kept = self._options.keep_labels  # One that says no label is named for that reason.
        free = {t: n for t, n in self._counts.items() if t not in kept or says_no_label(t)}
        usual = usual_spellings(free)
        if respelt := [text for text in usual if usual[text] != text]:
            pairs = listed([f"{text!r} as {usual[text]!r}" for text in respelt])
            logger.warning(f"Labels read as one class: {pairs}. `keep_labels` keeps them apart.")
        for text in respelt:
            self._counts[usual[text]] += self._counts.pop(text)

    def _warn_of_typos(self) -> None:
        common = [text for text, count in self._counts.items() if count > 2]
        lone = [text for text, count in self._counts.items() if count == 1]
        for text in lone if len(lone) <= len(common) <= 100 else ():
            if not re.search(r"\d", text) and (close := get_close_matches(text, common, 1, 0.8)):
                logger.warning(
                    "%s: %r is a class of one row. If it means %r, spell it so.",
                    self._first[text],
                    text,
                    close[0],
                )

    def _check_fractions(self) -> None:
        others = [text for text in self._counts if whole_label(text) is None]
        if (
            others
            and not self._takes_fractions
            and (not self._has_text or all(map(DECIMAL_LABEL.fullmatch, others)))
        ):
            raise BadInput(
                f"{self._first[others[0]]}: the label {others[0]} is no whole number, so the "
                "labels look continuous. Classes are names or whole numbers."
            )

    def _check_count(self, names: list[str | int], left_out: list[str]) -> None:
        if len(names) > 20 and len(names) > 0.9 * self._rows:
            raise self._not_classes(f"there are {len(names)} different labels in {self._rows} rows")
        if len(names) == 1 and left_out:
            fix = f"give `keep_labels={left_out[0]}`"
            raise BadInput(
                f"The only labels are {left_out[0]} and {names[0]}, and {left_out[0]} marks a row "
                f"without a label, which leaves one class. If it is a class, {fix}."
            )
        if len(names) < 2:
            found = f"only one class, {names[0]!r}" if names else "no labelled row"
            raise BadInput(f"The data have {found}. Label rows of at least two classes.")

    def _not_classes(self, finding: str) -> BadInput:
        text, where = next(iter(self._first.items()))
        fix = " Name the column of classes with `label_column`, or give `task=regression`."
        return BadInput(
            f"The labels look like ids or continuous measurements, not classes: {finding}, such "
            f"as {text!r} ({where}).{fix}"
        )
