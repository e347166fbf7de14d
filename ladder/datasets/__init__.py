"""The built-in data sets, their splits, and users' data converted to HDF5."""

from ladder.datasets._convert import convert
from ladder.datasets._example import write_example
from ladder.datasets._info import file_info, format_info
from ladder.datasets._named import NAMED_SHAPES, data_folder, find_named, load_named, named_shape
from ladder.datasets._prepare import prepare
from ladder.datasets._reader import DatasetReader
from ladder.datasets._splits import Split, split_rows
