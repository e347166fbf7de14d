"""Writing a table as CSV, a workbook or Parquet."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from ladder.base import BadInput, listed

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.S)  # noqa: RUF001 (Excel takes the wide signs too.)
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]+", re.ASCII | re.I)
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS = 1 << 20, 1 << 14
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")

Cells = Iterable[Sequence[str | float]]


def write_csv(out: TextIO, header: Sequence[str], rows: Cells) -> None:
    """Write a table that a spreadsheet opens safely."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    for row in rows:
        writer.writerow(
            [
                _as_text(c) if isinstance(c, str) else f"{c:.{7 if abs(c) <= 1 else 15}g}"
                for c in row
            ]
        )


def write_table(path: Path, suffix: str, header: Sequence[str], rows: Cells) -> None:
    """Write in the format that `suffix` stands for."""
    if suffix.lower() == ".xlsx":
        _write_workbook(path, header, rows)
    elif suffix.lower() == ".parquet":
        import polars as pl

        if len(set(header)) < len(header):
            raise BadInput(
                f"Two of the columns {listed(header)} share a name. Rename the id column."
            )
        table = [[None if cell == "" else cell for cell in row] for row in rows]
        pl.DataFrame(table, list(header), orient="row", infer_schema_length=None).write_parquet(
            path
        )
    else:
        with path.open("w", encoding="utf-8", newline="") as out:
            write_csv(out, header, rows)


def _write_workbook(path: Path, header: Sequence[str], rows: Cells) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    table = [header, *islice(rows, _MAX_SHEET_ROWS)]
    if len(table) > _MAX_SHEET_ROWS or len(header) > _MAX_SHEET_COLUMNS:
        raise BadInput("The table is larger than a sheet can be. Write .csv or .parquet.")
    sheet = (book := Workbook(write_only=True)).create_sheet()

    def as_text(text: str) -> object:
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", text))
        cell.data_type = "s"  # Or =1+1 would be a formula.
        return cell

    for row in table:
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(path)


def _as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
