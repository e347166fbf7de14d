"""Finds the classes among the user's labels, and refuses or flags those in doubt."""

import re
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np

from ladder.base import BadInput, logger
from ladder.io import MISSING, RawChunk, cell_text, distinct, lookalikes, loosely
from ladder.tasks._classification import Classification
from ladder.tasks._labels import DECIMAL_LABEL, canonical_label, is_unlabeled, whole_label

MAX_CLASSES = 5_000

_LIKELY_NO_LABEL = MISSING | {"-", "--", "??", "???", "unlabeled", "unlabelled"}
_PERHAPS_NO_LABEL = {"none", "unknown", "missing", "tbd", "todo", "-99", "-999", "-9999"}
_NO_MARKER = "`unlabeled_value=''`"


class ClassFinder:
    """Collects labels a chunk at a time, so that a column of ids is refused at once.

    Args:
        from_file: In a file, 1 and "1" are one class, and flags can settle what is ambiguous.
        takes_fractions: Whether a label such as 1.5 may name a class.
    """

    def __init__(self, *, from_file: bool, takes_fractions: bool = False) -> None:
        self._from_file, self._takes_fractions = from_file, takes_fractions
        self._marker: str | None = None
        self._counts: Counter[str] = Counter()
        self._unlabeled: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._has_text = False

    def add(self, chunk: RawChunk) -> None:
        if chunk.labels is None:
            return
        self._marker = chunk.options.unlabeled_value
        values, places = distinct(chunk.labels)
        firsts = np.unique(places, return_index=True)[1]
        for value, count, row in zip(values, np.bincount(places).tolist(), firsts, strict=True):
            text = cell_text(value)
            if is_unlabeled(text, self._marker):
                self._unlabeled[canonical_label(text) if text.lower() != "nan" else ""] += count
                continue
            self._counts[text] += count
            self._first.setdefault(text, chunk.where_label(row))
            self._has_text |= isinstance(value, str | bytes)
            if len(self._counts) > MAX_CLASSES:
                raise self._not_classes(f"there are more than {MAX_CLASSES:,} different labels")
        if len(self._counts) > 100:
            self._check_fractions()

    def classes(self) -> Classification:
        """The classes, sorted. Labels that could mean two things are refused or flagged."""
        texts = sorted(self._counts)
        wholes = [whole_label(text) for text in texts]
        names: list[str | int] = list(texts)
        self._check_fractions()
        if None not in wholes and (self._from_file or not self._has_text):
            names = [*sorted({whole for whole in wholes if whole is not None})]
        self._check_count(names)
        self._check_markers(names)
        if alike := lookalikes([str(name) for name in names]):
            logger.warning(
                "The classes %r and %r (%s) differ only in case, spacing or a full stop, and are "
                "kept apart. If they are one class, spell them alike.",
                *alike[:2],
                self._first[min(alike[:2], key=self._counts.__getitem__)],
            )
        self._warn_of_typos(alike or ())
        return Classification(tuple(names), self._marker)

    def _warn_of_typos(self, named: Collection[str]) -> None:
        common = [text for text, count in self._counts.items() if count > 2]
        lone = [text for text, count in self._counts.items() if count == 1 and text not in named]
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
            and (
                not self._has_text
                or (self._from_file and all(map(DECIMAL_LABEL.fullmatch, others)))
            )
        ):
            raise BadInput(
                f"{self._first[others[0]]}: the label {others[0]} is no whole number, so the "
                "labels look continuous. Classes are names or whole numbers."
            )

    def _check_count(self, names: list[str | int]) -> None:
        labeled = self._counts.total()
        if len(names) > 20 and len(names) > 0.9 * (labeled + self._unlabeled.total()):
            raise self._not_classes(f"there are {len(names)} different labels in {labeled} rows")
        if len(names) == 1 and self._marker is None and self._unlabeled["-1"]:
            fix = f"give {_NO_MARKER}" if self._from_file else "call it something else, such as 0"
            raise BadInput(
                f"The only labels are -1 and {names[0]}, and -1 marks a row without a label, which "
                f"leaves one class. If -1 is a class, {fix}."
            )
        if len(names) < 2:
            found = f"only one class, {names[0]!r}" if names else "no labelled row"
            raise BadInput(f"The data have {found}. Label rows of at least two classes.")

    def _check_markers(self, names: list[str | int]) -> None:
        if self._marker is not None:
            if self._marker and not self._unlabeled[canonical_label(cell_text(self._marker))]:
                logger.warning("No label is %r, which `unlabeled_value` names.", self._marker)
            return
        for text, where in self._first.items():
            likely = text.lower() in _LIKELY_NO_LABEL and not (text == "-" and "+" in names)
            wrapped = text == "255" and len(names) < 128  # What -1 becomes in unsigned bytes.
            if likely or wrapped or loosely(text) in _PERHAPS_NO_LABEL:
                doubt = f"{where}: the label {text!r} may be a class, or may mean no label."
                fix = f"For no label give `unlabeled_value='{text}'`; for a class, {_NO_MARKER}."
                if likely and self._from_file:
                    raise BadInput(f"{doubt} {fix}")
                fix = fix if self._from_file else "For no label, use -1."
                logger.warning("%s It is taken as a class. %s", doubt, fix)
        negatives = any(isinstance(name, int) and name < 0 for name in names)
        if self._unlabeled["-1"] and (self._unlabeled[""] or negatives) and self._from_file:
            logger.warning(
                "The %d rows labelled -1 are taken to have no label, though other labels are %s. "
                "If -1 is a class, give %s.",
                self._unlabeled["-1"],
                "negative too" if negatives else "blank",
                _NO_MARKER,
            )

    def _not_classes(self, finding: str) -> BadInput:
        text, where = next(iter(self._first.items()))
        fix = " Name the column of classes with `label_column`, or give `task=regression`."
        fix *= self._from_file
        return BadInput(
            f"The labels look like ids or continuous measurements, not classes: {finding}, such "
            f"as {text!r} ({where}).{fix}"
        )
