"""A hash of each row's cells, by which copies are found and a run knows its data."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from ladder.data import Rows, blocks


def row_keys(x: Rows, contents: Sequence[Sequence[bytes]]) -> np.ndarray:
    """Return a 64-bit hash of each row's values, and of any `contents` such as its texts.

    The values' bits are multiplied by an odd factor for each column, and added up.
    """
    if hasattr(x, "indptr"):
        matrix = x.tocoo().tocsr()  # type: ignore[attr-defined]
        keys = np.zeros(x.shape[0], np.uint64)
        rows = np.repeat(np.arange(len(keys)), np.diff(matrix.indptr))
        np.add.at(keys, rows, _bits(matrix.data) * _factors(matrix.indices))
    else:
        factors = _factors(np.arange(math.prod(x.shape[1:])))
        keys = np.concatenate([_bits(b.reshape(len(b), -1)) @ factors for b in blocks(x)])
    if not contents:
        return keys
    every = zip(map(np.uint64.tobytes, keys), *contents, strict=True)
    return np.frombuffer(b"".join(hashlib.sha256(b"".join(r)).digest()[:8] for r in every), "u8")


def _bits(values: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each number.

    NaN and 0 each have several bit patterns, so they are normalised first. The bits are then mixed,
    because a round number has only high ones.
    """
    bits = np.fmin(np.add(values, 0.0, dtype=float), np.inf).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    return bits


def _factors(columns: np.ndarray) -> np.ndarray:
    return _bits(columns + 1.5) | np.uint64(1)
