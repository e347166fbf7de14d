"""Arrays, sparse matrices and data frames that are already in memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows
from ladder.io._cells import cell_text
from ladder.io._chunk import RawChunk
from ladder.io._header import match_names
from ladder.io._numbers import NumberReader


def array_chunk(
    x: UserRows, y: UserLabels = None, *, names: Sequence[str] | None = None
) -> RawChunk:
    """`X` and `y` as a chunk. `names` name the columns of an array that holds text."""
    chunk = _frame_chunk(x) if hasattr(x, "iloc") and x.ndim == 2 else _plain_chunk(x, names)
    check_features(chunk.x, "X")
    return chunk if y is None else replace(chunk, labels=label_vector(y, len(chunk), "y"))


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


def _plain_chunk(x: UserRows, names: Sequence[str] | None) -> RawChunk:
    if hasattr(x, "tocsr"):
        return RawChunk("X", x.tocsr())
    try:
        array = np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
    except ValueError as error:
        raise BadInput("The examples in X differ in shape. Pad them to one size.") from error
    if array.dtype.kind not in "OUS":
        return RawChunk("X", array)
    if array.ndim != 2:
        try:
            return RawChunk("X", array.astype(float))
        except (TypeError, ValueError):
            return RawChunk("X", array)
    if names is None or len(names) != array.shape[1]:
        names = [str(place) for place in range(array.shape[1])]
    numbers, texts = _read_cells(array.astype(object), names)
    return RawChunk("X", numbers, names=tuple(names), texts=texts)


def _frame_chunk(frame: UserRows) -> RawChunk:
    names = [cell_text(name) for name in frame.columns]
    match_names(names, names, "X")
    numbers, texts = np.full(frame.shape, np.nan), {}
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.name == "category":  # Its numbers are names too.
            texts[place] = np.array([cell_text(cell) for cell in column], object)
        elif column.dtype.kind in "biuf":
            numbers[:, place] = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind == "c":
            check_features(column, f"column {names[place]!r} of X")
        else:
            values, text = _read_cells(column.to_numpy(object)[:, None], [names[place]])
            numbers[:, place] = values[:, 0]
            texts |= {place: text[0]} if text else {}
    return RawChunk("X", numbers, names=tuple(names), texts=texts)


def _read_cells(
    cells: np.ndarray, names: Sequence[str]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    try:
        return NumberReader(None, point_is_usual=True).read(
            cells, lambda row, column: f"X, index {row}, column {names[column]!r}"
        )
    except TypeError as error:
        raise BadInput(f"Each cell of X must be a string or a number ({error}).") from error
