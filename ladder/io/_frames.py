"""Tables whose columns have types: pandas and Polars frames, Parquet, Feather and JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np

from ladder.base import BadInput, Cell, UserRows
from ladder.config import ReadOptions
from ladder.io._bytes import open_bytes, open_text
from ladder.io._cells import cell_text
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._folders import parquet_parts
from ladder.io._header import HEAD_ROWS, Header, assign_columns, match_names
from ladder.io._numbers import NumberReader
from ladder.io._table import table_chunk

_CHUNK_CELLS = 1 << 21
_LISTS = list, tuple, set, np.ndarray
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")

Frame: TypeAlias = Any  # Polars is imported only when it is needed, and pandas never.


def read_frame(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    """A file, or a folder of Parquet parts."""
    import polars as pl

    try:
        frame = _joined_parts(path) if path.is_dir() else _load(path, request.options.encoding)
    except BadInput:
        raise
    except (pl.exceptions.PolarsError, ValueError, TypeError, OverflowError) as error:
        raise BadInput(f"{path} is damaged, or no flat table ({error}). Save it again.") from error
    frame = frame.drop(name for name in frame.columns if name.startswith("__index_level_"))
    return frame_chunks(frame, str(path), request)


def frame_chunks(frame: Frame, origin: str, request: ReadRequest) -> Iterator[RawChunk]:
    """A pandas or Polars frame, as a file's table is read."""
    is_pandas = hasattr(frame, "iloc")
    by_row = frame.iloc if is_pandas else frame

    def rows(part: Frame) -> list[Sequence[Cell]]:
        if not is_pandas:
            return part.rows()
        return part.astype(object).where(part.notna(), None).to_numpy().tolist()

    names = [cell_text(name) for name in frame.columns]
    header = assign_columns(names, request, origin, rows(by_row[:HEAD_ROWS]))
    if sheet := request.sheet:
        sheet.names, sheet.label, sheet.id = header.names, header.label, header.id
        sheet.rows = dict(enumerate([list(frame.columns), *rows(frame)]))
        sheet.data = list(sheet.rows)[1:]
    if not len(frame):
        raise BadInput(f"{origin} has a header but no rows below it.")
    size = max(1, _CHUNK_CELLS // len(names))
    for start in range(0, len(frame), size):
        columns, declared = _columns_of(by_row[start : start + size])
        if header.id is not None:  # Beside a blank, a long id would be rounded to a float.
            columns[header.id] = np.array(by_row[start : start + size, header.id].to_list(), object)
        options, at = request.options, header.label
        if at is not None and any(isinstance(cell, _LISTS) for cell in columns[at]):
            columns[at] = columns[at].copy()
            options = replace(options, label_separator=(mark := options.label_separator or ";"))
            for row, cell in enumerate(columns[at]):
                if isinstance(cell, _LISTS):
                    columns[at][row] = mark.join(map(str, cell)) or "none"
        yield _chunk(origin, columns, declared, header, options, first_index=start)


def is_frame(x: UserRows) -> bool:
    return hasattr(x, "get_columns") or (hasattr(x, "iloc") and x.ndim == 2)


def frame_chunk(frame: Frame, options: ReadOptions) -> RawChunk:
    return columns_chunk([cell_text(name) for name in frame.columns], *_columns_of(frame), options)


def columns_chunk(
    names: Sequence[str],
    columns: Sequence[np.ndarray],
    declared: Mapping[int, str],
    options: ReadOptions,
) -> RawChunk:
    """A program's `X`, all of whose columns are features."""
    match_names(names, names, "X")
    header = Header(tuple(names), list(range(len(names))), None, None, options.column_types)
    return _chunk("X", columns, declared, header, options)


def _load(path: Path, encoding: str | None) -> Frame:
    import polars as pl

    with open_bytes(path) as file:
        if (content := file.read()).startswith((b"PAR1", b"ARROW1")):
            return pl.read_parquet(content) if content.startswith(b"P") else pl.read_ipc(content)
    with open_text(path, encoding) as text:  # Polars' reader refuses the NaN that Python writes.
        records = json.loads("[" + ",".join(filter(str.strip, text)) + "]")
    return pl.from_dicts(records, infer_schema_length=None, strict=False)


def _joined_parts(folder: Path) -> Frame:
    """A folder within it such as `site=north` gives its rows that column."""
    import polars as pl

    parts = []
    for file in parquet_parts(folder):
        pairs = re.findall(r"([^/=]+)=([^/]*)/", file.relative_to(folder).as_posix())
        cells = {k: unquote(v).replace("__HIVE_DEFAULT_PARTITION__", "") for k, v in pairs}
        part = _load(file, None)
        parts.append(part.with_columns(pl.lit(cells[k]).alias(k) for k in cells if k not in part))
    return pl.concat(parts, how="diagonal_relaxed")


def _columns_of(frame: Frame) -> tuple[list[np.ndarray], dict[int, str]]:
    """Each column as real numbers or else as objects, and the types that some are declared as."""
    columns, declared = [], {}
    is_pandas = hasattr(frame, "iloc")
    for at, column in enumerate((c for _, c in frame.items()) if is_pandas else frame):
        kind = str(column.dtype).lower()
        if re.match("timedelta|duration", kind):
            columns.append(np.asarray(column) / np.timedelta64(1, "s"))
        elif re.match(r"u?int\d|float|double|bool|decimal|sparse", kind) and is_pandas:
            columns.append(column.to_numpy(float, na_value=np.nan))
        elif re.match(r"u?int\d|float|bool|decimal", kind):
            is_native = kind[0] not in "bd" and "128" not in kind
            columns.append((column if is_native else column.cast(float)).to_numpy())
        else:
            cells = column.to_numpy(object) if is_pandas else column.to_list()
            columns.append(np.fromiter(cells, object, len(cells)))
        if re.match("categor|enum|dictionary", kind):
            declared[at] = "declared"
        elif re.match("str|large_str", kind) and not any(
            isinstance(c, str) and _FRACTION.fullmatch(c) for c in columns[-1]
        ):
            declared[at] = "string"  # With fractions, it is a column that its reader gave up on.
    return columns, declared


def _chunk(
    origin: str,
    columns: Sequence[np.ndarray],
    declared: Mapping[int, str],
    header: Header,
    options: ReadOptions,
    first_index: int = 0,
) -> RawChunk:
    numbers = np.empty((len(columns[0]) if columns else 0, len(header.features)))
    cells = {at: columns[at] for at in (header.label, header.id) if at is not None}
    for n, at in enumerate(header.features):
        if columns[at].dtype == object or header.names[at] in header.types:
            cells[at] = columns[at].astype(object)
        else:
            numbers[:, n] = columns[at]
    categories = {header.names[at]: kind for at, kind in declared.items() if kind == "declared"}
    header = replace(header, types=categories | header.types)
    reader = NumberReader(options.decimal, point_is_usual=True)
    try:
        chunk = table_chunk(
            origin, cells, numbers, header, reader, options, first_index=first_index
        )
    except TypeError as error:
        raise BadInput(
            f"Each cell of {origin} must be a string or a number, and not a list or a record "
            f"({error}). Flatten such a column, or leave it out."
        ) from error
    strings = {header.names[at]: kind for at, kind in declared.items() if kind == "string"}
    return replace(chunk, types=strings | chunk.types)
