"""Warnings about a table that can be read, but whose predictions deserve doubt."""

import numpy as np

from ladder.base import logger
from ladder.io import Columns, Notices, RawChunk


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
) -> None:
    """`sources` gives the column that each of the standardised `features` came from."""
    # In training, a column's median lies within one deviation of its mean.
    distance = abs(np.median(features, axis=0))
    if distance.max(initial=0) > (3 if len(features) >= 20 else 10):
        at = int(sources[distance.argmax()])
        logger.warning(
            "%s: the column %r is typically %.0f standard deviations from its mean in "
            "training, so the predictions may be wrong. Check its units.",
            chunk.origin,
            list(table)[at] if table else at,
            distance.max(),
        )
