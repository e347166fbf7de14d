"""Excel workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from ladder.base import BadInput, listed, logger, suggest
from ladder.io._cells import is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._header import HEAD_ROWS, find_header, match_names
from ladder.io._numbers import NumberReader
from ladder.io._table import Row, table_chunks

Sheet: TypeAlias = Any  # openpyxl is imported only when it is needed.

_DAMAGE = (OSError, EOFError, LookupError, SyntaxError, TypeError, ValueError, zlib.error)


def read_workbook(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    if request.part == "test":
        return
    import openpyxl

    with path.open("rb") as file:  # Given a name, openpyxl would insist on its extension.
        with _reading(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheet = _choose_sheet(book.worksheets, path, request)
            numbers = NumberReader(request.options.decimal, point_is_usual=False)
            yield from table_chunks(_rows(sheet, path), str(path), request, numbers, ragged=True)


def _choose_sheet(sheets: list[Sheet], path: Path, request: ReadRequest) -> Sheet:
    titles = [sheet.title for sheet in sheets]
    if name := request.options.sheet:
        (place,) = match_names([name], titles, str(path))
        if place is None:
            raise BadInput(f"{path} has no sheet {name!r} for `sheet`. {suggest(name, titles)}")
        return sheets[place]
    if len(sheets) == 1:
        return sheets[0]
    merits = [_merit(sheet, path, request) for sheet in sheets]
    best = [place for place, merit in enumerate(merits) if merit == max(merits)]
    if len(best) != 1:
        raise BadInput(
            f"Any of the sheets {listed([repr(titles[place]) for place in best])} of {path} "
            "could be the table. Name one with `sheet`."
        )
    logger.info("Reading the sheet %r of %s.", titles[best[0]], path)
    return sheets[best[0]]


def _merit(sheet: Sheet, path: Path, request: ReadRequest) -> tuple[bool, bool]:
    """Whether a sheet has the shape of a table, and whether it has the expected header."""
    head = [row for _, row in islice(_rows(sheet, path), HEAD_ROWS)]
    wide_rows = sum(sum(not is_blank(cell) for cell in row) > 1 for row in head)
    needed = len(request.columns or ()) // 2
    return wide_rows > 1, find_header(head, request)[1] > needed


def _rows(sheet: Sheet, path: Path) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table short.
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    while True:
        with _reading(path):
            block = list(islice(rows, 256))
        if not block:
            return
        yield from block


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            yield
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise BadInput(f"{path} is a damaged workbook ({error}). Save it again.") from error
