"""HDF5 files in Fuel's layout, with the names that `data convert` keeps in them."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, SparseMatrix, Storable, listed, logger, suggest
from ladder.data import FuelFile, Rows, take
from ladder.table._arrays import array_table, label_vector
from ladder.table._column import Column
from ladder.table._places import Places
from ladder.table._polars import pl
from ladder.table._request import ReadRequest
from ladder.table._table import Array, Table

SPARSE_PARTS = ("data", "indices", "indptr")

_FEATURES = ("features", "x", "X")
_LABELS = ("targets", "y", "labels", "label")


def read_fuel(path: Path, request: ReadRequest) -> Iterator[Table]:
    # The tables read from the file for as long as they live, so it closes when they are gone.
    file = FuelFile(path)
    for place, split in enumerate(_choose_splits(file, request)):
        yield _table(file, split, request, needs_labels=request.needs_labels and place == 0)


def stored_json(file: FuelFile, name: str) -> Storable:
    """Return the value of a JSON attribute that `data convert` wrote, or None.

    An attribute of the same name in another program's file is ignored.
    """
    try:
        return json.loads(file.attribute(name) or "null") if file.version else None
    except ValueError as error:
        raise BadInput(f"The attribute {name!r} of {file.path} is not JSON: {error}.") from error


def _choose_splits(file: FuelFile, request: ReadRequest) -> list[str]:
    splits = [name for name, sources in file.splits.items() if any(map(len, sources.values()))]
    if request.part == "test" or (request.part == "new" and "test" in splits):
        return ["test"] if "test" in splits else []
    if "train" not in splits and len(splits) != 1:
        raise BadInput(f"{file.path} needs rows in a split named train. It has: {listed(splits)}.")
    first = "train" if "train" in splits else splits[0]
    if first == "test" and request.needs_labels:
        raise BadInput(f"{file.path} has only a test split. Training needs one named train.")
    others = [name for name in splits if name not in (first, "test")]
    pool = [name for name in others if not _labels_source(file.splits[name], request)]
    if unused := [name for name in others if name not in pool]:
        logger.info("These splits of %s are not used: %s.", file.path, listed(unused))
    return [first, *pool]


def _labels_source(sources: Collection[str], request: ReadRequest) -> str | None:
    return _first([request.options.label_column, *_LABELS], sources)


def _first(names: Sequence[str | None], sources: Collection[str]) -> str | None:
    return next((name for name in names if name in sources), None)


def _table(file: FuelFile, split: str, request: ReadRequest, *, needs_labels: bool) -> Table:
    origin = f"{file.path} (split {split})"
    sources = file.select([split], None)
    stored = stored_json(file, "read_options") or {}
    options = replace(
        request.options,
        **{k: v for k, v in stored.items() if getattr(request.options, k, 0) is None},
    )
    labels = _labels_source(sources, request)
    ids = _first([options.id_column, "ids" if stored else None], sources)
    if request.part == "train" and needs_labels:
        for setting, name in (
            ("label", request.options.label_column),
            ("id", request.options.id_column),
        ):
            if (
                name
                and name not in sources
                and name not in (stored.get(f"{setting}_column"), *_LABELS)
            ):
                raise BadInput(
                    f"{origin} has no source {name!r}, which `{setting}_column` names. "
                    + suggest(name, sources)
                )
    if needs_labels and not labels and request.part != "test":
        raise BadInput(
            f"{origin} has no source named targets, only {listed(list(sources))}. "
            "Name the source of labels with `label_column`."
        )
    rest = [name for name in sources if name not in (labels, ids, "lengths")]
    features = _first(_FEATURES, sources) or (rest[0] if len(rest) == 1 else None)
    x: Rows
    axes: tuple[str, ...]
    if width := stored_json(file, "sparse_columns"):
        x, axes = _sparse_rows(file, width)[sources["targets"].rows_in_file], ()
    elif features:
        x, axes = sources[features], sources[features].axis_labels
    else:
        raise BadInput(f"{origin} needs a source named features. It has: {listed(list(sources))}.")
    y = label_vector(sources[labels].whole(), x.shape[0], origin) if labels else None
    lengths = sources["lengths"].whole().reshape(-1) if "lengths" in sources else None
    table = array_table(
        Array(x, lengths, axes, stored_json(file, "full_scale"), open_ended=bool(width)),
        origin,
        options,
        y if y is None else _named(y, stored_json(file, "classes"), origin),
        sources[ids].whole().reshape(-1) if ids else None,
    )
    columns = stored_json(file, "columns")
    if not columns:
        return table
    if len(x.shape) > 2:
        table = replace(table, options=replace(options, input_shape=x.shape[1:]))
    values = take(x, np.arange(len(table))).astype(float).reshape(len(table), -1)
    decoded = (
        _decoded(name, values[:, place], kind, table.places)
        for place, (name, kind) in enumerate(columns.items())
    )
    return replace(table, columns=(*table.columns, *decoded), array=None)


def _decoded(name: str, values: np.ndarray, kind: Storable, places: Places) -> Column:
    """Return a column that `data convert` stored as numbers, with its categories as text again."""
    if not isinstance(kind, list):
        return Column(name, pl.Series(name, values, nan_to_null=True), places, declared=kind)
    codes = np.nan_to_num(values, nan=len(kind)).astype(np.int64)
    if codes.min() < 0 or codes.max() > len(kind):
        raise BadInput(f"{places.origin} is damaged in its column {name!r}. Convert it again.")
    texts = pl.Series(name, [*kind, None], pl.String).gather(codes)
    return Column(name, texts.cast(pl.Categorical), places, is_typed=True)


def _sparse_rows(file: FuelFile, width: int) -> SparseMatrix:
    from scipy.sparse import csr_array

    data, indices, indptr = (file.whole(f"features_{part}") for part in SPARSE_PARTS)
    matrix = csr_array((data, indices, indptr), (len(indptr) - 1, width))
    try:
        matrix.check_format()
    except ValueError as error:
        raise BadInput(f"{file.path} is damaged ({error}). Convert it again.") from error
    return matrix


def _named(numbers: np.ndarray, classes: list[str | int] | None, origin: str) -> np.ndarray:
    if classes is None:
        return numbers
    if not np.isin(numbers, np.arange(-1, len(classes))).all():
        raise BadInput(f"{origin} names {len(classes)} classes, but has targets beyond them.")
    return np.array([*classes, None], object)[numbers.astype(np.int64)]
