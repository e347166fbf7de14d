"""Files whose columns have types: Parquet, Feather and JSON Lines. They are read in parts."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from ladder.base import BadInput, only_messages_from
from ladder.table._bytes import open_bytes, open_text
from ladder.table._cells import cell_text
from ladder.table._folders import parquet_parts
from ladder.table._frames import Cells, typed_table
from ladder.table._header import header_of
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._table import Source, Table

_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 1 << 21, 2000
_CHUNK_LINES = 50_000


def read_columnar(path: Path, request: ReadRequest) -> Iterator[Table]:
    """Yield the tables of a Parquet or Feather file, or of a folder of Parquet parts."""
    with _reading(path):
        frame = _joined_parts(path) if path.is_dir() else _scanned(path)
        kept = [name for name in frame.collect_schema() if not name.startswith("__index_level_")]
        count = frame.select(pl.len()).collect().item()
    names = list(map(cell_text, kept))
    header = header_of(names, request, str(path))
    size = max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // max(len(names), 1))
    for start in range(0, max(count, 1), size):
        with _reading(path):
            cells = frame.slice(start, size).collect()[kept].get_columns()
        yield typed_table(kept, cells, header, request, str(path), start=start, source=Source(path))


def read_json_lines(path: Path, request: ReadRequest) -> Iterator[Table]:
    """Yield the tables of a file with a JSON object on each line, which may lack any key."""
    # The first pass finds the keys, since one such as the label may first appear on any line.
    with only_messages_from(logging.ERROR):
        every = (key for records in _records(path, request) for record in records for key in record)
        keys = list(dict.fromkeys(every))
    header = header_of(list(map(cell_text, keys)), request, str(path))
    start = 0
    for records in _records(path, request):
        cells = [_typed([record.get(key) for record in records]) for key in keys]
        yield typed_table(keys, cells, header, request, str(path), start=start, source=Source(path))
        start += len(records)


def _records(path: Path, request: ReadRequest) -> Iterator[list[dict[str, object]]]:
    """Yield the objects of a JSON Lines file, a block at a time.

    This uses `json`, because Polars' reader refuses the NaN that Python writes.
    """
    with _reading(path), open_text(path, request.options.encoding) as text:
        lines = (line for line in text if line.strip())
        while block := list(islice(lines, _CHUNK_LINES)):
            records = json.loads("[" + ",".join(block).removeprefix("\ufeff") + "]")
            if not all(isinstance(record, dict) for record in records):
                raise ValueError("a line is no JSON object")
            yield records


def _typed(cells: list[object]) -> Cells:
    if all(cell is None or isinstance(cell, str) for cell in cells):
        return pl.Series(cells, dtype=pl.String)
    return cells


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (pl.exceptions.PolarsError, ValueError, TypeError, OverflowError, OSError) as error:
        raise BadInput(f"{path} is damaged, or no flat table ({error}). Save it again.") from error


def _scanned(path: Path) -> pl.LazyFrame:
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return pl.scan_parquet(path, glob=False, hive_partitioning=False)
    with open_bytes(path) as file:
        content = file.read()
    return (pl.read_parquet(content) if content.startswith(b"P") else pl.read_ipc(content)).lazy()


def _joined_parts(folder: Path) -> pl.LazyFrame:
    """Return a folder's Parquet files as one frame.

    A subfolder such as `site=north` gives its rows a column `site` with the value `north`.
    """
    parts = []
    for file in parquet_parts(folder):
        pairs = re.findall(r"([^/=]+)=([^/]*)/", file.relative_to(folder).as_posix())
        cells = {k: unquote(v).replace("__HIVE_DEFAULT_PARTITION__", "") for k, v in pairs}
        stored = (part := _scanned(file)).collect_schema()
        parts.append(part.with_columns(pl.lit(cells[k]).alias(k) for k in cells if k not in stored))
    return pl.concat(parts, how="diagonal_relaxed")
