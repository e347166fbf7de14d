"""Rows of numbers whose columns have no names."""

from dataclasses import dataclass

from ladder.columns._layout import Layout
from ladder.columns._scaler import TableScaler
from ladder.columns._type import ArrayType


@dataclass(frozen=True)
class Matrix(ArrayType):
    """A row of unnamed numbers, each of which is scaled like a table's numeric column."""

    name = "numbers"
    featurizer = TableScaler

    @classmethod
    def suits(cls, layout: Layout, *, is_sparse: bool) -> bool:
        return len(layout.shape) == 1
