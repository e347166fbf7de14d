"""Telling the totals and notes below a table from its last rows of data."""

import re
from collections.abc import Sequence

import numpy as np

from ladder.base import Cell
from ladder.table._cells import cell_text, is_blank
from ladder.table._header import Header
from ladder.table._numbers import MISSING, is_number, read_number
from ladder.table._request import ReadRequest
from ladder.table._table import Table

FOOTER_ROWS = 12
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|合計|合计|count|sd|std"
    r"|(min|max)(imum)?|(?P<mean>mean|average|avg|median|mittelwert|moyenne|平均))[:.]?"
)
_NOTE = re.compile(r"[*†©#] ?\S+ .*|(sources?|notes?|exported|generated|printed)\b.+|.*:", re.I)
#: How far a footer's cell may be from its column's sum or mean, as a share of the column's size.
_SUM_TOLERANCE, _MEAN_TOLERANCE = 0.002, 0.2


def may_be_footer(cells: Sequence[Cell]) -> bool:
    """Return whether a row begins like a total, or has text and next to nothing else."""
    first, *more = [cell_text(cell) for cell in cells if not is_blank(cell)] or [""]
    is_lone = len(more) <= first.endswith(":") or (len(more) == 1 and _NOTE.fullmatch(first))
    return bool(_SUMMARY.fullmatch(first) or (is_lone and not is_number(first)))


class FooterFinder:
    """Keeps the sums of the rows read so far, against which a doubtful last row is judged.

    Attributes:
        count: The rows so far.
        numeric: The places of the columns that have held nothing but numbers.
    """

    def __init__(
        self,
        header: Header,
        first_rows: Sequence[Sequence[Cell]],
        request: ReadRequest,
        *,
        is_sheet: bool,
    ) -> None:
        self._header, self._first_rows, self._is_sheet = header, first_rows, is_sheet
        self._typed = {*request.options.column_types, *request.as_written}
        self._known_words = set(request.known_cells)
        self._sums, self._sizes = np.zeros((2, len(header.names)))
        self.count = 0
        self.numeric = {at for at in header.data if header.names[at] not in self._typed}

    def add(self, table: Table) -> None:
        """Take in the next rows of data."""
        self.count += len(table)
        self.numeric = {at for at in self.numeric if not table.columns[at].has_words}
        with np.errstate(all="ignore"):
            for at in self.numeric:
                self._sums[at] += (total := np.nansum(table.columns[at].numbers.values))
                self._sizes[at] += abs(total)
        label = [] if table.label_place is None else [table.label_place]
        for at in {*self._header.data, *label} - self.numeric:
            texts = table.columns[at].texts
            short = texts.filter(texts.str.len_bytes() < 16)
            self._known_words.update(short.filter(short.str.contains(f"^(?:{_SUMMARY.pattern})$")))

    def begins_at(self, cells: Sequence[Cell], decimal: str | None) -> bool:
        """Return whether the footer of totals or notes begins at this row.

        It does if the row's first cell is unlike those above it, or is followed by the columns'
        sums or means.
        """
        at, *more = (at for at, cell in enumerate(cells) if not is_blank(cell))
        word, header = cell_text(cells[at]), self._header
        if self.count < 2 or word in self._known_words:
            return False
        if at >= len(header.names) or (at in self.numeric and len(header.data) > 1):
            return word.lower() not in MISSING and word[:1] not in "<>≤≥"
        if not (summary := _SUMMARY.fullmatch(word)):
            return self._is_note(word, at, len(cells))
        places = [place for place in more if place in self.numeric and self._sizes[place]]
        numbers = np.array([_number(cells[place], decimal) for place in places], float)
        factor, tolerance = (
            (self.count, _MEAN_TOLERANCE) if summary["mean"] else (1, _SUM_TOLERANCE)
        )
        gaps = abs(numbers * factor - self._sums[places])
        fits = (gaps <= tolerance * self._sizes[places])[~np.isnan(numbers)]
        return at in self.numeric or not more or bool(fits.any() and fits.mean() >= 0.5)

    def _is_note(self, text: str, at: int, length: int) -> bool:
        """Whether a lone text is a phrase where the rows above have none, or in a short row."""
        header = self._header
        if not (_NOTE.fullmatch(text) or (" " in text and at != header.label)):
            return False
        if length < len(header.names) - 1 and not self._is_sheet:
            return True
        rows = [row for row in self._first_rows if sum(not is_blank(cell) for cell in row) > 1]
        with_phrases = sum(" " in cell_text(row[at]) for row in rows if row[at:])
        may_hold_phrases = header.data == [at] or header.names[at] in self._typed
        return 2 * with_phrases < len(rows) and not may_hold_phrases


def _number(cell: Cell, decimal: str | None) -> float | None:
    return read_number(cell_text(cell), (isinstance(cell, str) and decimal) or ".")
