"""Data sets, schemes, streams and transformers in the manner of Fuel. Nothing here needs JAX."""

from typing import TYPE_CHECKING

from ladder._lazy import lazy_exports
from ladder.data._datasets import ArrayDataset, Dataset
from ladder.data._schemes import Scheme, SequentialScheme, ShuffledScheme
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

if TYPE_CHECKING:
    from ladder.data._hdf5 import H5PYDataset
    from ladder.data._hdf5_writer import write_hdf5

__getattr__ = lazy_exports(
    __name__, {"H5PYDataset": "ladder.data._hdf5", "write_hdf5": "ladder.data._hdf5_writer"}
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
    "SequentialScheme",
    "ShuffledScheme",
    "SourcewiseTransformer",
    "Stream",
    "Transformer",
    "write_hdf5",
]
