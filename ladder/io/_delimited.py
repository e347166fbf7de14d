"""CSV, TSV and their relatives."""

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
from ladder.io._bytes import open_text
from ladder.io._cells import is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._frames import Frame
from ladder.io._header import HEAD_ROWS, find_header
from ladder.io._numbers import NumberReader
from ladder.io._table import Row, Table

_SEPARATORS = "\t;|, "  # Earlier ones win a tie, since commas and spaces also occur inside cells.
_EXCEL_HINT = re.compile(r'\ufeff?"?sep=(.)"?\s*', re.I)
_FIRST_BLOCK, _BLOCK = 1 << 16, 1 << 24  # The first shows what each column holds.
_EMPTY = "\t;|, \r\n\0\x1a`"
_USUAL_BLANKS = ["NA", "N/A", "n/a", "null", "NULL", "?", "#N/A", ""]


def read_delimited(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    """Polars reads the regular blocks. `csv`, which can name a row at fault, reads the rest."""
    csv.field_size_limit(2**31 - 1)
    with open_text(path, request.options.encoding) as text:
        head = [line.removeprefix("\ufeff") for line in islice(text, HEAD_ROWS)]
        if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
            separator = hint[1]
        else:
            separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, request))
        if head and (sheet := request.sheet):
            sheet.path, sheet.encoding, sheet.separator = path, text.encoding, separator
            sheet.line_end = head[0][len(head[0].rstrip("\r\n")) :] or "\n"
        point_is_usual = separator != ";" and request.training_decimal != ","
        numbers = NumberReader(request.options.decimal, point_is_usual=point_is_usual)
        block, table, line = "".join(head) + _block(text, _FIRST_BLOCK), None, 1
        while block:
            if table and not request.sheet and (chunk := _quickly(block, line, separator, table)):
                block, line = _block(text, _BLOCK), line + len(chunk)
                yield chunk
                continue
            rows, line = _rows(block, text, line, separator, path)
            table = table or Table(rows[:HEAD_ROWS], str(path), request, numbers)
            block = _block(text, _BLOCK)
            yield from table.chunks(rows, last=not block.strip(_EMPTY))
    if table is None:
        raise BadInput(f"{path} is empty. Save or export it again.")


def _block(text: IO[str], size: int) -> str:
    return text.read(size) + text.readline()


def _quickly(block: str, line: int, separator: str, table: Table) -> RawChunk | None:
    """The block's chunk, if each of its lines is a row of data with a cell for every column."""
    import polars as pl

    names, mark = table.header.names, table.numbers.mark
    data = bare = block.encode()
    if b'"' in data:
        edge = re.escape(separator)
        bare = re.sub(f'"(?<![^\n{edge}]")(?:[^"\n]|"")*"(?![^\r\n{edge}])'.encode(), b"", data)
    rows = _count("\n", data) + (not data.endswith(b"\n"))
    last = block[block.rfind("\n", 0, -1) + 1 :].rstrip("\r\n").rpartition("\r")[2]
    if (
        not (table.numeric and (mark or table.numbers.point_is_usual) and separator.isascii())
        or b'"' in bare
        or _count(separator, bare) != rows * (len(names) - 1)
        or table.may_be_footer(next(csv.reader([last], delimiter=separator)))
    ):
        return None
    frame = _parsed(data, separator, len(names), table.numeric, mark)
    if len(frame) != rows:
        return None
    texts = [frame.to_series(at) for at, kind in enumerate(frame.dtypes) if kind == pl.String]
    others = {int(column.name): column.to_numpy() for column in texts}
    for at in others:
        frame.replace_column(at, pl.Series(str(at), np.full(rows, np.nan)))
    found = frame[list(map(str, table.header.features))].to_numpy(order="c", writable=True)
    may_be_empty = np.isnan(found[np.isnan(found[:, 0])]).all(axis=1).any()
    if may_be_empty or any((column == names[int(column.name)]).any() for column in texts):
        return None
    if mark is None and (np.modf(found)[0] != 0)[np.isfinite(found)].any():
        table.numbers.mark = "."
    return table.chunk(np.arange(line, line + rows), others, found)


def _count(letter: str, data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(letter)))  # Thrice as fast.


def _parsed(data: bytes, separator: str, width: int, numeric: list[int], mark: str | None) -> Frame:
    """Those of the `numeric` columns that hold plain numbers as floats, and the rest as text."""
    import polars as pl

    schema, names = dict.fromkeys(map(str, range(width)), pl.String), list(map(str, numeric))
    read = partial(pl.read_csv, data, has_header=False, separator=separator)
    if mark != ",":
        with suppress(pl.exceptions.PolarsError):
            return read(schema=schema | dict.fromkeys(names, pl.Float64))
    with suppress(pl.exceptions.PolarsError):
        frame, cells = read(schema=schema), pl.col(names)
        cells = cells.str.replace_many([",", "."], [".", "x"]) if mark == "," else cells
        cast = frame.select(cells.replace(_USUAL_BLANKS, "nan").cast(pl.Float64, strict=False))
        return frame.with_columns(c for c in cast if c.null_count() == frame[c.name].null_count())
    return pl.DataFrame()


def _fit(head: list[str], separator: str, request: ReadRequest) -> tuple[int, bool, float]:
    """How well a separator explains the first lines: by the header, then by even widths."""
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
    """Whether a row of several lines is rather a stray quotation mark, and then more rows."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return any(line.count(separator) >= len(cells) - 1 for line in lines[1:])
    # Prose has commas too, but hardly a row's number of them on every line.
    return len(cells) > 2 and all(line.count(separator) == len(cells) - 1 for line in lines)
