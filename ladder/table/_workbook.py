"""Workbooks: Excel's, old and new, and OpenDocument's."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.base import BadInput, listed, logger, suggest
from ladder.table._cells import is_blank
from ladder.table._header import HEAD_ROWS, NameIndex, find_header
from ladder.table._request import ReadRequest
from ladder.table._rows import Row, RowReader
from ladder.table._table import Source, Table
from ladder.table._xlsx import cell_name, column_number, sheet_part, total_rows

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

#: Calamine keeps every cell of the rectangle around a sheet's filled ones.
_MOST_CELLS, _MOST_FOR_EACH_FILLED = 2_000_000, 100
_FILLED = rb' r="([A-Z]+)%b"[^>/]*><(?!/)'
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

#: The top left and the bottom right corner of each merged range, counted from 0.
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


def read_workbook(path: Path, request: ReadRequest) -> Iterator[Table]:
    """Yield the table on the sheet that `sheet` names, or on the only sheet that has one."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        merged = _survey_ods(path)
        with path.open("rb") as file:  # Given a name, calamine would go by its extension.
            book = CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(book, path, request)
        _refuse_formulas_without_values(path, name)
        is_ods = name in merged
        sheet = book.get_sheet_by_name(_surveyed_xlsx(path, name), load_merged_cells=not is_ods)
    except PasswordError:
        raise BadInput(f"{path} has a password. Save it without one.") from None
    except (CalamineError, SyntaxError) as error:
        raise BadInput(
            f"{path} is a damaged workbook, or not a workbook ({error}). Save it again."
        ) from None
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merged[name] if is_ods else sheet.merged_cell_ranges:
        for row in cells[top + 1 : bottom + 1]:  # The value goes to every row that it spans.
            row[left : left + 1] = cells[top][left : left + 1]
    rows: list[Row] = [(n, row * (row.count("") < len(row))) for n, row in enumerate(cells, 1)]
    if totals := total_rows(path, name):
        logger.info(f"Skipped row {listed(totals)} of {path}, the Total Row of an Excel Table.")
        rows = [row for row in rows if row[0] not in totals]
    head = list(islice((row for row in rows if row[1]), HEAD_ROWS))
    reader = RowReader(head, Source(path, sheet=name), request)
    width = len(reader.header.names)
    if beside := [line for line, row in rows if not all(map(is_blank, row[width:]))]:
        logger.warning(f"Cells of {path} beside the table are not read: in row {listed(beside)}.")
    return reader.tables(rows)


def _choose_sheet(book: "CalamineWorkbook", path: Path, request: ReadRequest) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    tables = [
        metadata for metadata in book.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet
    ]
    names = [metadata.name for metadata in tables]
    if name := request.options.sheet:
        if (place := NameIndex(names, str(path)).place(name)) is None:
            raise BadInput(f"{path} has no sheet {name!r} for `sheet`. {suggest(name, names)}")
        return names[place]
    shown = [metadata.name for metadata in tables if metadata.visible == SheetVisibleEnum.Visible]
    if len(shown) == 1:
        return shown[0]

    def merit(name: str) -> tuple[bool, bool]:
        """Whether a sheet has the shape of a table, and whether it has the expected header."""
        sheet = book.get_sheet_by_name(_surveyed_xlsx(path, name), load_merged_cells=False)
        head = sheet.to_python(nrows=HEAD_ROWS)
        wide_rows = sum(sum(not is_blank(cell) for cell in row) > 1 for row in head)
        return wide_rows > 1, find_header(head, request)[1] > len(request.columns or ()) // 2

    merits = {name: merit(name) for name in shown}
    if len(best := [name for name in shown if merits[name] == max(merits.values())]) != 1:
        raise BadInput(
            f"Any of the sheets {listed(list(map(repr, best or names)))} of {path} could be the "
            "table. Name one with `sheet`."
        )
    logger.info("Reading the sheet %r of %s.", best[0], path)
    return best[0]


def _refuse_formulas_without_values(path: Path, name: str) -> None:
    """Raise `BadInput` if none of a sheet's formulas has been calculated.

    Programs that write formulas leave no value, or 0, for a spreadsheet to work out.
    """
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        formulas = _FORMULA.findall(archive.read(sheet_part(archive, name)))
        lacking = (b"", b"0") if b"fullCalcOnLoad" in archive.read("xl/workbook.xml") else (b"",)
        if formulas and all(v in lacking and b't="str"' not in kind for _, kind, v in formulas):
            raise BadInput(
                f"{path} has formulas that were never calculated, as in cell "
                f"{formulas[0][0].decode()}. Open it in a spreadsheet, and save it again."
            )


def _surveyed_xlsx(path: Path, name: str) -> str:
    """Return `name` after checking that no stray cell makes the sheet too large to load."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        xml = archive.read(sheet_part(archive, name))
        if last := re.match(b"(?s).*" + _FILLED % rb"(\d+)", xml):
            columns = re.findall(_FILLED % rb"\d+", xml)
            width = max(column_number(letters.decode()) for letters in set(columns))
            _refuse_stray_cell(path, name, int(last[2]), width, len(columns))
    return name


def _survey_ods(path: Path) -> dict[str, Merged]:
    """Each sheet's merged cells, which calamine gives for Excel's formats only."""
    from lxml import etree

    merged: dict[str, Merged] = {}
    top = height = width = filled = 0
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        tags = f"{_ODS}table", f"{_ODS}table-row"
        for _, row in etree.iterparse(archive.open("content.xml"), tag=tags):
            name = next(row.iterancestors(tags[0]), row).get(f"{_ODS}name")
            ranges = merged.setdefault(name, [])
            if row.tag == tags[0]:
                _refuse_stray_cell(path, name, height, width, filled)
                top = height = width = filled = 0
                continue
            top, left = top + int(row.get(f"{_ODS}number-rows-repeated", 1)), 0
            for cell in row:
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell):
                    height, width, filled = top, max(width, left), filled + 1
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    ranges.append(((top - 1, left - 1), (top + span - 2, left - 1)))
            row.clear()
    return merged


def _refuse_stray_cell(path: Path, name: str, height: int, width: int, filled: int) -> None:
    if height * width > max(_MOST_CELLS, _MOST_FOR_EACH_FILLED * filled):
        raise BadInput(
            f"{path}: the sheet {name!r} has only {filled:,} filled cells, but reaches as far as "
            f"{cell_name(height, width)}. Delete the stray cell in that row or column."
        )
