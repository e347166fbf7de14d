"""The interface of a featurizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from ladder.base import SparseMatrix
from ladder.data import Rows
from ladder.io import Columns, Notices, RawChunk

#: Gives the features of a block, which holds the given rows of a chunk.
Transform = Callable[[np.ndarray, np.ndarray, RawChunk], np.ndarray]


@dataclass(frozen=True, eq=False)
class Featurizer(ABC):
    """Turns one kind of raw values into float32 features. Its fields, all arrays, are stored."""

    #: Its name in a model file.
    kind: ClassVar[str]

    @classmethod
    @abstractmethod
    def suits(cls, x: Rows, columns: Columns | None) -> bool:
        """Whether this is the featurizer for such data."""

    @classmethod
    @abstractmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        """Learn from all the training rows, and say what was done with them."""

    @abstractmethod
    def apply(self, block: np.ndarray) -> np.ndarray:
        """The features of some dense rows."""

    def apply_sparse(self, x: SparseMatrix) -> SparseMatrix | None:
        """The features of a sparse matrix, if they are sparse too."""
        return None

    def for_new_data(self, columns: Columns | None, notices: Notices) -> Transform:
        """`apply` for one new file, with any checks that it is like the training data."""
        return lambda block, rows, chunk: self.apply(block)

    def remark_on(self, chunk: RawChunk, columns: Columns | None, notices: Notices) -> None:
        """Warn of any doubtful cells in a chunk of the training data."""
        return None

    def out_of_range(self, features: np.ndarray) -> np.ndarray:
        """Which rows had a value so far out that it was clipped."""
        return np.zeros(len(features), bool)

    def output_shape(self, raw: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of one example's features."""
        return raw

    def unused_columns(self, columns: Columns | None) -> frozenset[str]:
        """The columns that new data may lack."""
        return frozenset()

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{each.name: np.asarray(arrays[each.name]) for each in fields(cls)})
