"""Excel workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ladder._errors import BadInput, suggest
from ladder._messages import logger
from ladder.data._readers._cells import is_blank
from ladder.data._readers._header import HEAD_ROWS, find_header, match_names
from ladder.data._readers._numbers import NumberReader
from ladder.data._readers._piece import Order, Piece, listed
from ladder.data._readers._table import Row, table_pieces

_DAMAGE = (OSError, EOFError, LookupError, SyntaxError, TypeError, ValueError, zlib.error)


def read_workbook(path: Path, order: Order) -> Iterator[Piece]:
    if order.part == "test":
        return
    import openpyxl

    with path.open("rb") as file:  # Given a name, openpyxl would insist on its extension.
        with _reading(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            sheet = _choose_sheet(book.worksheets, path, order)
            numbers = NumberReader(order.options.decimal, point_is_usual=False)
            yield from table_pieces(_rows(sheet, path), str(path), order, numbers, ragged=True)


def _choose_sheet(sheets: list[Any], path: Path, order: Order) -> Any:
    titles = [sheet.title for sheet in sheets]
    if name := order.options.sheet:
        (place,) = match_names([name], titles, str(path))
        if place is None:
            raise BadInput(f"{path} has no sheet {name!r} for --sheet. {suggest(name, titles)}")
        return sheets[place]
    if len(sheets) == 1:
        return sheets[0]
    merits = [_merit(sheet, path, order) for sheet in sheets]
    best = [place for place, merit in enumerate(merits) if merit == max(merits)]
    if len(best) != 1:
        raise BadInput(
            f"Any of the sheets {listed([repr(titles[place]) for place in best])} of {path} "
            "could be the table. Name one with --sheet."
        )
    logger.info("Reading the sheet %r of %s.", titles[best[0]], path)
    return sheets[best[0]]


def _merit(sheet: Any, path: Path, order: Order) -> tuple[bool, bool]:
    """Whether a sheet has the shape of a table, and whether it has the expected header."""
    head = [row for _, row in islice(_rows(sheet, path), HEAD_ROWS)]
    wide_rows = sum(sum(not is_blank(cell) for cell in row) > 1 for row in head)
    needed = len(order.columns or ()) // 2
    return wide_rows > 1, find_header(head, order)[1] > needed


def _rows(sheet: Any, path: Path) -> Iterator[Row]:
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
