"""Signals: some channels over time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.base import BadInput, logger
from ladder.columns._featurizer import Columns, Featurizer
from ladder.columns._layout import Layout
from ladder.columns._moments import measure, rounded
from ladder.columns._privacy import blurred_position
from ladder.columns._scaling import standardised
from ladder.columns._type import ArrayType
from ladder.data import Rows, blocks


@dataclass(frozen=True, eq=False)
class SignalFeaturizer(Featurizer):
    """Standardises each channel. Padding and missing steps become 0."""

    kind = "signal"
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, x: Rows, columns: Columns) -> Self:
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

    def blurred(self, x: Rows) -> Self:
        """Return a copy with moved offsets, as each is a channel's lowest training value."""
        spread = np.where(np.isfinite(self.spread), self.spread, 1)
        offset = np.where(self.offset != 0, blurred_position(self.offset, spread), 0)
        return replace(self, offset=offset, centre=self.centre + self.offset - offset)

    def apply(self, block: np.ndarray) -> np.ndarray:
        return standardised(rounded(block, self.offset), self.centre, self.spread, np.zeros(()))


@dataclass(frozen=True)
class Signal(ArrayType):
    """An example of shape (channels, steps), which may end in padding."""

    name = "signal"
    featurizer = SignalFeaturizer

    @classmethod
    def suits(cls, layout: Layout, *, is_sparse: bool) -> bool:
        return len(layout.shape) == 2
