"""The built-in data sets, their splits, and users' data converted to HDF5."""

from ladder.datasets._convert import convert
from ladder.datasets._info import file_info, format_info
from ladder.datasets._named import NAMED_SHAPES, data_folder, find_named, named_shape
from ladder.datasets._prepare import prepare
from ladder.datasets._sources import Source, forget_sources, load_source, reading_ahead
from ladder.datasets._splits import Split, split_rows

__all__ = [
    "NAMED_SHAPES",
    "Source",
    "Split",
    "convert",
    "data_folder",
    "file_info",
    "find_named",
    "forget_sources",
    "format_info",
    "load_source",
    "named_shape",
    "prepare",
    "reading_ahead",
    "split_rows",
]
