"""Writing frames as CSV, a workbook or Parquet, a part at a time."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from ladder.base import BadInput, Cell, listed
from ladder.table._bytes import open_bytes
from ladder.table._column import Column
from ladder.table._places import Places
from ladder.table._polars import pl
from ladder.table._table import Source
from ladder.table._xlsx import DropDown, new_workbook

#: A spreadsheet runs a cell that starts like this as a formula. Excel accepts the full-width signs
#: too.
_FORMULA = r"(?s)^\s*[=+\-@＝＋－＠]."  # noqa: RUF001
_HARMLESS = r"(?i)^([+-][$€£]?[0-9.,' ]+(e[+-]?[0-9]+)? ?[%€]?|[+-]+)$"
_UNICODE = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]{{1,15}})?$"


class Listing(NamedTuple):
    """A table for output. Its `parts` are blocks of rows, with a series for each column."""

    header: Sequence[str]
    parts: Iterable[Sequence[pl.Series]]
    drop_down: DropDown | None = None

    @classmethod
    def of(cls, columns: Sequence[pl.Series]) -> Listing:
        """Return a listing of whole columns, under their own names."""
        return cls([column.name for column in columns], [columns])

    def rows(self) -> Iterator[list[Cell]]:
        """Yield each row's cells as Python's values, with "" for a blank."""
        for part in self.parts:
            for row in zip(*(column.to_list() for column in part), strict=True):
                yield ["" if cell is None else cell for cell in row]

    def records(self) -> list[dict[str, Cell]]:
        """Return a dict for each row."""
        return [dict(zip(self.header, row, strict=True)) for row in self.rows()]


def series_of(name: str, cells: Sequence[Cell]) -> pl.Series:
    """Return Python's values as a column of a listing. If their types differ, all become text."""
    return Column.of(name, cells, Places.indices("", 0)).cells


def would_run(texts: pl.Series) -> pl.Series:
    """Return which of some texts a spreadsheet would take for a formula."""
    return (texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)).fill_null(False)


def csv_cells(cells: pl.Series, decimal: str | None = None) -> pl.Series:
    """Return cells ready for a CSV file, with an apostrophe before any spreadsheet formula."""
    if cells.dtype.is_float():
        texts = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return texts.str.replace(".", ",", literal=True) if decimal == "," else texts
    if cells.dtype.is_integer():
        return cells
    if cells.dtype != pl.String:
        is_nested = cells.dtype.is_nested()
        cells = Column("", cells, Places.indices("", 0), is_nested=is_nested).texts
    cells = cells.replace("", None)
    return ("'" + cells).zip_with(runs, cells) if (runs := would_run(cells)).any() else cells


def csv_text(columns: Sequence[pl.Series], separator: str, line_end: str = "\n") -> str:
    """Return the lines of some rows, whose cells `csv_cells` has prepared."""
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    blank = '""' if len(columns) == 1 else ""  # An empty line would be no row.
    return frame.write_csv(
        include_header=False, separator=separator, line_terminator=line_end, null_value=blank
    )


def write_csv(out: TextIO, listing: Listing, like: Source, decimal: str | None = None) -> None:
    """Write a table that a spreadsheet opens safely, with the separator and line ends of `like`."""
    separator = like.separator if like.separator and like.separator.isascii() else ","
    header = [pl.Series([name], dtype=pl.String) for name in listing.header]
    with encodable_in(out):
        out.write(csv_text(list(map(csv_cells, header)), separator, like.line_end))
        for part in listing.parts:
            cells = [csv_cells(column, decimal) for column in part]
            out.write(csv_text(cells, separator, like.line_end))


def write_listing(
    path: Path, suffix: str, listing: Listing, like: Source, decimal: str | None = None
) -> None:
    """Write in the format that `suffix` stands for.

    Args:
        like: The file that the cells came from, whose encoding and separator a text file keeps.
        decimal: The decimal mark of that file.
    """
    if suffix in (".xlsx", ".parquet") and like.separator:
        parts = [[_typed(column, decimal or ".") for column in part] for part in listing.parts]
        listing = listing._replace(parts=parts)
    if suffix == ".xlsx":
        rows = [listing.header, *listing.rows()]
        path.write_bytes(new_workbook(rows, like.sheet, listing.drop_down))
    elif suffix == ".parquet":
        _write_parquet(path, listing)
    else:
        with text_file_like(path, like) as out:
            separator = "\t" if suffix == ".tsv" else like.separator
            write_csv(out, listing, Source(separator=separator, line_end=like.line_end), decimal)


@contextmanager
def text_file_like(path: Path, like: Source) -> Iterator[TextIO]:
    """Open a text file for writing, with the encoding and any byte order mark of `like`."""
    start = b""
    if like.path and like.separator:
        with open_bytes(like.path) as file:
            start = file.read(4)
    marked = next((name for name in _UNICODE if start.startswith("\ufeff".encode(name))), None)
    with path.open("w", encoding=marked or like.encoding, newline="") as out:
        out.write("\ufeff" if marked else "")
        yield out


@contextmanager
def encodable_in(out: TextIO) -> Iterator[None]:
    """Turn a letter that the file's encoding lacks into `BadInput`."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{error.object[error.start : error.end]!r} cannot be written in {out.encoding}. Write "
            ".xlsx, or save the table in UTF-8."
        ) from None


def _typed(cells: pl.Series, mark: str) -> pl.Series:
    """Return a column of a text file as numbers, if that keeps all the digits of all its cells."""
    if cells.dtype != pl.String or cells.null_count() == len(cells):
        return cells
    if not cells.str.contains(_PLAIN_NUMBER.format(mark=mark)).all():
        return cells
    has_fractions = cells.str.contains(mark, literal=True).any()
    return cells.str.replace(",", ".").cast(pl.Float64 if has_fractions else pl.Int64)


def _write_parquet(path: Path, listing: Listing) -> None:
    """Write a listing as one Parquet file.

    The parts go through temporary files, so that memory does not grow with the rows.
    """
    if len(set(listing.header)) < len(listing.header):
        raise BadInput(f"Two of the columns {listed(listing.header)} share a name. Rename one.")
    with tempfile.TemporaryDirectory() as name:
        files = []
        for number, part in enumerate(listing.parts):
            files.append(Path(name, f"{number}.parquet"))
            frame = pl.DataFrame(dict(zip(listing.header, part, strict=True)))
            with files[-1].open("wb") as file:
                frame.write_parquet(file, compression="uncompressed")
        try:
            for_each = [pl.scan_parquet(file, glob=False) for file in files]
            with path.open("wb") as file:
                pl.concat(for_each, how="vertical_relaxed", parallel=False).sink_parquet(file)
        except pl.exceptions.PolarsError as error:
            raise BadInput(f"Parquet cannot hold these columns ({error}). Write CSV.") from error
