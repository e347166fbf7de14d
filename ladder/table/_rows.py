"""Turning the rows of a text file or a sheet into tables, leaving out only what cannot be data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, takewhile

import numpy as np

from ladder.base import BadInput, Cell, listed, logger
from ladder.table._cells import cell_text, is_blank
from ladder.table._column import Column, decimal_mark_of
from ladder.table._footer import FOOTER_ROWS, FooterFinder, may_be_footer
from ladder.table._header import find_header, header_names, header_of, is_data
from ladder.table._numbers import MISSING, is_number
from ladder.table._places import Places
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._table import NoRows, Source, Table

#: A row is its line number in the file, and its cells.
Row = tuple[int, Sequence[Cell]]

_CHUNK_CELLS = 1 << 21
_FEWEST_CHUNK_ROWS, _MOST_CHUNK_ROWS = 256, 50_000
_BRACKETS = re.compile(r"\[[^\d].*\]|\([^\d$€£¥.,].*\)")  # Not (12), a negative number.
_UNIT = re.compile(r"[^\d\s<>≤≥]\S{0,9}")


class RowReader:
    """Finds the header among a file's first rows, `head`, and then reads the rows below it.

    The rows of a sheet may end early, or have notes beside the table.

    Attributes:
        decimal: The table's decimal mark, once some cell has shown it.
        point_is_usual: Whether 1.234 may be taken as a fraction when no other cell settles it.
        footer: Detects totals below the table, and tracks which columns have held only numbers.
    """

    def __init__(self, head: Sequence[Row], source: Source, request: ReadRequest) -> None:
        self.origin, self._options = str(source.path), request.options
        self.decimal = request.options.decimal
        self.point_is_usual = source.separator not in (None, ";") and request.usual_decimal != ","
        if not (filled := [row for row in head if not _is_empty(row[1])]):
            raise BadInput(f"{self.origin} is empty. Save or export it again.")
        place, _ = find_header([cells for _, cells in filled], request)
        self._written, self._below = header_names(filled[place][1]), filled[place][0]
        first_rows = [cells for _, cells in filled[place + 1 :]]
        if request.by_position and not request.needs_labels and is_data(filled[0][1]):
            logger.info("%s has no header, so its first row is read as an example.", self.origin)
            width = max(len(header_names(cells)) for _, cells in filled)
            self._written, self._below = [f"column {n + 1}" for n in range(width)], 0
        elif place:
            logger.info(
                f"The header of {self.origin} is row {self._below}; what is above is skipped."
            )
        self.header = header_of(self._written, request, self.origin)
        self._source = replace(source, header=self._below)
        if self._below and _holds_units(first_rows):
            self._below = filled[place + 1][0]
            logger.warning("Skipped row %d of %s: it holds units.", self._below, self.origin)
        self.footer = FooterFinder(self.header, first_rows, request, is_sheet=bool(source.sheet))

    def tables(self, rows: Sequence[Row], *, last: bool = True) -> Iterator[Table]:
        """Read some of the rows, in order. Only the `last` of all may end in a footer."""
        rows = [row for row in rows if row[0] > self._below]
        tail = islice((row for row in reversed(rows) if not _is_empty(row[1])), FOOTER_ROWS * last)
        doubtful = list(takewhile(lambda row: may_be_footer(row[1]), tail))[::-1]
        starts = [0, *map(rows.index, doubtful), len(rows)]
        for number, (start, end) in enumerate(pairwise(starts)):
            if number and self.footer.begins_at(rows[start][1], self.decimal):
                lines = listed([line for line, _ in doubtful[number - 1 :]], FOOTER_ROWS)
                logger.warning(f"Skipped {self.origin}, row {lines}: it holds totals or notes.")
                break
            yield from self._read(rows[start:end])
        if last and not self.footer.count:
            raise NoRows(self.origin)

    def table(self, lines: np.ndarray, cells: Sequence[pl.Series]) -> Table:
        """Return the table of some rows, given the cells of each column as text or numbers."""
        places, names = Places(self.origin, lines), self.header.names
        if self.decimal is None:
            voters = (Column("", cells[at], places) for at in self.header.data)
            self.decimal = decimal_mark_of(voters, point_is_usual=self.point_is_usual)
        columns = zip(names, cells, strict=True)
        return self._finished([Column(*pair, places, self.decimal) for pair in columns], places)

    def _finished(self, columns: Sequence[Column], places: Places) -> Table:
        header = self.header
        named = tuple(
            column if column.cells.name == name else replace(column, cells=column.cells.alias(name))
            for column, name in zip(columns, self._written, strict=True)
        )
        table = Table(named, places, self._options, header.label, header.id, source=self._source)
        self.footer.add(table)
        return table

    def _read(self, rows: Sequence[Row]) -> Iterator[Table]:
        body = self._data_rows(rows)
        size = np.clip(_CHUNK_CELLS // len(self._written), _FEWEST_CHUNK_ROWS, _MOST_CHUNK_ROWS)
        # A sheet is in memory already, and one table gives each of its columns one type.
        while block := list(islice(body, None if self._source.sheet else int(size))):
            lines, cells = zip(*block, strict=True)
            columns = list(zip(*cells, strict=True))
            if self._source.sheet:
                yield self._table_of_sheet(np.array(lines), columns)
            else:
                yield self.table(np.array(lines), list(map(_text_cells, self._written, columns)))

    def _table_of_sheet(self, lines: np.ndarray, cells: Sequence[Sequence[Cell]]) -> Table:
        places = Places(self.origin, lines)
        if self.decimal is None:
            texts = ([c for c in cells[at] if isinstance(c, str)] for at in self.header.data)
            voters = (Column("", _text_cells("", column), places) for column in texts)
            self.decimal = decimal_mark_of(voters, point_is_usual=self.point_is_usual)
        columns = zip(self.header.names, cells, strict=True)
        return self._finished([Column.of(*pair, places, self.decimal) for pair in columns], places)

    def _data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        names, empty, is_sheet = self._written, [], bool(self._source.sheet)
        width = len(names)
        # The header recurs in joined files.
        repeated = names[0] if any(name[:1].isalpha() for name in names) else None
        # People leave out the last separator of a row whose last cell, the label, is blank.
        least = 0 if is_sheet else width - (self.header.label == width - 1)
        for line, cells in rows:
            if _is_empty(cells[:width] if is_sheet else cells):
                empty.append(line)
            elif len(cells) < least or not (is_sheet or all(map(is_blank, cells[width:]))):
                raise BadInput(
                    f"{self.origin}, row {line}: there are {len(cells)} cells, but the header "
                    f"names {width} columns. Give each row a cell for every column, put quotes "
                    "around a cell that holds the separator, and delete any notes."
                )
            elif cell_text(cells[0]) == repeated and header_names(cells) == names:
                logger.info("Skipped row %d of %s, which repeats the header.", line, self.origin)
            else:
                lacking = width - len(cells)
                yield line, [*cells[:width], *[""] * lacking] if lacking else cells
        if empty:
            logger.info("Skipped the empty rows of %s: %s.", self.origin, listed(empty, 100))


def _text_cells(name: str, cells: Sequence[str]) -> pl.Series:
    return pl.Series(name, [cell or None for cell in cells], pl.String)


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
        if text.lower() in MISSING or is_number(text):
            continue
        below = [cell for row in rows[1:] for cell in row[at : at + 1] if not is_blank(cell)]
        if text not in below and 2 * sum(map(is_number, below)) > len(below):
            numeric |= {at} if _UNIT.fullmatch(text) or _BRACKETS.fullmatch(text) else set()
    return bool(numeric) and all(at in numeric or _BRACKETS.fullmatch(units[at]) for at in units)
