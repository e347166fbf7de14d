"""Images described by the directions of their edges, which a small shift hardly changes."""

from collections.abc import Iterator

import numpy as np

from ladder.data import ComputedRows, Rows, block_rows, take

_DIRECTIONS = 8
#: Along each side of the image.
_CELLS = 8
#: Of a cell's Gaussian window, in steps between cells.
_WINDOW_WIDTH = 0.6


def edge_histograms(x: Rows, shape: tuple[int, ...]) -> ComputedRows:
    """How much edge each cell of a grid has in each direction, for `(channels, height, width)`."""
    down, across = _windows(shape[1]), _windows(shape[2])

    def histograms(rows: np.ndarray) -> np.ndarray:
        images = take(x, rows).reshape(len(rows), *shape).astype(np.float32)
        return np.stack([down @ edges @ across.T for edges in _edges_by_direction(images)], axis=1)

    def read(rows: np.ndarray) -> np.ndarray:
        return np.concatenate([histograms(rows[part]) for part in block_rows((len(rows), *shape))])

    return ComputedRows((x.shape[0], _DIRECTIONS, len(down), len(across)), read)


def _edges_by_direction(images: np.ndarray) -> Iterator[np.ndarray]:
    """Each pixel's slope, shared between the two nearest directions and summed over channels."""
    framed = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
    dy = framed[..., 2:, 1:-1] - framed[..., :-2, 1:-1]
    dx = framed[..., 1:-1, 2:] - framed[..., 1:-1, :-2]
    strength, turn = np.hypot(dy, dx), np.arctan2(dy, dx) * (_DIRECTIONS / (2 * np.pi))
    for direction in range(-_DIRECTIONS // 2, _DIRECTIONS // 2):
        away = abs(turn - direction)
        share = np.maximum(0, 1 - np.minimum(away, _DIRECTIONS - away))
        yield (strength * share).sum(axis=1)


def _windows(pixels: int) -> np.ndarray:
    """Each cell's weights for the pixels of one side."""
    cells = min(_CELLS, pixels)
    step = pixels / (cells + 1)
    offsets = np.arange(pixels) + 0.5 - step * np.arange(1, cells + 1)[:, None]
    return np.exp(-0.5 * np.square(offsets / (_WINDOW_WIDTH * step)), dtype=np.float32)
