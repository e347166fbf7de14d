"""Workbooks: Excel's, old and new, and OpenDocument's."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.base import BadInput, listed, logger, suggest
from ladder.io._cells import is_blank
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._header import HEAD_ROWS, find_header, match_names
from ladder.io._numbers import NumberReader
from ladder.io._table import Row, Table

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_FORMULA = re.compile(
    rb'<c r="([A-Z]+\d+)"[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?'
)


def read_workbook(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        with path.open("rb") as file:  # Given a name, calamine would go by its extension.
            book = CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(book, path, request)
        rows = _rows(book, name)
    except PasswordError:
        raise BadInput(f"{path} has a password. Save it without one.") from None
    except CalamineError as error:
        raise BadInput(
            f"{path} is a damaged workbook, or none ({error}). Save it again."
        ) from error
    _refuse_formulas_without_values(path, book.sheet_names.index(name))
    _warn_of_merged_rows_in_ods(path)
    numbers = NumberReader(request.options.decimal, point_is_usual=False)
    filled = list(islice((row for row in rows if not all(map(is_blank, row[1]))), HEAD_ROWS))
    return Table(filled, str(path), request, numbers, ragged=True).chunks(rows)


def _choose_sheet(book: "CalamineWorkbook", path: Path, request: ReadRequest) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if name := request.options.sheet:
        (place,) = match_names([name], book.sheet_names, str(path))
        if place is None:
            raise BadInput(
                f"{path} has no sheet {name!r} for `sheet`. {suggest(name, book.sheet_names)}"
            )
        return book.sheet_names[place]
    usual = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    shown = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
    if len(shown) == 1:
        return shown[0]

    def merit(name: str) -> tuple[bool, bool]:
        """Whether a sheet has the shape of a table, and whether it has the expected header."""
        head = [cells for _, cells in _rows(book, name, HEAD_ROWS)]
        wide_rows = sum(sum(not is_blank(cell) for cell in row) > 1 for row in head)
        return wide_rows > 1, find_header(head, request)[1] > len(request.columns or ()) // 2

    merits = {name: merit(name) for name in shown}
    if len(best := [name for name in shown if merits[name] == max(merits.values())]) != 1:
        raise BadInput(
            f"Any of the sheets {listed(list(map(repr, best or book.sheet_names)))} of {path} "
            "could be the table. Name one with `sheet`."
        )
    logger.info("Reading the sheet %r of %s.", best[0], path)
    return best[0]


def _rows(book: "CalamineWorkbook", name: str, most: int | None = None) -> list[Row]:
    """A merged cell's value goes to every row that it spans."""
    sheet = book.get_sheet_by_name(name)
    rows = sheet.to_python(skip_empty_area=False, nrows=most)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return list(enumerate(rows, 1))


def _refuse_formulas_without_values(path: Path, sheet: int) -> None:
    """Programs that write formulas leave no value, or 0, for a spreadsheet to work out."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        formulas = _FORMULA.findall(archive.read(f"xl/worksheets/sheet{sheet + 1}.xml"))
        unopened = b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
        values = {value for _, value in formulas}
        if formulas and values <= ({b"", b"0"} if unopened else {b""}):
            raise BadInput(
                f"{path} has formulas that were never calculated, as in cell "
                f"{formulas[0][0].decode()}. Open it in a spreadsheet, and save it again."
            )


def _warn_of_merged_rows_in_ods(path: Path) -> None:
    """Calamine gives the merged cells of Excel's formats only."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            logger.warning(
                f"{path} has merged cells, whose value only their first row gets. If they are in "
                "the table, save it as .xlsx."
            )
