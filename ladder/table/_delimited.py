"""CSV, TSV and their relatives."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import IO

import numpy as np

from ladder.base import BadInput
from ladder.table._bytes import open_text
from ladder.table._cells import is_blank
from ladder.table._footer import may_be_footer
from ladder.table._header import HEAD_ROWS, find_header
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._rows import Row, RowReader
from ladder.table._table import Source, Table

_SEPARATORS = "\t;|, "  # Earlier ones win a tie, since commas and spaces also occur inside cells.
_EXCEL_HINT = re.compile(r'\ufeff?"?sep=(.)"?\s*', re.I)
#: The first block is small, as it is parsed slowly to learn which columns hold numbers.
_FIRST_BLOCK, _BLOCK = 1 << 16, 1 << 24
_EMPTY = "\t;|, \r\n\0\x1a`"


def read_delimited(path: Path, request: ReadRequest) -> Iterator[Table]:
    """Yield the tables of a text file, a block at a time.

    Polars reads the regular blocks. `csv`, which can name a row at fault, reads the rest.
    """
    csv.field_size_limit(2**31 - 1)
    with open_text(path, request.options.encoding) as text:
        head = [line.removeprefix("\ufeff") for line in islice(text, HEAD_ROWS)]
        if not "".join(head):
            raise BadInput(f"{path} is empty. Save or export it again.")
        if hint := _EXCEL_HINT.fullmatch(head[0]):
            separator = hint[1]
        else:
            separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, request))
        line_end = head[0][len(head[0].rstrip("\r\n")) :] or "\n"
        source = Source(path, separator=separator, encoding=text.encoding, line_end=line_end)
        block, reader, line = "".join(head) + _block(text, _FIRST_BLOCK), None, 1
        while block:
            if reader and (table := _quickly(block, line, separator, reader)):
                block, line = _block(text, _BLOCK), line + len(table)
                yield table
                continue
            rows, line = _rows(block, text, line, separator, path)
            reader = reader or RowReader(rows[:HEAD_ROWS], source, request)
            block = _block(text, _BLOCK)
            yield from reader.tables(rows, last=not block.strip(_EMPTY))


def _block(text: IO[str], size: int) -> str:
    return text.read(size) + text.readline()


def _quickly(block: str, line: int, separator: str, reader: RowReader) -> Table | None:
    """Parse a block with Polars, or return None unless each line is a complete row of data."""
    names = reader.header.names
    data = bare = block.encode()
    if b'"' in data:
        edge = re.escape(separator)
        bare = re.sub(f'"(?<![^\n{edge}]")(?:[^"\n]|"")*"(?![^\r\n{edge}])'.encode(), b"", data)
    rows = _count("\n", data) + (not data.endswith(b"\n"))
    last = block[block.rfind("\n", 0, -1) + 1 :].rstrip("\r\n").rpartition("\r")[2]
    if (
        not separator.isascii()
        or b'"' in bare
        or _count(separator, bare) != rows * (len(names) - 1)
        or may_be_footer(next(csv.reader([last], delimiter=separator)))
    ):
        return None
    # Until the decimal mark is known, only a block without a point can be read as numbers.
    has_plain_numbers = reader.decimal == "." or b"." not in bare
    numeric = reader.footer.numeric.intersection(reader.header.numeric) if has_plain_numbers else ()
    cells = _parsed(data, separator, len(names), set(numeric))
    if not cells or len(cells[0]) != rows or _has_other_rows(cells, names):
        return None
    return reader.table(np.arange(line, line + rows), cells)


def _count(letter: str, data: bytes) -> int:
    # This is three times as fast as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(letter)))


def _parsed(data: bytes, separator: str, width: int, numeric: set[int]) -> list[pl.Series]:
    """Return the `numeric` columns as floats if they are plain numbers, and the rest as text."""
    read = partial(pl.read_csv, data, has_header=False, separator=separator)
    for floats in (numeric, set()) if numeric else (numeric,):
        with suppress(pl.exceptions.PolarsError):
            schema = {str(at): pl.Float64 if at in floats else pl.String for at in range(width)}
            return read(schema=schema).get_columns()
    return []


def _has_other_rows(cells: list[pl.Series], names: list[str]) -> bool:
    """Whether some row is empty or repeats the header."""
    is_empty = pl.Series(np.ones(len(cells[0]), bool))
    for column in cells:
        is_text = column.dtype == pl.String
        is_empty &= column.fill_null("").str.strip_chars() == "" if is_text else column.is_null()
        if not is_empty.any():
            break
    repeats_header = cells[0].dtype == pl.String and (cells[0] == names[0]).any()
    return is_empty.any() or repeats_header


def _fit(head: list[str], separator: str, request: ReadRequest) -> tuple[int, bool, float]:
    """Score how well a separator splits the first lines. A higher score is better.

    The score is the number of expected names in the header, then whether there are several columns,
    then the share of rows that have the commonest width.
    """
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [row for row in rows if not all(map(is_blank, row))]
    if not rows:
        return 0, False, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    names = find_header(rows, request)[1]
    # Under a header of one word, spaces are those of a column of texts.
    if separator == " " and (width == 1 or (len(rows[0]) == 1 and not names)):
        return 0, False, 0
    return names, width > 1, round(count / len(rows), 1) - (separator == " ")


def _rows(
    block: str, rest: IO[str], first: int, separator: str, path: Path
) -> tuple[list[Row], int]:
    """The rows that begin in a block, and the number of the line after them."""
    lines = io.StringIO(block, newline="").readlines()
    source, again = tee(chain(lines, rest))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        while (done := reader.line_num) < len(lines):
            cells = next(reader)
            written = list(islice(again, reader.line_num - done))
            if len(written) > 1 and _swallowed_rows(written, cells, separator):
                raise csv.Error
            rows.append((first + done, cells))
    except csv.Error:
        raise BadInput(
            f'{path}, row {first + done}: a quotation mark (") opens a cell and nothing closes it. '
            "Close or remove it."
        ) from None
    return rows, first + done


def _swallowed_rows(lines: list[str], cells: list[str], separator: str) -> bool:
    """Return whether a stray quotation mark seems to have joined several rows into one."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return any(line.count(separator) >= len(cells) - 1 for line in lines[1:])
    # Prose has commas too, but hardly a row's number of them on every line.
    return len(cells) > 2 and all(line.count(separator) == len(cells) - 1 for line in lines)
