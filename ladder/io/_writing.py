"""Writing a table as CSV, a workbook or Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

from ladder.base import BadInput, Cell, listed
from ladder.io._bytes import open_bytes
from ladder.io._cells import cell_text
from ladder.io._sheet import Sheet
from ladder.io._xlsx import new_workbook

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.S)  # noqa: RUF001 (Excel takes the wide signs too.)
_NUMBER = re.compile(r"[+-][$€£]?[\d.,' ]+(e[+-]?\d+)? ?[%€]?|[+-]+", re.ASCII | re.I)
_UNICODE = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")

Cells = Iterable[Sequence[Cell]]


def write_csv(out: TextIO, rows: Cells, separator: str = ",", line_end: str = "\n") -> None:
    """Write a table that a spreadsheet opens safely."""
    # With its usual line end, `csv` quotes both kinds of line break in a cell.
    lines = SimpleNamespace(write=lambda line: out.write(line[:-2] + line_end))
    writer = csv.writer(lines, delimiter=separator)
    try:
        for row in rows:
            # Most cells of a large table are fractions, which `csv` itself writes faster.
            writer.writerow([c if type(c) is float and c % 1 > 0 else _as_text(c) for c in row])
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{error.object[error.start : error.end]!r} cannot be written in {out.encoding}. Write "
            ".xlsx, or save the table in UTF-8."
        ) from None


def write_table(path: Path, suffix: str, rows: Cells, like: Sheet) -> None:
    """Write in the format that `suffix` stands for. Text is written as `like` was."""
    if suffix == ".xlsx":
        path.write_bytes(new_workbook(list(rows), like.title))
    elif suffix == ".parquet":
        path.write_bytes(_parquet(*rows))
    else:
        start = b""
        if like.path and like.separator:
            with open_bytes(like.path) as file:
                start = file.read(4)
        marked = next((e for e in _UNICODE if start.startswith("\ufeff".encode(e))), None)
        with path.open("w", encoding=marked or like.encoding, newline="") as out:
            out.write("\ufeff" if marked else "")
            write_csv(out, rows, "\t" if suffix == ".tsv" else like.separator or ",", like.line_end)


def _parquet(header: Sequence[str], *rows: Sequence[Cell]) -> bytes:
    import polars as pl

    if len(set(header)) < len(header):
        raise BadInput(f"Two of the columns {listed(header)} share a name. Rename one.")
    columns = {
        name: [None if row[at] == "" else row[at] for row in rows] for at, name in enumerate(header)
    }
    try:
        pl.DataFrame(columns, strict=False).write_parquet(file := io.BytesIO())
    except (pl.exceptions.PolarsError, TypeError, OverflowError) as error:
        raise BadInput(f"Parquet cannot hold these columns ({error}). Write CSV.") from error
    return file.getvalue()


def _as_text(cell: Cell) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell_text(cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
