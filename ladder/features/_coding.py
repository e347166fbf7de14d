"""Matching a table's columns to those of training, with numbers in place of their text."""

import functools
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.data import ComputedRows, take
from ladder.features._dates import date_orders, seconds_of
from ladder.io import (
    CONTENT_TYPES,
    Columns,
    Notices,
    NumberReader,
    RawChunk,
    cell_text,
    distinct,
    loosely,
    match_names,
    read_number,
    require_columns,
    spelling_key,
)

PERHAPS_ZERO = {"none", "nd", "n.d"}
NO_NUMBER = {"", "-", "--", "–", "—", "missing", "unknown", "n.a"} | PERHAPS_ZERO
_LIMIT = re.compile(r"[<>≤≥]=?\s*(.*)")
_MEASURE = re.compile(
    r"([<>≤≥]=?)?\s*([-+−]?[\d.,][\d.,' ]*?(?:e[-+]?\d+)?)\s*([^\W\d_]\S*|[°‰]\S*)"
)
UNIT = "number:"


def coded(
    chunk: RawChunk, columns: Columns, optional: Collection[str], notices: Notices
) -> RawChunk:
    """A table with exactly `columns`, with categories as their numbers and dates as seconds.

    A blank is NaN, and so is a category that `columns` lacks. This uses `chunk` up.
    """
    if chunk.columns is not None and list(chunk.columns.items()) == list(columns.items()):
        return chunk
    if chunk.columns is None and chunk.names is None:
        if text := [
            name for name, categories in columns.items() if categories and not unit_of(categories)
        ]:
            raise BadInput(
                f"{chunk.origin} has no column names, but the training data had categories or "
                f"dates in {listed(text)}. Give a table with the same header."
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


def limit_in(text: str, mark: str | None) -> float | None:
    """A laboratory's `<0.5` is a number at that limit."""
    found = _LIMIT.fullmatch(text)
    return read_number(found[1], mark or ("," if "," in text else ".")) if found else None


def unit_of(kind: object) -> str:
    """The unit of a column of this kind, if it has one."""
    return kind.removeprefix(UNIT) if isinstance(kind, str) and kind.startswith(UNIT) else ""


def unit_in(text: str) -> str:
    """The `kg` of `12 Kg`, and the `day` of `3 days`. An M keeps its case, being no m."""
    unit = found[3].rstrip(".") if (found := _MEASURE.fullmatch(text)) else ""
    unit = unit.removesuffix("s") if len(unit) > 3 and unit.isalpha() else unit
    return unit if unit.startswith("M") else loosely(unit)


def numbers_in(chunk: RawChunk, place: int, name: str, unit: str = "") -> np.ndarray:
    """A column of numbers. Text is refused, but for limits, marks for none, and its unit."""
    numbers = np.asarray(chunk.x)[:, place]
    if place not in chunk.texts:
        return numbers
    values, places = distinct(chunk.texts[place])
    found = np.array([limit_in(text, chunk.options.decimal) for text in values], float)
    if measured := [at for at, text in enumerate(values) if unit and unit_in(text) == unit]:
        bare = np.array([[_MEASURE.sub(r"\2", values[at])] for at in measured], object)
        found[measured] = NumberReader(chunk.options.decimal, point_is_usual=True).read(
            bare, lambda n, _: chunk.where(int(np.argmax(places == measured[n])), name)
        )[0][:, 0]
    if chunk.types.get((chunk.names or ())[place]) != "number":
        for at, text in enumerate(values):
            if np.isnan(found[at]) and loosely(text) not in NO_NUMBER:
                raise BadInput(
                    f"{chunk.where(int(np.argmax(places == at)), name)}: {text!r} is not a number"
                    f"{' in ' * bool(unit)}{unit}. Correct or empty the cell, or delete the row if "
                    f"it holds units or notes. Or train with `column_type={name}=category`, with "
                    "=number to take such cells as blank, or with the column in `ignore_columns`."
                )
    return np.where(np.isnan(numbers), found[places], numbers)


def _spelt_out(chunk: RawChunk, rows: np.ndarray) -> RawChunk:
    """Some rows of a coded table, with its categories as text again."""
    x, texts = take(chunk.x, rows).astype(np.float64), {}
    for place, categories in enumerate((chunk.columns or {}).values()):
        if isinstance(categories, tuple):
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
    x = np.asarray(chunk.x)
    moved = places != list(range(x.shape[1]))
    if moved or chunk.texts or any(columns.values()):
        if moved or not chunk.texts:  # Beside texts, the numbers are a reader's own array.
            x = x.take([place or 0 for place in places], axis=1)
        for at, ((name, kind), place) in enumerate(zip(columns.items(), places, strict=True)):
            if place is None or name in optional:
                x[:, at] = np.nan
            elif kind in CONTENT_TYPES:  # The table keeps only whether the cell is filled.
                values, found = distinct_cells(chunk, place)
                x[:, at] = np.where(np.array(values, object) == "", np.nan, 1)[found]
            elif isinstance(kind, str) and not unit_of(kind):
                x[:, at] = _seconds(chunk, place, name, kind)
            elif isinstance(kind, tuple):
                x[:, at] = _category_numbers(chunk, place, name, kind, notices)
            elif place in chunk.texts:
                x[:, at] = numbers_in(chunk, place, name, unit_of(kind))
    if (infinite := np.isinf(x)).any():
        row, at = np.argwhere(infinite)[0]
        where, x = chunk.where(row, name := list(columns)[at]), np.where(infinite, np.nan, x)
        notices.warn("infinite", name, f"{where}: infinite values, such as this, count as missing.")
    return x


def _seconds(chunk: RawChunk, place: int, name: str, kind: str) -> np.ndarray:
    if chunk.names is None:  # A converted file has them as seconds.
        return np.asarray(chunk.x)[:, place]
    values, places = distinct_cells(chunk, place)
    stated = chunk.types.get(chunk.names[place], "").partition(":")[2]
    order, orders = stated or kind.partition(":")[2], date_orders(values) or set()
    if not order or (not stated and orders and order not in orders):
        order = min(orders) if len(orders) == 1 else ""
    seconds = np.full(len(values), np.nan)
    for at, text in enumerate(values):
        if loosely(text) not in NO_NUMBER:
            if (found := seconds_of(text, order)) is None:
                raise BadInput(
                    f"{chunk.where(int(np.argmax(places == at)), name)}: {text!r} is no date, or "
                    f"either of its day and month may be first. Correct it, or give "
                    f"`column_type={name}=date:dmy` or date:mdy."
                )
            seconds[at] = found
    return seconds[places]


def _category_numbers(
    chunk: RawChunk, place: int, name: str, categories: tuple[str, ...], notices: Notices
) -> np.ndarray:
    values, places = distinct_cells(chunk, place)
    exact, alike = _lookup(categories)
    codes = np.array([exact.get(text, np.nan) for text in values], float)
    for at in (at for at in np.flatnonzero(np.isnan(codes)) if values[at]):
        if len(close := alike.get(_key(values[at]), [])) == 1:
            codes[at] = close[0]
        elif notices.is_new("new category", name):
            logger.warning(
                "%s: the category %r was rare or absent in training. Such cells are read as blank.",
                chunk.where(int(np.argmax(places == at)), name),
                values[at],
            )
    return codes[places]


def distinct_cells(chunk: RawChunk, place: int) -> tuple[list[str], np.ndarray]:
    """A column's distinct cells as text, and each row's place among them."""
    numbers = np.asarray(chunk.x)[:, place]
    cells = chunk.texts[place].copy() if place in chunk.texts else np.full(len(chunk), "", object)
    cells[~np.isnan(numbers)] = numbers[~np.isnan(numbers)]
    values, places = distinct(cells)
    return list(map(cell_text, values)), places


@functools.lru_cache(256)
def _lookup(categories: tuple[str, ...]) -> tuple[dict[str, int], dict[str, list[int]]]:
    alike: dict[str, list[int]] = {}
    for number, text in enumerate(categories):
        alike.setdefault(_key(text), []).append(number)
    return {text: number for number, text in enumerate(categories)}, alike


def _key(text: str) -> str:
    """A code that a frame holds as 007 is read from a file as the number 7."""
    return spelling_key(text) if (number := read_number(text, ".")) is None else cell_text(number)
