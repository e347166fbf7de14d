"""Finding the column that says which rows belong together, as the visits of one patient do."""

from collections.abc import Sequence

import numpy as np

from ladder.schema._people import FEWEST_GROUPS
from ladder.table import Column

_FEWEST_UNLABELLED_ROWS = 20


def group_numbers(column: Column) -> np.ndarray:
    """Return a number for each row's value. A row with a blank is a group of its own."""
    return np.where(column.is_filled, value_codes(column), len(column) + 1 + np.arange(len(column)))


def value_codes(column: Column) -> np.ndarray:
    """Return for each row the place of its value among the column's, in sorted order."""
    if column.has_words:
        return column.present.codes
    return np.unique(column.numbers.values, return_inverse=True)[1]


def divides_labels(column: Column, labeled: np.ndarray) -> bool:
    """Return whether values recur among the labelled rows, but seldom in the other rows."""
    known, unknown = labeled & column.is_filled, ~labeled & column.is_filled
    if unknown.sum() < _FEWEST_UNLABELLED_ROWS:
        return False
    cells = column.present.codes if column.has_words else column.numbers.values
    values, counts = np.unique(cells[known], return_counts=True)
    recurring = counts[counts > 1].sum()
    if len(values) < FEWEST_GROUPS or 2 * recurring < counts.sum():
        return False
    shared = np.isin(cells[unknown], values).sum()
    return shared <= 0.1 * min(unknown.sum(), recurring)


def rows_vary(column: Column, labeled: np.ndarray, others: Sequence[Column]) -> bool:
    """Return whether labelled rows with one value differ in other columns, as copies do not."""
    rows = np.flatnonzero(labeled)
    groups = group_numbers(column)[rows]
    repeats = len(rows) - len(np.unique(groups))

    def varies(other: Column) -> bool:
        pairs = np.unique(np.c_[groups, value_codes(other.take(rows))], axis=0)
        return len(pairs) - len(np.unique(groups)) > 0.1 * repeats

    return sum(map(varies, others[:50])) >= min(2, max(1, len(others) - 1))
