"""Scaling for each kind of input. Every field is an array, so that a model file can keep it."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ladder._errors import BadInput
from ladder._messages import logger
from ladder.data._datasets import Rows
from ladder.data._encoding._moments import measure, rounded
from ladder.data._readers._piece import Columns, listed
from ladder.data._rows import blocks

_FARTHEST = 1e6  # In standard deviations. It keeps a wild value from overflowing the network.


@dataclass(frozen=True, eq=False)
class TableScaling:
    """Standardises numbers, keeps 0/1 columns, and spreads categories into one-hot features.

    Attributes:
        source: The column that each feature comes from. Constant columns give none.
        equals: For a one-hot feature, the value that sets it; NaN for other features.
        fill: What a missing value becomes: the feature's mean.
    """

    kind: ClassVar["Kind"] = "table"
    source: np.ndarray
    equals: np.ndarray
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    fill: np.ndarray

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        rows, width = x.shape
        stats = measure(lambda: blocks(x), width)
        sizes = np.array([len(c or ()) for c in columns.values()] if columns else [0] * width)
        gaps = stats.count < rows
        # A column with one value and blanks, like a tick box, says whether it was filled.
        ticked = (sizes == 0) & ~stats.varies & gaps & (stats.count > 0)
        used = stats.varies | (gaps & (stats.count > 0))
        if not used.any():
            raise BadInput("Every column is constant or empty, so there is nothing to learn from.")
        repeats = np.maximum(sizes, 1) * used
        source = np.repeat(np.arange(width), repeats)
        category = np.arange(len(source)) - (np.cumsum(repeats) - repeats)[source]
        equals = np.where(
            sizes[source] > 0, category, np.where(ticked, stats.lowest, np.nan)[source]
        )
        indicator = (sizes > 0) | ticked | stats.binary
        names = np.array(list(columns or range(width)), object)
        for what, chosen in {
            "Standardised": used & ~indicator,
            "Kept as 0 or 1": used & stats.binary & (sizes == 0) & ~ticked,
            "One-hot encoded": used & (sizes > 0),
            "Read as filled or blank": ticked,
            "Missing values replaced by the mean in": gaps & stats.varies & (sizes == 0),
            "Left out as constant or empty": ~used,
        }.items():
            if count := chosen.sum():
                logger.info(
                    "%s: %d of %d columns (%s).",
                    what,
                    count,
                    width,
                    listed(names[chosen].tolist(), 5),
                )
        return cls(
            source,
            equals,
            np.where(indicator, 0, stats.offset)[source],
            np.where(indicator, 0, stats.mean)[source],
            np.where(indicator, 1, stats.std)[source],
            np.where(indicator, stats.mean + stats.offset, 0)[source],
        )

    def apply(self, block: np.ndarray) -> np.ndarray:
        values = rounded(block.take(self.source, axis=1), self.offset)
        one_hot = np.flatnonzero(~np.isnan(self.equals))
        hot = values[:, one_hot] == self.equals[one_hot].astype(np.float32)
        features = _standardised(values, self.centre, self.spread, self.fill)
        features[:, one_hot] = hot
        return features


@dataclass(frozen=True, eq=False)
class SignalScaling:
    """Standardises each channel. Padding and missing steps become 0."""

    kind: ClassVar["Kind"] = "signal"
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, x: Rows) -> Self:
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
        return _standardised(rounded(block, self.offset), self.centre, self.spread, np.zeros(()))


@dataclass(frozen=True, eq=False)
class ImageScaling:
    """Divides all pixels by one number."""

    kind: ClassVar["Kind"] = "image"
    divisor: np.ndarray

    @classmethod
    def fit(cls, x: Rows) -> Self:
        ends = [float(np.float32(end)) for block in blocks(x) for end in (block.min(), block.max())]
        if min(ends) == max(ends):
            raise BadInput(f"Every pixel is {ends[0]:g}, so there is nothing to learn from.")
        peak = max(map(abs, ends))
        divisor = next((usual for usual in (1, 255) if usual / 2 < peak <= usual), peak)
        logger.info("Pixels span %g to %g, and are divided by %g.", min(ends), max(ends), divisor)
        return cls(np.array(divisor, np.float32))

    def apply(self, block: np.ndarray) -> np.ndarray:
        return block.astype(np.float32, order="C") / np.float32(self.divisor)


@dataclass(frozen=True, eq=False)
class SparseScaling:
    """Divides each column by its largest magnitude, which keeps zeros zero."""

    kind: ClassVar["Kind"] = "sparse"
    factor: np.ndarray

    @classmethod
    def fit(cls, x: Any) -> Self:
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
        return _bounded(np.nan_to_num(block.astype(np.float32, order="C")) * self.factor)

    def apply_sparse(self, x: Any) -> Any:
        x = _canonical(x)
        x.data = _bounded(x.data * self.factor[x.indices])
        return x


Kind = Literal["table", "signal", "image", "sparse"]
Scaling = TableScaling | SignalScaling | ImageScaling | SparseScaling
SCALINGS: dict[str, type[Scaling]] = {
    "table": TableScaling,
    "signal": SignalScaling,
    "image": ImageScaling,
    "sparse": SparseScaling,
}


def fit_scaling(x: Rows, columns: Columns | None) -> Scaling:
    """The scaling that suits the shape and storage of `x`."""
    if hasattr(x, "indptr"):
        return SparseScaling.fit(x)
    if len(x.shape) == 2:
        return TableScaling.fit(x, columns)
    return SignalScaling.fit(x) if len(x.shape) == 3 else ImageScaling.fit(x)


def _standardised(
    values: np.ndarray, centre: np.ndarray, spread: np.ndarray, fill: np.ndarray
) -> np.ndarray:
    values -= centre
    values /= spread
    np.copyto(values, fill, where=np.isnan(values))
    return _bounded(values)


def _bounded(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -_FARTHEST, _FARTHEST, out=values).astype(np.float32)


def _canonical(x: Any) -> Any:
    """A float32 copy in which equal matrices are stored alike."""
    x = x.astype(np.float32, copy=True)
    x.sum_duplicates()
    x.eliminate_zeros()
    return x
