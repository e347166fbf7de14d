"""What keeps a model from holding a cell that few rows share."""

import numpy as np

#: No category or n-gram of fewer rows is kept. A table of under 100 rows gets by with fewer.
_FEWEST_ROWS, _FEWEST_IN_A_SMALL_TABLE = 10, 6
#: An irrational factor keeps the grid's points away from any number that a person would type.
_ODD_FACTOR = 2**0.5
_STEPS_IN_A_SPREAD, _STEPS_IN_A_DOUBLING = 32, 16


def fewest_rows(count: int) -> int:
    """Return how many of a table's `count` rows must share a value before a model may hold it."""
    return int(np.clip(count // 10, _FEWEST_IN_A_SMALL_TABLE, _FEWEST_ROWS))


def blurred_size(sizes: np.ndarray) -> np.ndarray:
    """Return positive statistics, such as spreads, moved by up to 2% onto a fixed grid."""
    with np.errstate(divide="ignore"):
        steps = np.floor(np.log2(sizes) * _STEPS_IN_A_DOUBLING) + 0.5
    return np.exp2(steps / _STEPS_IN_A_DOUBLING)


def blurred_position(positions: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Return statistics such as medians, moved onto a grid by a small part of their spread."""
    step = np.exp2(np.floor(np.log2(spreads))) * _ODD_FACTOR / _STEPS_IN_A_SPREAD
    return (np.floor(positions / step) + 0.5) * step


def blurred_peak(peaks: np.ndarray) -> np.ndarray:
    """Return the largest magnitudes of some values, rounded up to a root of a power of 2."""
    with np.errstate(divide="ignore"):
        return np.exp2(np.ceil(np.log2(peaks) * 4) / 4)
