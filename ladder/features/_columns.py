"""Deciding what each column of a table holds."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.features._coding import NO_NUMBER, PERHAPS_ZERO, limit_in, not_a_number, numbers_in
from ladder.features._dates import date_orders, looks_like_date, seconds_of
from ladder.io import Columns, RawChunk, cell_text, lookalikes, loosely

_FEW = 30
_WITH_UNIT = re.compile(r"[<>~]?\s*[-+]?\d[\d.,]*\s*[^\d\s]{1,8}")


def find_columns(
    chunks: Sequence[RawChunk], labeled: np.ndarray, version: int | None, contents: Columns
) -> Columns:
    """The columns worth learning from. The chunks have the same columns, in the same order.

    `contents` are those already known to hold free text or photos.
    """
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
        if name in contents:
            columns[name] = contents[name]
            continue
        given = chunks[0].types.get(name)
        given = None if given == "string" and version == 1 else given
        counts = _categories(chunks, place, name, given)
        guessed = given in (None, "string", "declared")
        if counts and version == 1 and all(looks_like_date(t, as_at_first=True) for t in counts):
            continue
        if (
            counts
            and version != 1
            and (_are_dates(counts) if guessed else str(given).startswith("date"))
        ):
            columns |= {name: kind} if (kind := _date_kind(name, counts, given)) else {}
            continue
        reason = _reason_to_leave_out(chunks, place, name, counts) if guessed else None
        if reason or given == "text":
            logger.warning("The column %r is left out: %s.", name, reason or "it is free text")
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
        raise BadInput(
            f"{chunks[0].origin} has no column to learn from, unless given a `column_type`."
        )
    return columns


def _numbers(chunks: Sequence[RawChunk], place: int) -> np.ndarray:
    numbers = np.concatenate([np.asarray(chunk.x)[:, place] for chunk in chunks])
    return numbers[~np.isnan(numbers)]


def _categories(
    chunks: Sequence[RawChunk], place: int, name: str, given: str | None
) -> Counter[str] | None:
    """The distinct cells of a column, or None if it is one of numbers."""
    counts: Counter[str] = Counter()
    for chunk in chunks:
        counts.update(chunk.texts[place].tolist() if place in chunk.texts else ())
    del counts[""]
    if not counts and not given:
        return None
    numbers = _numbers(chunks, place)
    values, value_counts = np.unique(numbers, return_counts=True)
    words = {text: count for text, count in counts.items() if loosely(text) not in NO_NUMBER}
    # Codes such as the chromosomes 1 to 22, X and Y are few, and their words recur.
    are_codes = (
        len(values) <= _FEW
        and (values == values.round()).all()
        and min(words.values(), default=0) > 2
    )
    if len(numbers) and not are_codes:
        words = {text: count for text, count in words.items() if limit_in(text, None) is None}
    # Strings that all differ and are all numbers would otherwise be left out as ids.
    believed = given not in (None, "string") or (
        given == "string" and 2 * len(values) <= max(2 * _FEW, len(numbers))
    )
    if given == "number" or (not believed and not words and (len(numbers) or not counts)):
        for text in words:
            logger.warning("In the column %r, text such as %r is taken as blank.", name, text)
            break
        for text in (text for text in counts if loosely(text) in PERHAPS_ZERO):
            logger.warning(
                "In the column %r, %r is taken as a missing number. If it means 0, write 0.",
                name,
                text,
            )
        return None
    are_ids = len(words) > max(_FEW, len(numbers) / 10) and 2 * len(words) > sum(words.values())
    are_measured = len(numbers) >= sum(words.values()) or len(values) > _FEW
    if are_measured and not (believed or are_codes or are_ids):
        for chunk in chunks:
            numbers_in(chunk, place, name)
    if len(numbers) and not (believed or are_ids):
        logger.warning("The column %r mixes numbers and text; each is taken as a category.", name)
    counts.update(dict(zip(map(cell_text, values), value_counts.tolist(), strict=True)))
    return counts


def _date_kind(name: str, counts: Counter[str], given: str | None) -> str | None:
    """`date`, with any order of day and month; or None, with a warning, if that is in doubt."""
    texts = [text for text in counts if loosely(text) not in NO_NUMBER]
    stated, orders = (given or "").partition(":")[2], date_orders(texts)
    order = stated or (min(orders) if orders and len(orders) == 1 else None)
    # In a column that is said to hold dates, coding refuses the cell at fault.
    to_try = () if (given or "").startswith("date") else texts
    if (unread := next((text for text in to_try if seconds_of(text, order) is None), None)) is None:
        return f"date:{order}" if order else "date"
    logger.warning(
        f"The column {name!r} is left out: {unread!r} is no date, or either of its day and month "
        f"may be first. To learn from it, give `column_type={name}=date:dmy` or date:mdy."
    )
    return None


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
    all_differ = len(counts) == counts.total() and (len(counts) > 5 or loosely(name) == "id")
    # Codes such as 5B recur and are whole, as few measurements such as 5.2 kg are.
    like_codes = counts.total() > 3 * len(counts) and not any(
        "." in t or "," in t or " " in t for t in counts
    )
    if len(counts) > 10 and not like_codes and all(map(_WITH_UNIT.fullmatch, counts)):
        units = {re.sub(r"[\d.,<>~+\s-]", "", text) for text in counts}
        if len(units) <= 3 and all(units):
            chunk = next(chunk for chunk in chunks if place in chunk.texts)
            row = int(np.argmax(chunk.texts[place] != ""))
            raise not_a_number(chunk, row, name, chunk.texts[place][row])
    if all_differ or len(counts) > max(_FEW, counts.total() / 2):
        use = f"to learn from it, `column_type={name}=category`"
        return f"its text differs from row to row, like an id or a note. {carry}; {use}"
    return None


def _are_dates(counts: Counter[str]) -> bool:
    texts = [text for text in counts if loosely(text) not in NO_NUMBER]
    return bool(texts) and all(map(looks_like_date, texts))


def _looks_like_notes(counts: Counter[str]) -> bool:
    """Many different phrases, of three words or more on average."""
    return len(counts) > 10 and sum(len(text.split()) for text in counts) >= 3 * len(counts)


def _counts_rows(chunks: Sequence[RawChunk], place: int) -> bool:
    values = np.asarray(chunks[0].x)[:, place]
    return len(values) > 10 and values[1] - values[0] == 1 and bool((np.diff(values) == 1).all())
