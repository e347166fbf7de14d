"""Contrast normalisation and ZCA whitening, as the paper applies them to CIFAR-10."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.base import BadInput
from ladder.data import Rows, block_rows, take

_REGULARISER = 0.1
_FLAT_IMAGE = 1e-8
_MAX_ZCA_INPUTS = 16_384  # The covariance alone is then 2 GB.
_BLOCK_VALUES = 1 << 23


@dataclass(frozen=True, eq=False)
class ImagePreprocessing:
    """Rescales each row to length `contrast_norm` unless that is 0, then whitens if fitted to."""

    contrast_norm: float = 0.0
    mean: np.ndarray | None = None
    matrix: np.ndarray | None = None

    @classmethod
    def fit(
        cls, x: Rows, *, contrast_norm: float, whiten_zca: int, rows: np.ndarray | None = None
    ) -> Self:
        """Fit on `x`, or on its `rows` only. `whiten_zca` is 0 or the size of a row."""
        if not 0 <= contrast_norm < math.inf:
            raise BadInput(f"`contrast_norm` must be 0 (off) or positive, not {contrast_norm}.")
        if not whiten_zca:
            return cls(float(contrast_norm))
        size = math.prod(x.shape[1:])
        check_whitening(whiten_zca, size)
        chosen = np.arange(x.shape[0]) if rows is None else np.sort(rows)

        def blocks() -> Iterator[np.ndarray]:
            for part in block_rows((len(chosen), size), _BLOCK_VALUES):
                yield _flat_normalised(take(x, chosen[part]), contrast_norm)

        mean = sum((block.sum(0) for block in blocks()), np.zeros(size)) / len(chosen)
        scatter = np.zeros((size, size))
        for block in blocks():
            block -= mean
            scatter += block.T @ block
        variances, axes = np.linalg.eigh(scatter / len(chosen))
        matrix = (axes / np.sqrt(np.maximum(variances, 0) + _REGULARISER)) @ axes.T
        return cls(float(contrast_norm), mean.astype(np.float32), matrix.astype(np.float32))

    @property
    def is_identity(self) -> bool:
        return not self.contrast_norm and self.matrix is None

    def apply(self, x: Rows) -> np.ndarray:
        """Return all of `x`, processed, as float32 of the same shape."""
        if self.is_identity and isinstance(x, np.ndarray):
            return x.astype(np.float32, copy=False)
        result = np.empty(x.shape, np.float32)
        for rows in block_rows(x.shape, _BLOCK_VALUES):
            block = _flat_normalised(take(x, rows), self.contrast_norm).astype(np.float32)
            if self.mean is not None and self.matrix is not None:
                block = (block - self.mean) @ self.matrix
            result[rows] = block.reshape(len(rows), *x.shape[1:])
        return result

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"contrast_norm": np.array(self.contrast_norm)}
        if self.mean is not None and self.matrix is not None:
            arrays |= {"zca_mean": self.mean, "zca_matrix": self.matrix}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        scale = float(arrays.get("contrast_norm", 0.0))
        return cls(scale, arrays.get("zca_mean"), arrays.get("zca_matrix"))


def check_whitening(whiten_zca: int, size: int) -> None:
    """Raise `BadInput` if rows of `size` values cannot be whitened to so many components."""
    if size > _MAX_ZCA_INPUTS:
        raise BadInput(
            f"`whiten_zca` handles up to {_MAX_ZCA_INPUTS} values a row, and these rows have "
            f"{size}. Leave it out, or use smaller inputs."
        )
    if whiten_zca != size:
        raise BadInput(
            f"`whiten_zca` is {whiten_zca}, but whitening keeps all {size} values of an "
            f"input. Use `whiten_zca={size}`, or 0 for none."
        )


def _flat_normalised(block: np.ndarray, scale: float) -> np.ndarray:
    flat = block.reshape(len(block), -1).astype(np.float64)
    if scale:
        flat -= flat.mean(1, keepdims=True)
        lengths = np.sqrt(np.einsum("ij,ij->i", flat, flat)) / scale
        flat /= np.where(lengths < _FLAT_IMAGE, 1, lengths)[:, None]
    return flat
