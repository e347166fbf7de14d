"""Arrays, sparse matrices and data frames that are already in memory."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows
from ladder.config import ReadOptions
from ladder.table._column import Column
from ladder.table._frames import Cells, are_records, is_frame, named_cells, typed_table
from ladder.table._header import header_of
from ladder.table._places import Places
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._table import Array, Table

#: The name of the one column of a list of texts, and of a folder of them.
DOCUMENTS = "text"


def table_of(x: UserRows, options: ReadOptions, names: Sequence[str] | None = None) -> Table:
    """Return an estimator's `X` as a table, none of whose columns is the label or the id.

    Args:
        names: Those to give the columns of an array that holds text, if there are as many.
    """
    if is_frame(x) or are_records(x):
        return _of_columns(*named_cells(x), options)
    if are_texts(x):
        table = _of_columns(names if names and len(names) == 1 else [DOCUMENTS], [list(x)], options)
        return replace(table, columns=(replace(table.columns[0], is_document=True),))
    values = x.tocsr() if hasattr(x, "tocsr") else _as_array(x)
    if isinstance(values, np.ndarray):
        if values.ndim == 2 and (values.dtype.kind in "OUS" or options.column_type):
            if names is None or len(names) != values.shape[1]:
                names = [str(place) for place in range(values.shape[1])]
            return _of_columns(names, values.T.tolist(), options)
        with suppress(TypeError, ValueError):
            values = values.astype(float) if values.dtype.kind in "OUS" else values
    return array_table(Array(values), "X", options)


def array_table(
    array: Array,
    origin: str,
    options: ReadOptions,
    labels: np.ndarray | None = None,
    ids: np.ndarray | None = None,
    places: Places | None = None,
) -> Table:
    """Return the table of an array, with a column for any ids and one for any labels."""
    check_features(array.values, origin)
    places = places or Places.indices(origin, array.values.shape[0])
    named = {options.id_column or "id": ids, options.label_column or "label": labels}
    columns = tuple(
        vector_column(name, cells, places) for name, cells in named.items() if cells is not None
    )
    label_place = None if labels is None else len(columns) - 1
    return Table(columns, places, options, label_place, None if ids is None else 0, array)


def vector_column(name: str, cells: np.ndarray, places: Places) -> Column:
    """Return a NumPy vector as a column."""
    if cells.dtype.kind in "iuf":
        native = cells.astype(float if cells.dtype.kind == "f" else cells.dtype.newbyteorder("="))
        return Column(name, pl.Series(name, native, nan_to_null=True), places)
    return Column.of(name, cells.tolist(), places)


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


def _of_columns(names: Sequence[str], cells: Sequence[Cells], options: ReadOptions) -> Table:
    if not cells or not len(cells[0]):
        check_features(np.empty((len(cells[0]) if cells else 0, len(cells))), "X")
    request = ReadRequest(options)
    header = header_of(names, request, "X")
    header = header._replace(label=None, id=None, data=list(range(len(names))))
    return typed_table(names, cells, header, request, "X")


def _as_array(x: UserRows) -> np.ndarray:
    try:
        return np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
    except ValueError as error:
        raise BadInput("The examples in X differ in shape. Pad them to one size.") from error
