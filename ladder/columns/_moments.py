"""The statistics of each column of a source, gathered a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

# Below this ratio of spread to size, float32 would keep fewer than ten bits of the differences.
_TOO_FINE_FOR_FLOAT32 = 2.0**-14
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Moments:
    """Statistics of the values that are not NaN. `mean` is measured from `offset`."""

    count: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    binary: np.ndarray
    offset: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    @property
    def varies(self) -> np.ndarray:
        return (self.std > 0) & (self.highest - self.lowest > _ROUNDING * abs(self.highest))


def rounded(block: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Return `block - offset`, rounded to float32's precision and stored as float64.

    The rounding gives float32 and float64 copies of the data the same features.
    """
    if offset.any():
        block = block.astype(np.float64) - offset
    return block.astype(np.float32, copy=False).astype(np.float64, order="C")


def measure(blocks: Callable[[], Iterator[np.ndarray]], width: int) -> Moments:
    """The moments of the (rows, width) blocks that `blocks()` yields."""
    moments = _measure(blocks(), np.zeros(width))
    spread = moments.highest - moments.lowest
    fine = (spread > 0) & (spread < _TOO_FINE_FOR_FLOAT32 * abs(moments.highest))
    # Columns such as time stamps are measured again, from their lowest value.
    return _measure(blocks(), np.where(fine, moments.lowest, 0)) if fine.any() else moments


def _measure(blocks: Iterator[np.ndarray], offset: np.ndarray) -> Moments:
    count, mean, squares = np.zeros((3, len(offset)))
    lowest, highest = np.full((2, len(offset)), np.nan)
    binary = np.ones(len(offset), bool)
    for block in blocks:
        lowest = np.fmin(lowest, np.fmin.reduce(block))
        highest = np.fmax(highest, np.fmax.reduce(block))
        values = rounded(block, offset)
        missing = np.isnan(values)
        if binary.any():
            binary &= ((block == 0) | (block == 1) | missing).all(0)
        values[missing] = 0
        added = len(values) - np.count_nonzero(missing, axis=0)
        added_mean = values.sum(0) / np.maximum(added, 1)
        values -= added_mean
        values[missing] = 0
        # Chan's rule for joining the variances of two samples.
        share, shift = added / np.maximum(count + added, 1), added_mean - mean
        squares += np.square(values, out=values).sum(0) + shift**2 * count * share
        mean += shift * share
        count += added
    std = np.sqrt(squares / np.maximum(count, 1))
    return Moments(count, lowest, highest, binary, offset, mean, std)
