"""The inside of an .xlsx file, and a new one."""

import io
import math
import posixpath
import re
import zipfile
from collections.abc import Sequence
from datetime import date, time, timedelta
from numbers import Number

from ladder.base import BadInput, Cell
from ladder.io._cells import cell_text

_MAX_ROWS, _MAX_COLUMNS, _MAX_LETTERS = 1 << 20, 1 << 14, 32_767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    """The member that holds a sheet's cells. Its number is not the sheet's place."""
    from lxml import etree

    book = etree.XML(archive.read("xl/workbook.xml"))
    keys = book.xpath("//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=name)
    links = etree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target") for link in links}
    return posixpath.join("xl", targets["".join(keys)]).lstrip("/")


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def cell_name(row: int, column: int) -> str:
    """Both count from 1."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


def new_workbook(rows: Sequence[Sequence[Cell]], title: str | None) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    values = [[storable(c, n, at) for at, c in enumerate(row, 1)] for n, row in enumerate(rows, 1)]
    sheet = (book := Workbook(write_only=True)).create_sheet(title)

    def as_text(value: str) -> object:
        (cell := WriteOnlyCell(sheet, value)).data_type = "s"  # Or =1+1 would be a formula.
        return cell

    for row in values:
        sheet.append([as_text(value) if isinstance(value, str) else value for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def storable(value: Cell, row: int, column: int) -> Cell:
    """What a sheet would round or lacks a type for becomes text, which it must hold whole."""
    if row > _MAX_ROWS or column > _MAX_COLUMNS:
        raise BadInput("The table is larger than a sheet can be. Write .csv or .parquet.")
    is_long = isinstance(value, int) and abs(value) >= 10**15
    is_odd = isinstance(value, float) and not math.isfinite(value)
    if isinstance(value, Number | date | time | timedelta) and not (
        is_long or is_odd or getattr(value, "tzinfo", None)
    ):
        return value
    text = value if isinstance(value, str) else cell_text(value)
    if (found := _NOT_IN_XML.search(text)) or len(text.encode("utf-16-le")) > 2 * _MAX_LETTERS:
        fault = f"the character U+{ord(found[0]):04X}" if found else "over 32,767 characters"
        raise BadInput(
            f"Cell {cell_name(row, column)}, which begins {text[:30]!r}, has {fault}, and no "
            "workbook can hold that. Write .csv or .parquet."
        )
    return text or None
