"""Warnings about a table that can be read, but whose predictions deserve doubt.

Each takes the `names` of the table's columns, which are none for a bare array.
"""

from collections.abc import Sequence

import numpy as np

from ladder.base import listed, logger
from ladder.columns._featurizer import Block
from ladder.table import Notices


def name_outliers(
    block: Block, columns: np.ndarray, fences: np.ndarray, names: Sequence[str], notices: Notices
) -> None:
    """Name the cells of these columns that lie beyond their lower or upper fence."""
    low, high = fences
    lowest, highest = (f.reduce(block.values)[columns] for f in (np.fmin, np.fmax))
    for at in np.flatnonzero((lowest < low) | (highest > high)):
        cells, name = (
            block.values[:, columns[at]],
            names[columns[at]] if names else int(columns[at]),
        )
        if notices.is_new("outlier", str(name)):
            outliers = np.flatnonzero((cells < low[at]) | (cells > high[at]))
            named = [f"{block.places.place(block.rows[n])} ({cells[n]:.10g})" for n in outliers]
            logger.warning(
                f"{block.places.origin}, column {name!r}: far from all other values, so read as "
                f"the nearest usual one: {listed(named, 5)}. If such cells are mistyped or mean "
                "missing, correct or empty them."
            )


def warn_of_blanks(
    block: Block, names: Sequence[str], numeric: Sequence[bool], notices: Notices
) -> None:
    """Name a row with no value at all, and the first missing value of a `numeric` column."""
    if block.values.dtype.kind != "f" or not (missing := np.isnan(block.values)).any():
        return
    if (blank := missing.all(1)).any():
        where = block.places.where(int(block.rows[blank.argmax()]))
        notices.warn("blank", "", f"{where} has no values, so its prediction says nothing of it.")
    for at in np.flatnonzero(missing.any(0) & (numeric or True))[:1]:
        row = int(block.rows[missing[:, at].argmax()])
        where = block.places.where(row, names[at] if names else str(at))
        if notices.is_new("missing"):
            notices.tell(f"Missing values are filled as in training; the first is in {where}.")


def warn_of_other_units(
    features: np.ndarray, sources: np.ndarray, names: Sequence[str], origin: str
) -> None:
    """Name a column whose standardised features are typically far from 0."""
    # In training, a column's median lies within one deviation of its mean.
    distance = abs(np.median(features, axis=0))
    if distance.max(initial=0) > (3 if len(features) >= 20 else 10):
        at = int(sources[distance.argmax()])
        logger.warning(
            f"{origin}: the column {names[at] if names else at!r} is typically "
            f"{distance.max():.0f} standard deviations from its mean in training, so the "
            "predictions may be wrong. Check its units."
        )
