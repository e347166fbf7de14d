"""Features of a table, scaled so that no outlier or long tail takes a column over."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ladder.base import listed, logger, two_at_a_time
from ladder.data import Rows, block_rows, take
from ladder.features._cycles import CyclicTableFeaturizer
from ladder.features._featurizer import Transform
from ladder.io import Columns, Notices, RawChunk

_SAMPLE_VALUES, _SAMPLE_ROWS = 1 << 20, (200, 20_000)
#: Three median deviations are two standard deviations of a normal column.
_MEDIAN_DEVIATIONS = 3
#: After asinh, these are logarithms: an outlier is 20 times as far out as the next one, and no
#: value counts as more than 1.6 times as far out as the others go.
_OUTLIER_GAP, _ROOM = 3.0, 0.5
_MOST_OUTLIERS = 0.2
_VALUES_A_THREAD = 1 << 18  # Fewer values do not repay a thread.
_OUTWARDS = np.array([[-1], [1]])


@dataclass(frozen=True, eq=False)
class RobustTableFeaturizer(CyclicTableFeaturizer):
    """A number is measured from its column's median, put through asinh, clipped and standardised.

    Attributes:
        asinh_scaled: The features that are treated so.
        edges: The lowest and the highest of each one's values after asinh, without outliers.
        moments: The mean and the standard deviation of those values.
    """

    kind = "robust table"
    asinh_scaled: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    edges: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))
    moments: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        plain = CyclicTableFeaturizer.fit(x, columns)
        is_indicator = (plain.centre == 0) & (plain.spread == 1) & (plain.fill != 0)
        is_cyclic = np.isin(plain.source, plain.wave_source)
        places = np.flatnonzero(np.isnan(plain.equals) & ~is_indicator & ~is_cyclic)
        count = int(np.clip(_SAMPLE_VALUES // x.shape[1], *_SAMPLE_ROWS))
        rows = np.sort(np.random.RandomState(0).permutation(x.shape[0])[:count])
        values = np.sort(plain.unscaled(take(x, rows))[:, places].T)  # NaN goes last.
        # A column that the sample finds constant has too few other values to need any of this.
        varies = _quantile(values, 1) > values[:, 0]
        places, values = places[varies], values[varies]
        median = _quantile(values, 0.5)
        distances = abs(values - median[:, None])
        spread = _MEDIAN_DEVIATIONS * _quantile(
            np.sort(np.where(distances, distances, np.nan)), 0.5
        )
        curved = np.arcsinh((values - median[:, None]) / spread[:, None])
        edges = np.array([-_highest_inlier(np.sort(-curved)), _highest_inlier(curved)])
        inliers = np.where(
            (edges[0, :, None] <= curved) & (curved <= edges[1, :, None]), curved, np.nan
        )
        moments = np.array([np.nanmean(inliers, axis=1), np.nanstd(inliers, axis=1)])
        plain.centre[places], plain.spread[places] = median, spread
        plain.fill[places] = np.sinh(moments[0])
        return cls(**plain.to_arrays(), asinh_scaled=places, edges=edges, moments=moments)

    @property
    def limits(self) -> np.ndarray:
        return self.edges + _OUTWARDS * _ROOM

    def apply(self, block: np.ndarray) -> np.ndarray:
        features = super().apply(block)
        two_at_a_time(self._scale, np.array_split(features, 1 + features.size // _VALUES_A_THREAD))
        return features

    def _scale(self, features: np.ndarray) -> None:
        (low, high), (mean, deviation) = self.limits, self.moments
        # In double precision, another runtime rounds to the same float32, and trees split alike.
        curved = _asinh(features.take(self.asinh_scaled, axis=1))
        np.clip(curved, low, high, out=curved)
        curved -= mean
        features[:, self.asinh_scaled] = np.divide(curved, deviation, out=curved)

    def out_of_range(self, features: np.ndarray) -> np.ndarray:
        low, high = ((self.limits - self.moments[0]) / self.moments[1]).astype(np.float32)
        own = features[:, self.asinh_scaled]
        return ((own <= low) | (own >= high)).any(axis=1)

    def for_new_data(self, columns: Columns | None, notices: Notices) -> Transform:
        checked = super().for_new_data(columns, notices)

        def transform(block: np.ndarray, rows: np.ndarray, chunk: RawChunk) -> np.ndarray:
            self._name_outliers(block, rows, chunk, columns, notices)
            return checked(block, rows, chunk)

        return transform

    def _deviations(self) -> np.ndarray:
        deviations = super()._deviations()
        deviations[self.asinh_scaled] = 1 / np.sinh(self.moments[1])
        return deviations

    def remark_on(self, chunk: RawChunk, columns: Columns | None, notices: Notices) -> None:
        for rows in block_rows(chunk.x.shape):
            block = (
                chunk.x[rows[0] : rows[-1] + 1]
                if type(chunk.x) is np.ndarray
                else take(chunk.x, rows)
            )
            self._name_outliers(block.reshape(len(rows), -1), rows, chunk, columns, notices)

    def _name_outliers(
        self,
        block: np.ndarray,
        rows: np.ndarray,
        chunk: RawChunk,
        columns: Columns | None,
        notices: Notices,
    ) -> None:
        places, sources = self.asinh_scaled, self.source[self.asinh_scaled]
        fences = np.sinh(self.edges + _OUTWARDS * _OUTLIER_GAP) * self.spread[places]
        low, high = fences + self.centre[places] + self.offset[places]
        lowest, highest = np.fmin.reduce(block)[sources], np.fmax.reduce(block)[sources]
        for at in np.flatnonzero((lowest < low) | (highest > high)):
            cells, name = block[:, sources[at]], list(columns or range(block.shape[1]))[sources[at]]
            if notices.is_new("outlier", str(name)):
                outliers = np.flatnonzero((cells < low[at]) | (cells > high[at]))
                named = [f"{chunk.place(int(rows[n]))} ({cells[n]:.10g})" for n in outliers]
                logger.warning(
                    f"{chunk.origin}, column {name!r}: far from all other values, and so read as "
                    f"the nearest usual one: {listed(named, 5)}. If such cells are mistyped or "
                    "mean missing, correct or empty them."
                )


def _asinh(values: np.ndarray) -> np.ndarray:
    """Of bounded values, in double precision. Without AVX-512, NumPy's own is far slower."""
    curved = np.square(values, dtype=float)
    curved += 1
    np.sqrt(curved, out=curved)
    curved += abs(values)
    return np.copysign(np.log(curved, out=curved), values, out=curved)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """Of each sorted row, which may end in NaN."""
    ranks = (share * ((~np.isnan(ordered)).sum(axis=1) - 1)).astype(int)
    return ordered[np.arange(len(ordered)), ranks]


def _highest_inlier(ordered: np.ndarray) -> np.ndarray:
    """In each sorted row, the value below the first wide gap among the highest few."""
    wide = np.diff(ordered, append=np.nan) > _OUTLIER_GAP
    counts = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    wide &= np.arange(1, ordered.shape[1] + 1) >= (1 - _MOST_OUTLIERS) * counts
    return np.fmin(np.where(wide, ordered, np.inf).min(axis=1), _quantile(ordered, 1))
