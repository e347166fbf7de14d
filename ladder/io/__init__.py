"""Users' files as chunks of rows, and predictions as a file. Nothing here needs JAX."""

from ladder.io._arrays import array_chunk
from ladder.io._cells import cell_text, distinct, lookalikes, loosely
from ladder.io._chunk import Columns, RawChunk, ReadRequest, columns_from_stored
from ladder.io._formats import read_chunks
from ladder.io._frames import is_frame
from ladder.io._fuel import SPARSE_PARTS, stored_json
from ladder.io._header import match_names, require_columns
from ladder.io._notices import Notices
from ladder.io._numbers import MISSING, read_number
from ladder.io._writing import Cells, write_csv, write_table

__all__ = [
    "MISSING",
    "SPARSE_PARTS",
    "Cells",
    "Columns",
    "Notices",
    "RawChunk",
    "ReadRequest",
    "array_chunk",
    "cell_text",
    "columns_from_stored",
    "distinct",
    "is_frame",
    "lookalikes",
    "loosely",
    "match_names",
    "read_chunks",
    "read_number",
    "require_columns",
    "stored_json",
    "write_csv",
    "write_table",
]
