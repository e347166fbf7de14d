"""Turning the rows of a text table or a sheet into chunks, leaving out only what cannot be data."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise, takewhile
from typing import Any

import numpy as np

from ladder.base import BadInput, Cell, listed, logger
from ladder.config import ReadOptions
from ladder.io._cells import cell_text, distinct, is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._header import Header, assign_columns, find_header, header_names, is_data
from ladder.io._numbers import MISSING, NumberReader, is_number

Row = tuple[int, Sequence[Cell]]  # Its number in the file, and its cells.

_CHUNK_CELLS = 1 << 19
_CHUNK_ROWS = (64, 20_000)
_FOOTER_ROWS = 12
_BRACKETS = re.compile(r"\[[^\d].*\]|\([^\d$€£¥.,].*\)")  # Not (12), a negative number.
_UNIT = re.compile(r"[^\d\s<>≤≥]\S{0,9}")
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|合計|合计|count|sd|std"
    r"|(min|max)(imum)?|(?P<mean>mean|average|avg|median|mittelwert|moyenne|平均))[:.]?"
)
_NOTE = re.compile(r"[*†©#] ?\S+ .*|(sources?|notes?|exported|generated|printed)\b.+|.*:", re.I)


class Table:
    """Finds the header among a table's first rows, `head`, and then reads the rows below it.

    `ragged` rows, which are those of a sheet, may end early, or have notes beside the table.
    """

    def __init__(
        self,
        head: Sequence[Row],
        origin: str,
        request: ReadRequest,
        numbers: NumberReader,
        *,
        ragged: bool = False,
    ) -> None:
        self.origin, self.numbers, self._request, self._ragged = origin, numbers, request, ragged
        if not (filled := [row for row in head if not _is_empty(row[1])]):
            raise BadInput(f"{origin} is empty. Save or export it again.")
        place, _ = find_header([cells for _, cells in filled], request)
        names, self._below = header_names(filled[place][1]), filled[place][0]
        self._head = [cells for _, cells in filled[place + 1 :]]
        by_position = request.shape and request.columns is None and not request.labels
        if by_position and is_data(filled[0][1]):
            logger.info("%s has no header, so its first row is read as an example.", origin)
            width = max(len(header_names(cells)) for _, cells in filled)
            names, self._below = [f"column {n + 1}" for n in range(width)], 0
        elif place:
            logger.info(f"The header of {origin} is row {self._below}; what is above is skipped.")
        self.header = assign_columns(names, request, origin, self._head)
        if sheet := request.sheet:
            sheet.names, sheet.header = names, self._below
            sheet.label, sheet.id = self.header.label, self.header.id
        if self._below and _holds_units(self._head):
            self._below = filled[place + 1][0]
            logger.warning("Skipped row %d of %s: it holds units.", self._below, origin)
        #: The features that have held nothing but numbers, by their place in a row.
        self.numeric = [at for at in self.header.features if names[at] not in self.header.types]
        self._categories: set[str] = set()  # Those that read like a total.
        self._count, self._sums = 0, np.zeros((2, len(self.header.features)))

    def chunks(self, rows: Sequence[Row], *, last: bool = True) -> Iterator[RawChunk]:
        """Read some of the rows, in order. Only the `last` of all may end in a footer."""
        if sheet := self._request.sheet:
            sheet.rows.update(rows)
        rows = [row for row in rows if row[0] > self._below]
        tail = islice((row for row in reversed(rows) if not _is_empty(row[1])), _FOOTER_ROWS * last)
        doubtful = list(takewhile(lambda row: self.may_be_footer(row[1]), tail))[::-1]
        starts = [0, *map(rows.index, doubtful), len(rows)]
        for number, (start, end) in enumerate(pairwise(starts)):
            if number and self._begins_footer(rows[start][1]):
                lines = listed([line for line, _ in doubtful[number - 1 :]], _FOOTER_ROWS)
                logger.warning(f"Skipped {self.origin}, row {lines}: it holds totals or notes.")
                break
            yield from self._read(rows[start:end])
        if last and not self._count:
            raise BadInput(f"{self.origin} has a header but no rows below it.")

    def chunk(
        self, lines: np.ndarray, cells: Mapping[int, np.ndarray], numbers: np.ndarray
    ) -> RawChunk:
        """`cells` are some columns as they are written, and `numbers` has the other features."""
        reading = self.header, self.numbers, self._request.options
        chunk = table_chunk(self.origin, cells, numbers, *reading, lines=lines)
        with_text = {self.header.features[place] for place in chunk.texts}
        self.numeric = [at for at in self.numeric if at not in with_text]
        for texts in (*chunk.texts.values(), *([] if chunk.labels is None else [chunk.labels])):
            words = (word.strip() for word in set(texts) if isinstance(word, str))
            self._categories.update(filter(_SUMMARY.fullmatch, words))
        self._count += len(chunk)
        with np.errstate(all="ignore"):
            sums = numbers.sum(axis=0)
            gaps = np.isnan(sums)
            sums[gaps] = np.nansum(numbers[:, gaps], axis=0)
            self._sums += sums, abs(sums)
        return chunk

    def may_be_footer(self, cells: Sequence[Cell]) -> bool:
        """Whether a row begins like a total, or has text and next to nothing else."""
        first, *more = [cell_text(cell) for cell in cells if not is_blank(cell)] or [""]
        is_lone = len(more) <= first.endswith(":") or (len(more) == 1 and _NOTE.fullmatch(first))
        return bool(_SUMMARY.fullmatch(first) or (is_lone and not is_number(first)))

    def _read(self, rows: Sequence[Row]) -> Iterator[RawChunk]:
        body = self._data_rows(rows)
        size = int(np.clip(_CHUNK_CELLS // len(self.header.names), *_CHUNK_ROWS))
        while block := list(islice(body, size)):
            lines, cells = zip(*block, strict=True)
            if sheet := self._request.sheet:
                sheet.data += lines
            numbers = np.empty((len(block), len(self.header.features)))
            yield self.chunk(np.array(lines), dict(enumerate(np.array(cells, object).T)), numbers)

    def _data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        names, empty = self.header.names, []
        width = len(names)
        # The header recurs in joined files.
        repeated = names[0] if any(name[:1].isalpha() for name in names) else None
        # People leave out the last separator of a row whose last cell, the label, is blank.
        least = 0 if self._ragged else width - (self.header.label == width - 1)
        for line, cells in rows:
            if _is_empty(cells):
                empty.append(line)
            elif len(cells) < least or not (self._ragged or all(map(is_blank, cells[width:]))):
                raise BadInput(
                    f"{self.origin}, row {line}: there are {len(cells)} cells, but the header "
                    f"names {width} columns. Give each row a cell for every column, put quotes "
                    "around a cell that holds the separator, and delete any notes."
                )
            elif cell_text(cells[0]) == repeated and tuple(header_names(cells)) == names:
                logger.info("Skipped row %d of %s, which repeats the header.", line, self.origin)
            else:
                lacking = width - len(cells)
                yield line, [*cells[:width], *[""] * lacking] if lacking else cells
        if empty:
            logger.info("Skipped the empty rows of %s: %s.", self.origin, listed(empty, 100))

    def _begins_footer(self, cells: Sequence[Cell]) -> bool:
        """Its first cell is unlike those above it, or stands before the columns' sums or means."""
        at, *more = (at for at, cell in enumerate(cells) if not is_blank(cell))
        word, header = cell_text(cells[at]), self.header
        if self._count < 2 or word in self._categories | self._request.categories:
            return False
        if at >= len(header.names) or (at in self.numeric and len(header.features) > 1):
            return word.lower() not in MISSING and word[:1] not in "<>≤≥"
        if not (summary := _SUMMARY.fullmatch(word)):
            return self._is_note(word, at, len(cells))
        cells = [*cells, *[""] * len(header.names)]
        found = np.array([self.numbers.read_cell(cells[at])[0] for at in header.features])
        (sums, sizes), is_mean = self._sums, bool(summary["mean"])
        gaps = abs(found * (self._count if is_mean else 1) - sums)
        fits = (gaps <= (0.2 if is_mean else 0.002) * sizes)[~np.isnan(found) & (sizes > 0)]
        return at in self.numeric or not more or bool(fits.any() and fits.mean() >= 0.5)

    def _is_note(self, text: str, at: int, length: int) -> bool:
        """Whether a lone text is a phrase where the rows above have none, or in a short row."""
        header, head = self.header, self._head
        if not (_NOTE.fullmatch(text) or (" " in text and at != header.label)):
            return False
        if length < len(header.names) - 1 and not self._ragged:
            return True
        alike = sum(" " in cell_text(row[at]) for row in head if row[at:] and _is_data(row))
        is_text = header.features == [at] or header.types.get(header.names[at]) == "text"
        return 2 * alike < sum(map(_is_data, head)) and not is_text


