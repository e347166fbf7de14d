"""Features of signals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import Rows, blocks
from ladder.features._featurizer import Featurizer
from ladder.features._moments import measure, rounded
from ladder.features._scaling import standardised
from ladder.io import Columns


@dataclass(frozen=True, eq=False)
class SignalFeaturizer(Featurizer):
    """Standardises each channel. Padding and missing steps become 0."""

    kind = "signal"
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def suits(cls, x: Rows, columns: Columns | None) -> bool:
        return len(x.shape) == 3

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        channels = x.shape[1]
        stats = measure(
            lambda: (b.swapaxes(1, 2).reshape(-1, channels) for b in blocks(x)), channels
        )
        if not stats.varies.any():
            raise BadInput("Every channel is constant, so there is nothing to learn from.")
        gaps = x.shape[0] * channels * x.shape[2] - int(stats.count.sum())
        logger.info(
            "Standardised each channel%s.",
            f"; {gaps} values of padding or missing steps become 0" if gaps else "",
        )
        spread = np.where(stats.varies, stats.std, np.inf)  # A constant channel stays 0.
        return cls(stats.offset[:, None], stats.mean[:, None], spread[:, None])

    def apply(self, block: np.ndarray) -> np.ndarray:
        return standardised(rounded(block, self.offset), self.centre, self.spread, np.zeros(()))
