"""Deciding what each column of a table holds."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ladder.base import listed, logger
from ladder.features._coding import NO_NUMBER, PERHAPS_ZERO, UNIT, limit_in, numbers_in, unit_in
from ladder.features._dates import date_orders, looks_like_date, seconds_of
from ladder.io import Columns, RawChunk, cell_text, loosely, usual_spellings

_FEW = 30


def find_columns(chunks: Sequence[RawChunk], contents: Columns) -> Columns:
    """The columns worth learning from. The chunks have the same columns, in the same order.

    `contents` are those already known to hold free text or photos.
    """
    names = chunks[0].names or ()
    columns: Columns = {}
    for place, name in enumerate(names):
        if name in contents:
            columns[name] = contents[name]
            continue
        given = chunks[0].types.get(name)
        written = Counter(chain(*(c.texts[place].tolist() for c in chunks if place in c.texts)))
        del written[""]
        if given in (None, "string", "number") and (unit := _unit(chunks, place, written)):
            columns[name] = UNIT + unit
            continue
        counts = _categories(chunks, place, name, given, written)
        guessed = given in (None, "string", "declared")
        if counts and (_are_dates(counts) if guessed else str(given).startswith("date")):
            columns |= {name: kind} if (kind := _date_kind(name, counts, given)) else {}
            continue
        reason = _reason_to_leave_out(chunks, place, name, counts) if guessed else None
        if reason or given == "text":
            logger.warning("The column %r is left out: %s.", name, reason or "it is free text")
            continue
        columns[name] = None if counts is None else _spelt_once(name, counts, given)
    return columns


def _numbers(chunks: Sequence[RawChunk], place: int) -> np.ndarray:
    numbers = np.concatenate([np.asarray(chunk.x)[:, place] for chunk in chunks])
    return numbers[~np.isnan(numbers)]


def _unit(chunks: Sequence[RawChunk], place: int, texts: Counter[str]) -> str:
    """The commonest, if the column's texts are measurements. Coding refuses any other unit."""
    if 2 * sum(text[:1].isalpha() for text in texts) > len(texts):
        return ""
    words = [text for text in texts if loosely(text) not in NO_NUMBER]
    units = Counter(map(unit_in, sorted(words)))
    if not words or "" in units or len(units) > 3:
        return ""
    unit, is_spaced = units.most_common(1)[0][0], any(" " in text for text in words)
    # Codes such as 5B are few and whole, and so are the sizes of packs, in g and kg.
    signs = len(words) > 10, is_spaced or any("." in text or "," in text for text in words)
    if not (any(signs) if len(units) == 1 else all(signs)):
        return ""
    # Beside bare numbers, the k of 5k is no unit, and the o of 7o is a slip.
    is_unit = is_spaced and unit not in ("k", "M", "bn", "mio", "million")
    return unit if is_unit or not len(_numbers(chunks, place)) else ""


def _spelt_once(name: str, counts: Counter[str], given: str | None) -> tuple[str, ...]:
    """Categories that differ only in case or spaces are one, unless that leaves only one."""
    usual = usual_spellings(counts)
    if given in ("category", "declared") or len(set(usual.values())) == 1:
        return tuple(sorted(counts))
    if respelt := [f"{text!r} as {usual[text]!r}" for text in usual if usual[text] != text]:
        logger.warning(
            f"The column {name!r} reads {listed(respelt, 3)}. `column_type={name}=category` keeps "
            "them apart."
        )
    return tuple(sorted(set(usual.values())))


def _categories(
    chunks: Sequence[RawChunk], place: int, name: str, given: str | None, counts: Counter[str]
) -> Counter[str] | None:
    """The `counts` of a column's texts and numbers, or None if it is one of numbers."""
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
        return None
    all_differ = len(counts) == counts.total() and (len(counts) > 5 or loosely(name) == "id")
    if all_differ or len(counts) > max(_FEW, counts.total() / 2):
        use = f"to learn from it, `column_type={name}=category`"
        return f"its text differs from row to row, like an id or a note. {carry}; {use}"
    return None


def _are_dates(counts: Counter[str]) -> bool:
    texts = [text for text in counts if loosely(text) not in NO_NUMBER]
    return bool(texts) and all(map(looks_like_date, texts))
