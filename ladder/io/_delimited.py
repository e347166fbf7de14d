"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from ladder.base import BadInput
from ladder.io._bytes import find_encoding, open_bytes
from ladder.io._cells import is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._header import HEAD_ROWS, find_header
from ladder.io._numbers import NumberReader
from ladder.io._table import Row, table_chunks

_SEPARATORS = "\t;|, "  # Earlier ones win a tie, since commas and spaces also occur inside cells.
_EXCEL_HINT = re.compile(r'\ufeff?"?sep=(.)"?\s*', re.I)


def read_delimited(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    if request.part == "test":
        return
    encoding = find_encoding(path, request.options.encoding)
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        head = list(islice(text, HEAD_ROWS))
        if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
            separator, head[0] = hint[1], "\n"
        else:
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            separator = max(_SEPARATORS, key=lambda separator: _fit(head, separator, request))
        point_is_usual = separator != ";" and request.training_decimal != ","
        numbers = NumberReader(request.options.decimal, point_is_usual=point_is_usual)
        yield from table_chunks(
            _rows(chain(head, text), separator, path), str(path), request, numbers
        )


def _fit(head: list[str], separator: str, request: ReadRequest) -> tuple[int, bool, float]:
    """How well a separator explains the first lines: by the header, then by even widths."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [row for row in rows if not all(map(is_blank, row))]
    if not rows:
        return 0, False, 0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width == 1 and separator == " ":
        return 0, False, 0
    return (
        find_header(rows, request)[1],
        width > 1,
        round(count / len(rows), 1) - (separator == " "),
    )


def _rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_swallowed_rows(c, separator, cells) for c in cells):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f'{path}, row {line}: a quotation mark (") opens a cell and nothing closes it. '
            "Close or remove it."
        ) from None


def _swallowed_rows(cell: str, separator: str, row: list[str]) -> bool:
    """Whether the later lines of a quoted cell look like rows of the table."""
    later = cell.splitlines()[1:]
    return bool(later) and all(
        line.count(separator) >= max(1, len(row) - 1) for line in later[:-1] or later if line
    )
