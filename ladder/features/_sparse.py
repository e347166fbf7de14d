"""Features of sparse rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.base import BadInput, SparseMatrix, logger
from ladder.data import Rows
from ladder.features._featurizer import Featurizer
from ladder.features._scaling import bounded
from ladder.io import Columns


@dataclass(frozen=True, eq=False)
class SparseFeaturizer(Featurizer):
    """Divides each column by its largest magnitude, which keeps zeros zero."""

    kind = "sparse"
    factor: np.ndarray

    @classmethod
    def suits(cls, x: Rows, columns: Columns | None) -> bool:
        return hasattr(x, "indptr")

    @classmethod
    def fit(cls, x: SparseMatrix, columns: Columns | None) -> Self:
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
