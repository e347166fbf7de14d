"""Users' files as chunks of rows, and predictions as a file. Nothing here needs JAX."""

from ladder.io._arrays import are_texts, array_chunk
from ladder.io._cells import cell_text, distinct, is_blank, loosely, spelling_key, usual_spellings
from ladder.io._chunk import CONTENT_TYPES, Columns, RawChunk, ReadRequest, columns_from_stored
from ladder.io._formats import read_chunks
from ladder.io._frames import is_frame
from ladder.io._fuel import SPARSE_PARTS, stored_json
from ladder.io._header import match_names, require_columns
from ladder.io._images import IMAGE_SUFFIXES
from ladder.io._notices import Notices
from ladder.io._numbers import MISSING, NumberReader, read_number
from ladder.io._pixels import are_photos, jpeg_of, square_of
from ladder.io._sheet import Sheet
from ladder.io._writing import Cells, write_csv, write_table
from ladder.io._xlsx import cell_name, column_number, sheet_part, storable
