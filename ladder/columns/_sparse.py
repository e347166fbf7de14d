"""Sparse rows, of which only a batch is ever dense."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.base import BadInput, SparseMatrix, logger
from ladder.columns._featurizer import Columns, Featurizer
from ladder.columns._layout import Layout
from ladder.columns._privacy import blurred_peak
from ladder.columns._scaling import bounded
from ladder.columns._type import ArrayType
from ladder.data import Rows

#: Of rows that are wider, and mostly empty columns, only the filled columns are kept.
_NARROW = 10_000


@dataclass(frozen=True, eq=False)
class SparseFeaturizer(Featurizer):
    """Divides each column by its largest magnitude, which keeps zeros zero."""

    kind = "sparse"
    factor: np.ndarray

    @classmethod
    def fit(cls, x: SparseMatrix, columns: Columns) -> Self:
        x = _canonical(x)
        peak = np.zeros(x.shape[1])
        np.maximum.at(peak, x.indices, abs(x.data))
        if not peak.any():
            raise BadInput("Every value is 0, so there is nothing to learn from.")
        logger.info(
            "Sparse rows of %d columns, %.2g%% filled; each column is divided by its peak.",
            x.shape[1],
            100 * x.nnz / x.shape[0] / x.shape[1],
        )
        # The weights of a column that training never saw stay random, so it must not count.
        return cls(np.divide(1, peak, out=np.zeros_like(peak), where=peak > 0))

    def blurred(self, x: Rows) -> Self:
        with np.errstate(divide="ignore"):
            return replace(self, factor=1 / blurred_peak(1 / self.factor))

    def apply(self, block: np.ndarray) -> np.ndarray:
        return bounded(np.nan_to_num(block.astype(np.float32, order="C")) * self.factor)

    def apply_sparse(self, x: SparseMatrix) -> SparseMatrix:
        x = _canonical(x)
        x.data = bounded(x.data * self.factor[x.indices])
        return x


def _canonical(x: SparseMatrix) -> SparseMatrix:
    """A float32 copy in which equal matrices are stored alike."""
    x = x.astype(np.float32, copy=True)
    x.sum_duplicates()
    x.eliminate_zeros()
    return x


@dataclass(frozen=True)
class SparseRows(ArrayType):
    """A row of a sparse matrix."""

    name = "sparse rows"
    featurizer = SparseFeaturizer

    @classmethod
    def suits(cls, layout: Layout, *, is_sparse: bool) -> bool:
        return is_sparse and len(layout.shape) == 1

    @classmethod
    def of(cls, layout: Layout, values: Sequence[SparseMatrix]) -> Self:
        (width,), kept = layout.shape, np.unique(np.concatenate([x.indices for x in values]))
        if width <= max(_NARROW, 2 * len(kept)):
            return cls(layout)
        return cls(Layout((len(kept),), kept=kept.tolist(), width=width))
