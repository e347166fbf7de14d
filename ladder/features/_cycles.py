"""Features of a table that has dates, or more categories than one-hot features could bear."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ladder.base import listed, logger
from ladder.data import Rows, blocks
from ladder.features._tables import TableFeaturizer, one_hot_sizes
from ladder.io import Columns

_DAY = 86_400
#: Each a period in seconds, and the step that the time is first rounded down to. Three harmonics
#: of the week tell its seven days apart as well as seven features would.
_CALENDAR = [
    (365.2425 * _DAY, _DAY),
    *((7 * _DAY / n, _DAY) for n in (1, 2, 3)),
    (_DAY, 1),
    (_DAY / 2, 1),
]
#: In standard deviations. A trend says nothing of times far beyond those of training.
FARTHEST_TREND = 2.5


@dataclass(frozen=True, eq=False)
class CyclicTableFeaturizer(TableFeaturizer):
    """Besides such a column's own standardised number, it gets a sine and a cosine of some periods.

    A date's number is its trend, and its periods are the year, the week and the day. A category's
    is its place in sorted order, with periods that halve down to a few places: each then has a code
    of its own, and those that begin alike, as neighbouring postcodes do, have similar ones.
    """

    wave_source: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    period: np.ndarray = field(default_factory=lambda: np.zeros(0))
    step: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        plain, cyclic = TableFeaturizer.fit(x, columns), _cyclic(columns)
        if not cyclic:
            return cls(**plain.to_arrays())
        values = np.concatenate([block[:, list(cyclic)] for block in blocks(x)]).T
        waves = [
            (at, period, step)
            for (at, cycles), column in zip(cyclic.items(), values, strict=True)
            for period, step in cycles
            if at in plain.source
            and len(np.unique(column[~np.isnan(column)] // step * step % period)) > 1
        ]
        names = [name for at, name in enumerate(columns or ()) if at in cyclic]
        logger.info(f"Also read by their cycles, as dates or many categories: {listed(names, 5)}.")
        source, period, step = np.array(waves, float).reshape(-1, 3).T
        return cls(**plain.to_arrays(), wave_source=source.astype(int), period=period, step=step)

    @property
    def column_of_each(self) -> np.ndarray:
        return np.concatenate([self.source, self.wave_source, self.wave_source])

    def apply(self, block: np.ndarray) -> np.ndarray:
        if not len(self.period):
            return super().apply(block)
        features, trends = super().apply(block), np.isin(self.source, self.wave_source)
        features[:, trends] = features[:, trends].clip(-FARTHEST_TREND, FARTHEST_TREND)
        turns = block[:, self.wave_source] // self.step * self.step % self.period / self.period
        waves = np.nan_to_num([f(2 * np.pi * turns) for f in (np.sin, np.cos)]) * math.sqrt(2)
        return np.hstack([features, *waves], dtype=np.float32)

    def output_shape(self, raw: tuple[int, ...]) -> tuple[int, ...]:
        return (len(self.source) + 2 * len(self.period),)


def _cyclic(columns: Columns | None) -> dict[int, list[tuple[float, int]]]:
    """For the place of each such column, its periods and steps."""
    cyclic, sizes = {}, one_hot_sizes(columns) if columns else ()
    for at, (kind, size) in enumerate(zip((columns or {}).values(), sizes, strict=True)):
        if isinstance(kind, str) and kind.startswith("date"):
            cyclic[at] = _CALENDAR
        elif isinstance(kind, tuple) and size < len(kind):
            cyclic[at] = [(len(kind) / 2**n, 1) for n in range(len(kind).bit_length() - 1)]
    return cyclic
