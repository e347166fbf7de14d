"""Columns of categories."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ladder.base import listed, logger, quoted
from ladder.columns._number import FEW_VALUES
from ladder.columns._text import Text
from ladder.columns._type import ColumnType, Context, Cycle, Guess
from ladder.graph import Graph, Value
from ladder.table import (
    Column,
    Notices,
    cell_text,
    loosely,
    read_number,
    spelling_key,
    truth_of,
    usual_spellings,
)

#: So many of the commonest categories serve for a quick check.
_ROUGH_INDICATORS = 50
_TRUTH_SPELLINGS = {True: ("TRUE", "True", "true"), False: ("FALSE", "False", "false")}


@dataclass(frozen=True)
class Category(ColumnType):
    """One of some `categories`, which are sorted. Each is encoded as its place among them."""

    name = "category"

    categories: tuple[str, ...] = ()

    @classmethod
    def guess(cls, column: Column, context: Context) -> Guess | None:
        if column.is_categorical:
            return Guess(cls.stated(column, ""), "its file stores it as categories")
        counts = _canonical_counts(column)
        all_differ = len(counts) == counts.total() > 5
        if all_differ or len(counts) > max(FEW_VALUES, counts.total() / 2):
            reason = "its text differs from row to row, like an id or a code"
            return Guess(Text(is_code=True), reason, is_plain=False, needs_evidence=True)
        if column.words and not np.isnan(column.numbers.values).all() and not _are_truths(counts):
            logger.warning(
                f"The column {column.name!r} mixes numbers and text; each is a category."
            )
        return Guess(cls(_spelt_once(column.name, counts)), "its values recur", is_plain=False)

    @classmethod
    def stated(cls, column: Column, detail: str) -> Self:
        return cls(tuple(column.present.counts()))

    def again(self, column: Column) -> Self | None:
        """Return the type for a later round, with earlier spellings and any new categories."""
        counts = _canonical_counts(column)
        known = {self.categories[code] for text in counts if (code := self._code(text, ".")) >= 0}
        new = Counter({text: n for text, n in counts.items() if self._code(text, ".") < 0})
        return replace(self, categories=tuple(sorted({*known, *usual_spellings(new).values()})))

    def encode(self, column: Column, notices: Notices) -> np.ndarray:
        texts, mark = column.present, (not column.is_numeric and column.decimal) or "."
        codes = np.array([self._code(text, mark) if text else -1 for text in texts.texts])
        for code in np.flatnonzero(codes < 0)[1:].tolist():
            if notices.is_new("new category", column.name):
                logger.warning(
                    f"{column.where(texts.first_row(code))}: the category {texts.texts[code]!r} "
                    "was rare or absent in training. Such cells are read as blank."
                )
        return np.where(codes < 0, np.nan, codes)[texts.codes]

    def _code(self, text: str, mark: str) -> int:
        exact, alike = self._lookup
        if text in exact:
            return exact[text]
        if (number := read_number(text, mark)) is not None and cell_text(number) in exact:
            return exact[cell_text(number)]
        codes = alike.get(_loose_key(text, mark), ())
        return codes[0] if len(codes) == 1 else -1

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], dict[str, list[int]]]:
        alike: dict[str, list[int]] = {}
        for code, text in enumerate(self.categories):
            alike.setdefault(_loose_key(text, "."), []).append(code)
        return {text: code for code, text in enumerate(self.categories)}, alike

    @property
    def values(self) -> tuple[str, ...]:
        return self.categories

    def with_values(self, kept: Sequence[str]) -> Self:
        return replace(self, categories=tuple(kept))

    def cycles(self, indicators: int) -> list[Cycle]:
        """Return periods that encode a category's index, if not every category has an indicator.

        The periods halve down to a few places, so each has a code of its own, and those that begin
        alike, as neighbouring postcodes do, have similar ones.
        """
        count = len(self.categories)
        if indicators >= count:
            return []
        return [(count / 2**n, 1) for n in range(count.bit_length() - 1)]

    def rough_features(self, column: Column, rows: np.ndarray, context: Context) -> np.ndarray:
        codes = self.encode(column.take(rows), Notices(silent=True))
        counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=1)
        return codes[:, None] == np.argsort(-counts, kind="stable")[:_ROUGH_INDICATORS]

    def input_form(self) -> str:
        return "A string, which is one of its categories. Any other is a blank."

    def onnx_input(self, graph: Graph, name: str) -> Value:
        spellings = self._onnx_spellings()
        codes = graph.input(name, str).then(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=list(spellings),
            values_int64s=list(spellings.values()),
            default_int64=len(self.categories),
        )
        return codes.index_into(np.r_[np.arange(len(self.categories)), np.nan])

    def onnx_cells(
        self, numbers: np.ndarray, rng: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        codes = rng.randint(len(self.categories) + 1, size=len(numbers))
        cells = np.array([*self.categories, ""], object)[codes]
        return cells, np.where(codes < len(self.categories), codes, np.nan)

    def _onnx_spellings(self) -> dict[str, int]:
        """Return the category's index for each spelling that an exported model accepts.

        ONNX cannot trim text, fold its case or drop zeros, so the usual variants are listed.
        """
        exact, alike = self._lookup[0], Counter(map(loosely, self.categories))
        variants = {
            change(text): code
            for text, code in exact.items()
            for change in (str.lower, str.upper, str.title)
            if alike[loosely(text)] == 1
        }
        for text, code in exact.items():
            variants |= {text.zfill(n): code for n in range(12) if text.isdecimal()}
            if (truth := truth_of(text)) is not None and _are_truths(self.categories):
                variants |= dict.fromkeys(_TRUTH_SPELLINGS[truth], code)
        return {
            form.format(text): code
            for text, code in (variants | exact).items()
            for form in ("{}", " {}", "{} ")
        }


def _canonical_counts(column: Column) -> Counter[str]:
    """How many rows have each word or number. A spreadsheet would save 07 and 7.0 alike as 7."""
    numbers = column.numbers.values
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    return column.words + Counter(dict(zip(map(cell_text, values), counts.tolist(), strict=True)))


def _loose_key(text: str, mark: str) -> str:
    """Return a key that is the same for all the ways in which a spreadsheet may save a value.

    For example, 007 may become 7, and `yes` may become TRUE, which is 1.
    """
    number = truth_of(text) if truth_of(text) is not None else read_number(text, mark)
    return spelling_key(text) if number is None else cell_text(float(number))


def _are_truths(texts: Sequence[str] | Counter[str]) -> bool:
    return all(_loose_key(text, ".") in ("0", "1") for text in texts)


def _spelt_once(name: str, counts: Counter[str]) -> tuple[str, ...]:
    """Return the sorted categories, merging those that differ only in case or spaces.

    They stay apart if merging would leave only one category.
    """
    if _are_truths(counts):
        words_first = {text: n + counts.total() * text.isalpha() for text, n in counts.items()}
        usual = usual_spellings(words_first, lambda text: _loose_key(text, "."))
        return tuple(sorted(set(usual.values())))
    usual = usual_spellings(counts)
    if len(set(usual.values())) == 1:
        return tuple(sorted(counts))
    if respelt := [f"{text!r} as {usual[text]!r}" for text in usual if usual[text] != text]:
        logger.warning(
            f"The column {name!r} reads {listed(respelt, 3)}. "
            f"`column_type={quoted(name + '=category')}` keeps them apart."
        )
    return tuple(sorted(set(usual.values())))
