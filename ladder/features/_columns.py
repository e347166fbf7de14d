"""Deciding what each column of a table holds, and matching another table's columns to them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.data import ComputedRows, take
from ladder.io import (
    Columns,
    Notices,
    RawChunk,
    cell_text,
    distinct,
    lookalikes,
    loosely,
    match_names,
    require_columns,
)

MAX_CATEGORIES = 1_000

_FEW = 30
_PERHAPS_ZERO = {"none", "nd", "n.d"}
_NO_NUMBER = {"", "-", "--", "–", "—", "missing", "unknown", "n.a"} | _PERHAPS_ZERO
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[ -][^\W\d]{3,9}[ -]\d{2,4}|[^\W\d]{3,9} \d\d?, \d{4})([ T]\d.*)?|\d\d?:\d\d(:\d\d.*)?"
)
_WITH_UNIT = re.compile(r"[<>~]?\s*[-+]?\d[\d.,]*\s*[^\d\s]{1,8}")


def find_columns(chunks: Sequence[RawChunk], labeled: np.ndarray) -> Columns:
    """The columns worth learning from. The chunks have the same columns, in the same order."""
    names = chunks[0].names or ()
    columns: Columns = {}
    filled = np.zeros((2, len(names)), np.int64)
    start = 0
    for chunk in chunks:
        cells = ~np.isnan(np.asarray(chunk.x))
        for place, texts in chunk.texts.items():
            cells[:, place] |= texts != ""
        has_label = labeled[start : start + len(chunk)]
        filled += cells[has_label].sum(0), cells[~has_label].sum(0)
        start += len(chunk)
    for place, name in enumerate(names):
        has_text = any(place in chunk.texts for chunk in chunks)
        counts = _categories(chunks, place, name) if has_text else None
        if reason := _reason_to_leave_out(chunks, place, name, counts):
            logger.warning("The column %r is left out: %s.", name, reason)
            continue
        columns[name] = None if counts is None else tuple(sorted(counts))
        if alike := lookalikes(sorted(counts or ())):
            logger.warning(
                "In the column %r, %r and %r are kept as different categories. If they are one, "
                "spell them alike.",
                name,
                *alike[:2],
            )
        if counts and _looks_like_notes(counts):
            logger.warning(
                "The column %r is read as %d categories. If it holds notes, name it in "
                "`ignore_columns`.",
                name,
                len(counts),
            )
    leaks = [n for n, (a, b) in zip(names, filled.T, strict=True) if a and not b and n in columns]
    if leaks and not labeled.all():
        logger.warning(
            "Filled only on labelled rows, and so may give the label away: %s. Unless new rows "
            "will have such a column, name it in `ignore_columns`.",
            listed([repr(name) for name in leaks]),
        )
    if not columns:
        raise BadInput(f"{chunks[0].origin} has no column of numbers or categories to learn from.")
    return columns


def coded(
    chunk: RawChunk, columns: Columns, optional: Collection[str], notices: Notices
) -> RawChunk:
    """A table with exactly `columns`, and with the number of each category in place of its text.

    A blank is NaN, and so is a category that `columns` lacks.
    """
    if chunk.columns is not None and list(chunk.columns.items()) == list(columns.items()):
        return chunk
    if chunk.columns is None and chunk.names is None:
        if text := [name for name, categories in columns.items() if categories]:
            raise BadInput(
                f"{chunk.origin} has no column names, but the training data had categories in "
                f"{listed(text)}. Give a table with the same header."
            )
        return chunk
    names = chunk.names or tuple(chunk.columns or ())
    places = match_names(list(columns), names, chunk.origin)
    absent = [n for n, at in zip(columns, places, strict=True) if at is None and n not in optional]
    require_columns(absent, names, chunk.origin)
    if chunk.columns is None:
        x = _code(chunk, columns, places, optional, notices)
        return replace(chunk, x=x, names=None, texts={}, columns=columns)

    def read(rows: np.ndarray) -> np.ndarray:
        return _code(_spelt_out(chunk, rows), columns, places, optional, notices)

    return replace(chunk, x=ComputedRows((len(chunk), len(columns)), read), columns=columns)


def require_numbers(chunk: RawChunk, place: int, name: str) -> None:
    """Refuse text in a column of numbers, other than a mark for a missing one."""
    if place in chunk.texts:
        values, places = distinct(chunk.texts[place])
        for at, text in enumerate(values):
            if loosely(text) not in _NO_NUMBER:
                raise _not_a_number(chunk, int(np.argmax(places == at)), name, text)


def _not_a_number(chunk: RawChunk, row: int, name: str, text: str) -> BadInput:
    return BadInput(
        f"{chunk.where(row, name)}: {text!r} is not a number. Correct or empty the cell, delete "
        "the row if it holds units or notes, or train with the column in `ignore_columns`."
    )


def _numbers(chunks: Sequence[RawChunk], place: int) -> np.ndarray:
    numbers = np.concatenate([np.asarray(chunk.x)[:, place] for chunk in chunks])
    return numbers[~np.isnan(numbers)]


def _categories(chunks: Sequence[RawChunk], place: int, name: str) -> Counter[str] | None:
    """The categories of a column that has some text, or None if it is one of numbers after all."""
    counts: Counter[str] = Counter()
    for chunk in chunks:
        counts.update(chunk.texts[place].tolist() if place in chunk.texts else ())
    del counts[""]
    numbers = _numbers(chunks, place)
    words = [count for text, count in counts.items() if loosely(text) not in _NO_NUMBER]
    if not words and (len(numbers) or not counts):
        for text in (text for text in counts if loosely(text) in _PERHAPS_ZERO):
            logger.warning(
                "In the column %r, %r is taken as a missing number. If it means 0, write 0.",
                name,
                text,
            )
        return None
    values, value_counts = np.unique(numbers, return_counts=True)
    # Codes such as the chromosomes 1 to 22, X and Y are few, and their words recur.
    are_codes = len(values) <= _FEW and (values == values.round()).all() and min(words or [0]) > 2
    are_ids = len(words) > max(_FEW, len(numbers) / 10) and 2 * len(words) > sum(words)
    are_measured = len(numbers) >= sum(words) or len(values) > _FEW
    if are_measured and not are_codes and not are_ids:
        for chunk in chunks:
            require_numbers(chunk, place, name)
    if len(numbers) and not are_ids:
        logger.warning("The column %r mixes numbers and text; each is taken as a category.", name)
    counts.update(dict(zip(map(cell_text, values), value_counts.tolist(), strict=True)))
    return counts


def _reason_to_leave_out(
    chunks: Sequence[RawChunk], place: int, name: str, counts: Counter[str] | None
) -> str | None:
    carry = "To copy it to the predictions, give `id_column`"
    if counts is None:
        if loosely(name) == "id":
            numbers = _numbers(chunks, place)
            return f"it numbers the rows. {carry}" if len(set(numbers)) == len(numbers) else None
        if _counts_rows(chunks, place):
            logger.warning(
                "The column %r counts up from row to row. If it is no measurement, name it in "
                "`id_column` or `ignore_columns`.",
                name,
            )
        return None
    if all(map(_DATE.fullmatch, counts)):
        return "it holds dates or times. To learn from them, turn them into numbers"
    all_differ = len(counts) == counts.total() and (len(counts) > 5 or loosely(name) == "id")
    if len(counts) > 10 and all(map(_WITH_UNIT.fullmatch, counts)):
        units = {re.sub(r"[\d.,<>~+\s-]", "", text) for text in counts}
        if len(units) <= 3 and all(units):
            chunk = next(chunk for chunk in chunks if place in chunk.texts)
            row = int(np.argmax(chunk.texts[place] != ""))
            raise _not_a_number(chunk, row, name, chunk.texts[place][row])
    if all_differ or len(counts) > max(_FEW, counts.total() / 2):
        return f"its text differs from row to row, like an id or a note. {carry}"
    if len(counts) > MAX_CATEGORIES:
        raise BadInput(
            f"The column {name!r} has {len(counts):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or name the column in `ignore_columns`."
        )
    return None


def _looks_like_notes(counts: Counter[str]) -> bool:
    """Many different phrases, of three words or more on average."""
    return len(counts) > 10 and sum(len(text.split()) for text in counts) >= 3 * len(counts)


def _counts_rows(chunks: Sequence[RawChunk], place: int) -> bool:
    values = np.asarray(chunks[0].x)[:, place]
    return len(values) > 10 and values[1] - values[0] == 1 and bool((np.diff(values) == 1).all())


def _spelt_out(chunk: RawChunk, rows: np.ndarray) -> RawChunk:
    """Some rows of a coded table, with its categories as text again."""
    x, texts = take(chunk.x, rows).astype(np.float64), {}
    for place, categories in enumerate((chunk.columns or {}).values()):
        if categories:
            numbers = np.nan_to_num(x[:, place], nan=-1).astype(np.int64)
            texts[place], x[:, place] = np.array([*categories, ""], object)[numbers], np.nan
    return RawChunk(chunk.origin, x, texts=texts, first_index=int(rows[0]) if len(rows) else 0)


def _code(
    chunk: RawChunk,
    columns: Columns,
    places: list[int | None],
    optional: Collection[str],
    notices: Notices,
) -> np.ndarray:
    numbers = np.asarray(chunk.x)
    same = places == list(range(numbers.shape[1]))
    if same and not chunk.texts and not any(columns.values()):
        return numbers
    x = numbers[:, [place or 0 for place in places]]
    for at, ((name, categories), place) in enumerate(zip(columns.items(), places, strict=True)):
        if place is None or name in optional:
            x[:, at] = np.nan
        elif categories is None:
            require_numbers(chunk, place, name)
        else:
            x[:, at] = _category_numbers(chunk, place, name, categories, notices)
    return x


def _category_numbers(
    chunk: RawChunk, place: int, name: str, categories: tuple[str, ...], notices: Notices
) -> np.ndarray:
    numbers = np.asarray(chunk.x)[:, place]
    cells = chunk.texts.get(place, np.full(len(chunk), "", object))
    values, places = distinct(np.where(np.isnan(numbers), cells, numbers.astype(object)))
    exact = {text: float(number) for number, text in enumerate(categories)}
    codes = np.full(len(values), np.nan)
    for at, text in enumerate(map(cell_text, values)):
        if text in exact:
            codes[at] = exact[text]
        elif text and len(alike := [c for c in categories if loosely(c) == loosely(text)]) == 1:
            codes[at] = exact[alike[0]]
        elif text and notices.is_new("new category", name):
            logger.warning(
                "%s: the category %r was not in training. Such cells are read as blank.",
                chunk.where(int(np.argmax(places == at)), name),
                text,
            )
    return codes[places]
