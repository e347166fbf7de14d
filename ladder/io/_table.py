"""Turning the rows of a text table or a sheet into chunks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ladder.base import BadInput, Cell, listed, logger
from ladder.io._cells import cell_text, is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._header import HEAD_ROWS, Header, assign_columns, find_header, header_names, is_data
from ladder.io._numbers import NumberReader

Row = tuple[int, Sequence[Cell]]  # Its number in the file, and its cells.

_CHUNK_CELLS = 1 << 19
_CHUNK_ROWS = (64, 20_000)
_UNIT = re.compile(r"-+|\[[^\d].*\]|\([^\d$€£¥.,].*\)")  # Not (12), a negative number.
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|合計|合计):?", re.I)


def table_chunks(
    rows: Iterator[Row],
    origin: str,
    request: ReadRequest,
    numbers: NumberReader,
    *,
    ragged: bool = False,
) -> Iterator[RawChunk]:
    """Read a table. `ragged` rows may leave out their last cells, as those of a sheet do."""
    rows = _filled(rows, origin)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise BadInput(f"{origin} is empty. Save or export it again.")
    place, _ = find_header([cells for _, cells in head], request)
    names, first = header_names(head[place][1]), place + 1
    if request.shape and request.columns is None and not request.labels and is_data(head[0][1]):
        logger.info("%s has no header, so its first row is read as an example.", origin)
        width = max(len(header_names(cells)) for _, cells in head)
        names, first = [f"column {n + 1}" for n in range(width)], 0
    header = assign_columns(names, request, origin)
    if first > 1:
        logger.info(
            "The header of %s is row %d; what is above it is skipped.", origin, head[place][0]
        )
    if first and head[first:] and _holds_units(head[first][1]):
        logger.warning("Skipped row %d of %s: it holds units.", head[first][0], origin)
        first += 1
    body = _without_total(_squared(chain(head[first:], rows), header, origin, ragged), origin)
    size = int(np.clip(_CHUNK_CELLS // len(names), *_CHUNK_ROWS))
    if not (block := list(islice(body, size))):
        raise BadInput(f"{origin} has a header but no rows below it.")
    while block:
        yield _chunk(block, header, origin, request, numbers)
        block = list(islice(body, size))


def _holds_units(cells: Sequence[Cell]) -> bool:
    return all(_UNIT.fullmatch(cell_text(cell)) for cell in cells if not is_blank(cell))


def _filled(rows: Iterator[Row], origin: str) -> Iterator[Row]:
    """Drop empty rows, and say so where they lie between others: later rows then move up."""
    gaps: list[int] = []
    pending: list[int] = []
    started = False
    for line, cells in rows:
        if all(map(is_blank, cells)) or (len(cells) == 1 and str(cells[0]).startswith("```")):
            pending += [line] if started else []
            continue
        started = True
        gaps += pending
        pending.clear()
        yield line, cells
    if gaps:
        logger.info("Skipped the empty rows of %s: %s.", origin, listed(gaps))


def _squared(rows: Iterator[Row], header: Header, origin: str, ragged: bool) -> Iterator[Row]:
    width = len(header.names)
    can_repeat = any(name[:1].isalpha() for name in header.names)  # Joined files repeat it.
    # People leave out the last separator of a row whose last cell, the label, is blank.
    least = 0 if ragged else width - (header.label == width - 1)
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < least or not all(map(is_blank, cells[width:])):
                raise BadInput(
                    f"{origin}, row {line}: there are {len(cells)} cells, but the header names "
                    f"{width} columns. Give each row a cell for every column, put quotes around "
                    "a cell that holds the separator, and delete notes in or below the table."
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        if (
            can_repeat
            and cells[0] == header.names[0]
            and tuple(header_names(cells)) == header.names
        ):
            logger.info("Skipped row %d of %s, which repeats the header.", line, origin)
        else:
            yield line, cells


def _without_total(rows: Iterator[Row], origin: str) -> Iterator[Row]:
    """Drop a last row that begins with a word such as Total, unless others begin so too."""
    last: Row | None = None
    totals = 0
    is_total = False
    for row in rows:
        if last:
            yield last
        last = row
        first = next(cell for cell in row[1] if not is_blank(cell))
        is_total = isinstance(first, str) and bool(_TOTAL.fullmatch(first.strip()))
        totals += is_total
    if last and is_total and totals == 1:
        logger.warning("Skipped the last row of %s, row %d: it holds totals.", origin, last[0])
    elif last:
        yield last


def _chunk(
    block: list[Row], header: Header, origin: str, request: ReadRequest, reader: NumberReader
) -> RawChunk:
    lines = np.array([line for line, _ in block])
    cells = np.array([row for _, row in block], object)
    names = tuple(header.names[place] for place in header.features)
    numbers, texts = reader.read(
        cells.take(header.features, axis=1),  # Unlike indexing, this keeps each row together.
        lambda row, column: f"{origin}, row {lines[row]}, column {names[column]!r}",
    )
    return RawChunk(
        origin,
        numbers,
        labels=None if header.label is None else cells[:, header.label].copy(),
        ids=None if header.id is None else [cell_text(cell) for cell in cells[:, header.id]],
        names=names,
        texts=texts,
        lines=lines,
        options=replace(
            request.options,
            id_column=None if header.id is None else header.names[header.id],
            decimal=reader.mark,
        ),
    )
