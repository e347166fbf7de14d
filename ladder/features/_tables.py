"""Features of a table of numbers and categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.data import Rows, blocks
from ladder.features._featurizer import Featurizer, Transform
from ladder.features._moments import measure, rounded
from ladder.features._scaling import standardised
from ladder.features._table_warnings import warn_of_blanks, warn_of_other_units
from ladder.io import CONTENT_TYPES, Columns, Notices, RawChunk

#: For one column, and for all together.
MAX_ONE_HOT = 1_000
_FEW, _ROWS_FOR_UNITS = 30, 1_000


def one_hot_sizes(columns: Columns) -> np.ndarray:
    """For each column, how many of its categories get a feature. The largest share what is left."""
    sizes = np.array(
        [len(kind) * isinstance(kind, tuple) if kind else 0 for kind in columns.values()]
    )
    sizes[sizes > MAX_ONE_HOT] = 0
    fitting = (n for n in range(sizes.max(), _FEW, -1) if sizes.clip(0, n).sum() <= MAX_ONE_HOT)
    return sizes.clip(0, next(fitting, _FEW))


@dataclass(frozen=True, eq=False)
class TableFeaturizer(Featurizer):
    """Standardises numbers, keeps 0/1 columns, and spreads categories into one-hot features.

    Attributes:
        source: The column that each feature comes from. Constant columns give none.
        equals: For a one-hot feature, the value that sets it; NaN for other features.
        fill: What a missing value becomes: the feature's mean.
    """

    kind = "table"
    source: np.ndarray
    equals: np.ndarray
    offset: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    fill: np.ndarray

    @classmethod
    def suits(cls, x: Rows, columns: Columns | None) -> bool:
        return len(x.shape) == 2

    @classmethod
    def fit(cls, x: Rows, columns: Columns | None) -> Self:
        rows, width = x.shape
        stats = measure(lambda: blocks(x), width)
        sizes = one_hot_sizes(columns) if columns else np.zeros(width, int)
        gaps = stats.count < rows
        # A column with one value and blanks, like a tick box, says whether it was filled.
        ticked = (sizes == 0) & ~stats.varies & gaps & (stats.count > 0)
        kinds = columns.values() if columns else [None] * width
        is_content = np.array([kind in CONTENT_TYPES for kind in kinds])
        used = (stats.varies | (gaps & (stats.count > 0))) & ~is_content
        if not (used | is_content).any():
            raise BadInput("Every column is constant or empty, so there is nothing to learn from.")
        repeats = np.maximum(sizes, 1) * used
        source = np.repeat(np.arange(width), repeats)
        category = np.arange(len(source)) - (np.cumsum(repeats) - repeats)[source]
        for at, kind in enumerate(kinds):
            if used[at] and isinstance(kind, tuple) and 0 < sizes[at] < len(kind):
                codes = np.concatenate([block[:, at].copy() for block in blocks(x)])
                counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(kind))
                category[source == at] = np.sort(np.argsort(-counts, kind="stable")[: sizes[at]])
        equals = np.where(
            sizes[source] > 0, category, np.where(ticked, stats.lowest, np.nan)[source]
        )
        indicator = (sizes > 0) | ticked | stats.binary
        names = np.array(list(columns or range(width)), object)
        for what, chosen in {
            "Standardised": used & ~indicator,
            "Kept as 0 or 1": used & stats.binary & (sizes == 0) & ~ticked,
            "One-hot encoded": used & (sizes > 0),
            "Read as filled or blank": ticked & used,
            "Missing values replaced by the mean in": gaps & stats.varies & (sizes == 0),
            "Left out as constant or empty": ~used & ~is_content,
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

    @property
    def column_of_each(self) -> np.ndarray:
        """For each feature, the place of the column that it comes from."""
        return self.source

    def unscaled(self, block: np.ndarray) -> np.ndarray:
        """For each feature, the values of its column."""
        return rounded(block.take(self.source, axis=1), self.offset)

    def apply(self, block: np.ndarray) -> np.ndarray:
        values = self.unscaled(block)
        one_hot = np.flatnonzero(~np.isnan(self.equals))
        hot = values[:, one_hot] == self.equals[one_hot].astype(np.float32)
        features = standardised(values, self.centre, self.spread, self.fill)
        features[:, one_hot] = hot
        return features

    def for_new_data(self, columns: Columns | None, notices: Notices) -> Transform:
        unused = self.unused_columns(columns)

        def transform(block: np.ndarray, rows: np.ndarray, chunk: RawChunk) -> np.ndarray:
            warn_of_blanks(block, rows, columns, unused, chunk, notices)
            if notices.is_new("units checked"):
                first = TableFeaturizer.apply(self, block[:_ROWS_FOR_UNITS])
                warn_of_other_units(first * self._deviations(), self.source, columns, chunk)
            return self.apply(block)

        return transform

    def _deviations(self) -> np.ndarray:
        """How many standard deviations each feature's `spread` is."""
        return np.ones(len(self.source))

    def output_shape(self, raw: tuple[int, ...]) -> tuple[int, ...]:
        return self.source.shape

    def unused_columns(self, columns: Columns | None) -> frozenset[str]:
        used = set(self.source.tolist())
        unused = (pair for at, pair in enumerate((columns or {}).items()) if at not in used)
        return frozenset(name for name, kind in unused if kind not in CONTENT_TYPES)
