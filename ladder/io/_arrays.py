"""Arrays, sparse matrices and data frames that are already in memory."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows
from ladder.config import ReadOptions
from ladder.io._cells import cell_text
from ladder.io._chunk import RawChunk
from ladder.io._frames import columns_chunk, frame_chunk, is_frame
from ladder.io._images import IMAGE_SUFFIXES


def array_chunk(
    x: UserRows,
    *,
    names: Sequence[str] | None = None,
    options: ReadOptions | None = None,
) -> RawChunk:
    """`X` as a chunk. `names` name the columns of an array that holds text."""
    options = options or ReadOptions()
    if is_frame(x):
        chunk = frame_chunk(x, options)
    elif are_texts(x):
        cells = np.array(list(x), object)
        listed = all(cell_text(cell).lower().endswith(IMAGE_SUFFIXES) for cell in cells)
        name = names[0] if names and len(names) == 1 else "text"
        chunk = columns_chunk([name], [cells], {}, replace(options, text_columns=(name,)))
        chunk = replace(chunk, types={name: "image"}) if listed else chunk
    elif hasattr(x, "tocsr"):
        chunk = RawChunk("X", x.tocsr())
    else:
        chunk = _plain_chunk(x, names, options)
    check_features(chunk.x, "X")
    return chunk


def are_texts(x: UserRows) -> bool:
    """Whether `x` is a list, a series or a vector with a text, or a photo's path, for each row."""
    is_flat = isinstance(x, list | tuple) or len(getattr(x, "shape", ())) == 1
    return is_flat and any(isinstance(cell, str) for cell in x)


def check_features(x: UserRows, origin: str) -> None:
    """Refuse values that are not real numbers with one example in each row."""
    if x.dtype.kind not in "biuf":
        raise BadInput(
            f"The features in {origin} are of type {x.dtype}. They must be real numbers, with "
            "every example of one shape; pad signals, and give text categories in a table."
        )
    if not 2 <= len(x.shape) <= 4 or 0 in x.shape:
        raise BadInput(
            f"The features in {origin} have shape {x.shape}. Give at least one example, as a table "
            "(N, D), signals (N, T, C) or images (N, C, H, W); a single feature is (N, 1)."
        )


def label_vector(labels: UserLabels, count: int, origin: str) -> np.ndarray:
    """One label for each example, from a vector, a column or one-hot rows."""
    # NumPy would turn the NaN in a list of names into the text "nan".
    y = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all() and y.sum(1).max() <= 1:
        y = np.where(y.any(1), y.argmax(1), np.nan)
    if y.shape not in ((count,), (count, 1)):
        raise BadInput(
            f"The labels in {origin} have shape {y.shape}, but there are {count} examples. "
            "Give one label for each, with -1 where it is unknown."
        )
    return (y.astype(np.int8) if y.dtype == bool else y).reshape(-1)


def _plain_chunk(x: UserRows, names: Sequence[str] | None, options: ReadOptions) -> RawChunk:
    try:
        array = np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
    except ValueError as error:
        raise BadInput("The examples in X differ in shape. Pad them to one size.") from error
    if array.ndim == 2 and (array.dtype.kind in "OUS" or options.column_type):
        if names is None or len(names) != array.shape[1]:
            names = [str(place) for place in range(array.shape[1])]
        return columns_chunk(names, list(array.astype(object).T), {}, options)
    with suppress(TypeError, ValueError):
        return RawChunk("X", array.astype(float) if array.dtype.kind in "OUS" else array)
    return RawChunk("X", array)
