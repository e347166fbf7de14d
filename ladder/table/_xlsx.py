"""The inside of an .xlsx file, and a new one."""

import io
import math
import posixpath
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from numbers import Number
from pathlib import Path
from typing import NamedTuple

from ladder.base import BadInput, Cell
from ladder.table._cells import cell_text

_MAX_ROWS, _MAX_COLUMNS, _MAX_LETTERS = 1 << 20, 1 << 14, 32_767
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    """Return the path within the archive of the XML file that holds a sheet's cells.

    The path is looked up, because the number in it need not be the sheet's position.
    """
    from lxml import etree

    book = etree.XML(archive.read("xl/workbook.xml"))
    keys = book.xpath("//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']", name=name)
    links = etree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target") for link in links}
    return posixpath.join("xl", targets["".join(keys)]).lstrip("/")


def table_parts(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Return the members that define the Excel Tables on the sheet with this member."""
    from lxml import etree

    folder, name = posixpath.split(sheet)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return []
    return [
        posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
        for link in etree.XML(archive.read(links))
        if link.get("Type", "").endswith("/table")
    ]


def total_rows(path: Path, sheet: str) -> list[int]:
    """Return the Total Row of a sheet's largest Excel Table, if it has one. Rows count from 1."""
    from lxml import etree

    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        parts = table_parts(archive, sheet_part(archive, sheet))
        tables = [etree.XML(archive.read(part)) for part in parts]
        for table in sorted(tables, key=lambda table: -Range.of(table.get("ref")).size)[:1]:
            return [Range.of(table.get("ref")).bottom] * int(table.get("totalsRowCount", 0))
    return []


class Range(NamedTuple):
    """A rectangle of cells, whose rows and columns count from 1."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, reference: str) -> "Range":
        """Return the range that a reference such as `B3:L124` or `A:C` stands for."""
        from openpyxl.utils import range_boundaries

        left, top, right, bottom = range_boundaries(reference)
        return cls(left or 1, top or 1, right or _MAX_COLUMNS, bottom or _MAX_ROWS)

    @property
    def size(self) -> int:
        return (self.right - self.left + 1) * (self.bottom - self.top + 1)

    def __str__(self) -> str:
        return f"{cell_name(self.top, self.left)}:{cell_name(self.bottom, self.right)}"


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def cell_name(row: int, column: int) -> str:
    """Return a cell's name, such as `B3`, from its row and column, which count from 1."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


class DropDown(NamedTuple):
    """The values that a new workbook offers in one column, which is counted from 0."""

    column: int
    choices: Sequence[str]


def new_workbook(
    rows: Sequence[Sequence[Cell]], title: str | None, drop_down: DropDown | None = None
) -> bytes:
    """Return a workbook with these rows, in which all text stays text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    values = [[storable(c, n, at) for at, c in enumerate(row, 1)] for n, row in enumerate(rows, 1)]
    sheet = (book := Workbook(write_only=True)).create_sheet(title)

    def as_text(value: str) -> object:
        (cell := WriteOnlyCell(sheet, value)).data_type = "s"  # Or =1+1 would be a formula.
        return cell

    for row in values:
        sheet.append([as_text(value) if isinstance(value, str) else value for value in row])
    if drop_down and drop_down.choices:
        from openpyxl.worksheet.datavalidation import DataValidation

        # A list within the rule could hold no comma, and only 255 letters.
        (choices := book.create_sheet("choices")).sheet_state = "hidden"
        for number, choice in enumerate(drop_down.choices, 1):
            choices.append([as_text(storable(choice, number, 1))])
        formula = f"choices!$A$1:$A${len(drop_down.choices)}"
        rule = DataValidation("list", formula1=formula, allow_blank=True, showErrorMessage=False)
        rule.add(str(Range(drop_down.column + 1, 2, drop_down.column + 1, max(len(rows), 2))))
        sheet.data_validations.append(rule)
    book.save(file := io.BytesIO())
    return file.getvalue()


def storable(value: Cell, row: int, column: int) -> Cell:
    """Return a value in the form in which a sheet can hold it without loss.

    A value that a sheet would round, or has no type for, becomes text. A text that is too long or
    has a forbidden character raises `BadInput`, as does a cell beyond the sheet's limits.
    """
    if row > _MAX_ROWS or column > _MAX_COLUMNS:
        raise BadInput("The table is larger than a sheet can be. Write .csv or .parquet.")
    is_long = isinstance(value, int) and abs(value) >= 10**15
    is_odd = isinstance(value, float) and not math.isfinite(value)
    if isinstance(value, Number | date | time | timedelta) and not (
        is_long or is_odd or getattr(value, "tzinfo", None)
    ):
        return value
    text = value if isinstance(value, str) else cell_text(value)
    if (forbidden := _NOT_IN_XML.search(text)) or len(text.encode("utf-16-le")) > 2 * _MAX_LETTERS:
        fault = (
            f"the character U+{ord(forbidden[0]):04X}" if forbidden else "over 32,767 characters"
        )
        raise BadInput(
            f"Cell {cell_name(row, column)}, which begins {text[:30]!r}, has {fault}, and no "
            "workbook can hold that. Write .csv or .parquet."
        )
    return text or None
