"""Data sets, schemes, streams and transformers in the manner of Fuel. Nothing here needs JAX."""

from ladder.data._datasets import ArrayDataset, Dataset
from ladder.data._schemes import Scheme, SequentialScheme, ShuffledScheme
from ladder.data._streams import DataStream, Merge, Stream

__all__ = [
    "ArrayDataset",
    "DataStream",
    "Dataset",
    "Merge",
    "Scheme",
    "SequentialScheme",
    "ShuffledScheme",
    "Stream",
]
