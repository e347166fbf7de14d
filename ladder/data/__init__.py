"""Data sets, schemes, streams and transformers in the manner of Fuel. Nothing here needs JAX."""

from ladder.data._datasets import ArrayDataset, Dataset, Rows, digest_of, fingerprint_rows, take
from ladder.data._h5py_dataset import H5PYDataset
from ladder.data._hdf5 import FuelFile
from ladder.data._hdf5_writer import write_hdf5
from ladder.data._rows import (
    BLOCK_VALUES,
    ComputedRows,
    block_rows,
    blocks,
    sketch,
    stacked,
    subset,
)
from ladder.data._schemes import Scheme, SequentialScheme, ShuffledScheme, frozen_generator
from ladder.data._semi_supervised import FEW_LABELS, SemiSupervisedStream
from ladder.data._streams import DataStream, Merge, Stream
from ladder.data._transformers import (
    Cast,
    FilterSources,
    Flatten,
    Mapping,
    Padding,
    RandomFixedSizeCrop,
    Rename,
    ScaleAndShift,
    SourcewiseTransformer,
    Transformer,
)

__all__ = [
    "ArrayDataset",
    "Cast",
    "DataStream",
    "Dataset",
    "FilterSources",
    "Flatten",
    "H5PYDataset",
    "Mapping",
    "Merge",
    "Padding",
    "RandomFixedSizeCrop",
    "Rename",
    "ScaleAndShift",
    "Scheme",
    "SemiSupervisedStream",
    "SequentialScheme",
    "ShuffledScheme",
    "SourcewiseTransformer",
    "Stream",
    "Transformer",
    "write_hdf5",
]
