"""Writing a table as CSV, a workbook or Parquet."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from ladder.base import BadInput, Cell, listed
from ladder.io._cells import cell_text

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.S)  # noqa: RUF001 (Excel takes the wide signs too.)
_NUMBER = re.compile(r"[+-][$€£]?[\d.,' ]+(e[+-]?\d+)? ?[%€]?|[+-]+", re.ASCII | re.I)
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS = 1 << 20, 1 << 14
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")

Cells = Iterable[Sequence[Cell]]


def write_csv(out: TextIO, header: Sequence[Cell], rows: Cells, separator: str = ",") -> None:
    """Write a table that a spreadsheet opens safely."""
    writer = csv.writer(out, lineterminator="\n", delimiter=separator)
    for row in chain([header], rows):
        writer.writerow([_as_text(c) if isinstance(c, str) else cell_text(c) for c in row])


def write_table(
    path: Path, suffix: str, header: Sequence[Cell], rows: Cells, separator: str = ","
) -> None:
    """Write in the format that `suffix` stands for."""
    if suffix.lower() == ".xlsx":
        _write_workbook(path, header, rows)
    elif suffix.lower() == ".parquet":
        _write_parquet(path, header, list(rows))
    else:
        with path.open("w", encoding="utf-8", newline="") as out:
            write_csv(out, header, rows, separator)


def _write_parquet(path: Path, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    import polars as pl

    if len(set(header)) < len(header):
        raise BadInput(f"Two of the columns {listed(header)} share a name. Rename one.")
    columns = {
        name: [None if row[at] == "" else row[at] for row in rows] for at, name in enumerate(header)
    }
    pl.DataFrame(columns, strict=False).write_parquet(path)


def _write_workbook(path: Path, header: Sequence[str], rows: Cells) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    table = [header, *islice(rows, _MAX_SHEET_ROWS)]
    if len(table) > _MAX_SHEET_ROWS or len(header) > _MAX_SHEET_COLUMNS:
        raise BadInput("The table is larger than a sheet can be. Write .csv or .parquet.")
    sheet = (book := Workbook(write_only=True)).create_sheet()

    def stored(value: Cell) -> object:
        is_long = isinstance(value, int) and abs(value) >= 10**15  # A sheet would round it.
        if is_long or (isinstance(value, float) and not math.isfinite(value)):
            value = cell_text(value)
        if not isinstance(value, str) and getattr(value, "tzinfo", None) is None:
            return value
        if value == "":
            return None
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", str(value)))
        cell.data_type = "s"  # Or =1+1 would be a formula.
        return cell

    for row in table:
        sheet.append(list(map(stored, row)))
    book.save(path)


def _as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