def _is_data(cells: Sequence[Cell]) -> bool:
    return sum(not is_blank(cell) for cell in cells) > 1


def table_chunk(
    origin: str,
    cells: Mapping[int, np.ndarray],
    numbers: np.ndarray,
    header: Header,
    reader: NumberReader,
    options: ReadOptions,
    **position: Any,
) -> RawChunk:
    """Read into `numbers` the features among `cells`, which are columns by their place in a row."""
    names = tuple(header.names[at] for at in header.features)
    chunk = RawChunk(origin, numbers, names=names, types=header.types, **position)
    written = {n: cells[at] for n, at in enumerate(header.features) if at in cells}
    for n in [n for n in written if header.types.get(names[n], "number") != "number"]:
        values, places = distinct(written.pop(n))
        texts = ("" if text.lower() in MISSING else text for text in map(cell_text, values))
        numbers[:, n], chunk.texts[n] = np.nan, np.fromiter(texts, object)[places]
    if parsed := list(written):
        block = np.stack(list(written.values()), axis=1)
        numbers[:, parsed], found = reader.read(
            block, lambda row, n: chunk.where(row, names[parsed[n]])
        )
        chunk.texts.update({parsed[n]: column for n, column in found.items()})
    id_name = None if header.id is None else header.names[header.id]
    return replace(
        chunk,
        labels=None if header.label is None else cells[header.label].copy(),
        ids=None if header.id is None else list(map(cell_text, cells[header.id])),
        options=replace(options, id_column=id_name, decimal=reader.mark),
    )


def _is_empty(cells: Sequence[Cell]) -> bool:
    return all(map(is_blank, cells)) or (len(cells) == 1 and str(cells[0]).startswith("```"))


def _holds_units(rows: Sequence[Sequence[Cell]]) -> bool:
    """Whether the first row is a ruler, or has only units: in brackets, or above numbers."""
    texts = {at: text for at, text in enumerate(map(cell_text, rows[0] if rows else ())) if text}
    units = {at: text for at, text in texts.items() if text.strip("-")}
    if not units:
        return bool(texts) and all(len(text) > 2 for text in texts.values())
    numeric = set()
    for at, text in units.items():
        below = [cell for row in rows[1:] for cell in row[at : at + 1] if not is_blank(cell)]
        is_word = text.lower() not in MISSING and not is_number(text) and text not in below
        if is_word and 2 * sum(map(is_number, below)) > len(below):
            numeric |= {at} if _UNIT.fullmatch(text) or _BRACKETS.fullmatch(text) else set()
    return bool(numeric) and all(at in numeric or _BRACKETS.fullmatch(units[at]) for at in units)
