"""Warnings about a table that can be read, but whose predictions deserve doubt."""

from itertools import islice

import numpy as np

from ladder.base import logger
from ladder.data import Rows, take
from ladder.features._moments import Moments
from ladder.io import Columns, Notices, RawChunk

_ROWS_SAMPLED = 200
#: A standard deviation this many times the range of the middle 80% of a column.
_FLATTENING = 10


def warn_of_blanks(
    block: np.ndarray,
    rows: np.ndarray,
    table: Columns | None,
    unused: frozenset[str],
    chunk: RawChunk,
    notices: Notices,
) -> None:
    """`block` holds those `rows` of the chunk, before scaling."""
    if block.dtype.kind != "f":
        return
    missing = np.isnan(block)
    if (blank := missing.all(1)).any():
        where = chunk.where(int(rows[blank.argmax()]))
        notices.warn("blank", "", f"{where} has no values, so its prediction says nothing of it.")
    for at in np.flatnonzero(missing.any(0))[:100]:
        name = list(table)[at] if table else str(at)
        is_category = table is not None and table[name]
        if name not in unused and not is_category:
            where = chunk.where(int(rows[missing[:, at].argmax()]), name)
            if notices.is_new("missing"):
                notices.tell(f"Missing values are filled as in training; the first is in {where}.")


def warn_of_other_units(
    features: np.ndarray,
    sources: np.ndarray,
    table: Columns | None,
    chunk: RawChunk,
    notices: Notices,
) -> None:
    """`sources` gives the column that each of the standardised `features` came from."""
    if not notices.is_new("units checked"):
        return
    # In training, a column's median lies within one deviation of its mean.
    distance = abs(np.median(features[:1000], axis=0))
    if distance.max() > (3 if len(features) >= 20 else 10):
        at = int(sources[distance.argmax()])
        logger.warning(
            "%s: the column %r is typically %.0f standard deviations from its mean in "
            "training, so the predictions may be wrong. Check its units.",
            chunk.origin,
            list(table)[at] if table else at,
            distance.max(),
        )


def warn_of_wild_values(x: Rows, stats: Moments, names: np.ndarray, measured: np.ndarray) -> None:
    """A few far values leave the rest of a standardised column with almost no spread."""
    count = min(_ROWS_SAMPLED, max(10, (1 << 21) // x.shape[1]))
    rows = np.unique(np.linspace(0, x.shape[0] - 1, count).astype(int))
    places = np.flatnonzero(measured)
    ordered = np.sort(take(x, rows)[:, places].astype(float), axis=0)  # NaN goes last.
    ranks = np.outer([0.1, 0.9], (~np.isnan(ordered)).sum(axis=0)).astype(int)
    low, high = np.take_along_axis(ordered, ranks, axis=0)
    flattened = (high > low) & (stats.std[places] > _FLATTENING * (high - low))
    for at, usual in islice(zip(places[flattened], low[flattened], strict=True), 5):
        far = max(stats.lowest[at], stats.highest[at], key=lambda value: abs(value - usual))
        logger.warning(
            f"The column {names[at]!r} has values such as {far:.10g}, so far from the rest that "
            "these all look alike to the model. If they are mistyped or mean missing, empty them."
        )
