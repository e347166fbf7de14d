"""Tables in memory: pandas and Polars frames, and lists of dicts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ladder.base import Cell, UserRows
from ladder.table._cells import cell_text
from ladder.table._column import Column, decimal_mark_of
from ladder.table._header import Header, header_of
from ladder.table._places import Places
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._table import NoRows, Source, Table

#: A pandas or a Polars frame. pandas is never imported.
Frame: TypeAlias = Any
#: The cells of a column, with the type that their format gave them or as Python's values.
Cells: TypeAlias = "pl.Series | Sequence[Cell]"


def is_frame(x: UserRows) -> bool:
    """Return whether `x` is a pandas or Polars frame."""
    return hasattr(x, "get_columns") or (hasattr(x, "iloc") and x.ndim == 2)


def are_records(x: UserRows) -> bool:
    """Return whether `x` is a list with a dict for each row."""
    return isinstance(x, list | tuple) and bool(x) and all(isinstance(row, Mapping) for row in x)


def named_cells(x: UserRows) -> tuple[list[str], list[Cells]]:
    """Return the names and the cells of the columns of a frame or a list of dicts."""
    if are_records(x):
        keys = list(dict.fromkeys(key for record in x for key in record))
        return list(map(cell_text, keys)), [[record.get(key) for record in x] for key in keys]
    names = [cell_text(name) for name in x.columns]
    if hasattr(x, "iloc"):
        return names, [_from_pandas(column) for _, column in x.items()]
    return names, x.get_columns()


def read_in_memory(x: UserRows, origin: str, request: ReadRequest) -> Iterator[Table]:
    """Yield the table of a frame or a list of dicts, whose labels and ids are found by name."""
    names, cells = named_cells(x)
    header = header_of(names, request, origin)
    yield typed_table(names, cells, header, request, origin)


def typed_table(
    written: Sequence[str],
    cells: Sequence[Cells],
    header: Header,
    request: ReadRequest,
    origin: str,
    *,
    start: int = 0,
    source: Source | None = None,
) -> Table:
    """Return a table of columns that came with their types, from the index `start` on."""
    if not cells or not len(cells[0]):
        raise NoRows(origin)
    places = Places.indices(origin, len(cells[0]), start)
    voters = (Column("", _text_among(cells[at]), places) for at in header.data)
    decimal = request.options.decimal or decimal_mark_of(voters, point_is_usual=True)
    columns = []
    for name, as_written, values in zip(header.names, written, cells, strict=True):
        if isinstance(values, pl.Series) and values.dtype != pl.Object:
            nested = values.dtype.is_nested()
            column = Column(name, values, places, decimal, is_typed=True, is_nested=nested)
        else:
            column = Column.of(name, list(values), places, decimal)
        columns.append(replace(column, cells=column.cells.alias(as_written)))
    options = request.options
    return Table(tuple(columns), places, options, header.label, header.id, None, source or Source())


def _text_among(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    return pl.Series([cell for cell in cells if isinstance(cell, str)], dtype=pl.String)


def _from_pandas(column: Any) -> Cells:
    """Convert a pandas column to cells without PyArrow, which Polars' own conversion needs."""
    kind = str(column.dtype).lower()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.to_numpy(float) if column.dtype.kind == "f" else column.to_numpy()
        return pl.Series(values, nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if kind.startswith(("categor", "dictionary")):
        texts = [None if cell is None else cell_text(cell) for cell in cells]
        return pl.Series(texts, dtype=pl.Categorical)
    if kind.startswith(("str", "large_str")):
        return pl.Series(cells, dtype=pl.String)
    return cells
