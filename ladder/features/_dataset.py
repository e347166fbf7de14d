"""The user's data, made ready for learners: features, targets, and which rows belong together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ladder.base import BadInput, logger
from ladder.config import InMemory, ReadOptions
from ladder.data import Rows, digest_of, fingerprint_rows, stacked, take
from ladder.features._coding import numbers_in
from ladder.features._columns import find_columns
from ladder.features._content_columns import find_contents
from ladder.features._layout import compacted
from ladder.features._preprocessor import Preprocessor
from ladder.features._registry import fit_content, fit_featurizer
from ladder.features._row_keys import row_keys
from ladder.features._screening import screened, without_rare_categories
from ladder.features._table import Arrays, Source, Table, chunks_of, read_table
from ladder.io import Columns, Notices, ReadRequest, are_photos, cell_text, distinct
from ladder.pretrained import PretrainedNetworks
from ladder.tasks import AnyLabel, Categorical, Task, are_quantities, find_task, whole_labels


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training data.

    Attributes:
        features: Scaled float32, channels first. An array if that fits in memory with ease, and
            otherwise lazy rows for `take`.
        labels: The task's targets: class numbers with -1 for no label, or numbers with NaN.
        test: The features and labels of the file's test part, if it has one with labels.
        keys: For the user's own data, a hash of the cells that the model reads in each row.
        names: The columns as they came, used or not.
        unreadable: The rows that are nothing but an empty text, or a photo which cannot be read.
        subjects: A number for each row, where rows belong to patients, animals or the like.
        weights: How much each row's label counts, if not all the same.
        own_rows: How many rows come before those of the unlabelled data.
        added: The rows that only files of labels have labelled.
        typed: The label of each row that such files have changed, or that the task cannot name.
        unread_digest: Of the cells that a preprocessor may drop or blur, so that edits show.
        identity: What a run's checkpoints know the data by, if not the `fingerprint`.
    """

    features: Rows
    labels: np.ndarray
    preprocessor: Preprocessor
    test: tuple[Rows, np.ndarray] | None = None
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    names: tuple[str, ...] = ()
    unreadable: tuple[int, ...] = ()
    subjects: np.ndarray | None = None
    weights: np.ndarray | None = None
    own_rows: int = 0
    added: tuple[int, ...] = ()
    typed: Mapping[int, str] = field(default_factory=dict)
    unread_digest: str = ""
    identity: str | None = None

    @property
    def task(self) -> Task:
        return self.preprocessor.task

    @property
    def is_built_in(self) -> bool:
        return not len(self.keys)

    @cached_property
    def cells_digest(self) -> str:
        """The same for the rows in any order, and with any labels."""
        return fingerprint_rows(np.sort(self.keys))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a run's result depends on."""
        if self.is_built_in:
            parts = map(fingerprint_rows, (self.features, self.labels))
            return digest_of(*parts, self.preprocessor.classes)
        arrays = (self.keys, self.labels, self.subjects, self.weights)
        return digest_of(
            sorted(self.names),
            self.unread_digest,
            *(fingerprint_rows(a) for a in arrays if a is not None),
        )


def read_dataset(
    data: Source,
    options: ReadOptions,
    *,
    unlabeled: Source | None = None,
    labels: Sequence[str] = (),
    device: str | None = None,
    needs_labels: bool = True,
    preprocessor: Preprocessor | None = None,
) -> Dataset:
    """Read the data, and fit a preprocessor to them unless one is given."""
    networks = PretrainedNetworks(options.pretrained or ("none",), device)

    def by_network(files: Sequence[Path]) -> bool:
        if preprocessor:
            return preprocessor.reads_photos()
        wanted = networks.is_named("image") or are_photos(files)
        return wanted and bool(networks.candidates("image"))

    table = read_table(
        data, options, unlabeled, labels, needs_labels=needs_labels, by_network=by_network
    )
    arrays = data.value if isinstance(data, InMemory) and isinstance(data.value, Arrays) else None
    # Whether many whole numbers are classes is told by the features.
    wholes = None
    if arrays or preprocessor or not needs_labels:
        task = arrays.task if arrays else preprocessor.task if preprocessor else AnyLabel()
    elif options.task is None and (wholes := whole_labels(table.chunks)) is not None:
        task = AnyLabel()
    else:
        task = find_task(table.chunks, options.task)
    targets = arrays.targets if arrays else table.targets(task)
    left_out, subjects = screened(table, task.has_label(targets), options)
    if arrays and arrays.groups is not None:
        subjects = distinct(np.asarray(arrays.groups, object))[1]
    added, typed = _labels_from_elsewhere(table, task if preprocessor else None, targets)
    names, unread_digest = table.names, table.digest_of_texts_and(left_out)

    if preprocessor:
        dataset = _preprocessed(table, targets, preprocessor)
    else:
        table = table.without(left_out)
        columns = _columns_of(table, left_out, subjects, networks, options.input_shape)
        dataset = _fitted(table, targets, task, columns, options.input_shape, networks)
    if wholes is not None:
        kind = "regression" if are_quantities(wholes, dataset.features) else "classification"
        task = find_task(table.chunks, kind)
        preprocessor = replace(dataset.preprocessor, task=task)
        dataset = replace(dataset, labels=table.targets(task), preprocessor=preprocessor)
    known = int(task.has_label(dataset.labels).sum())
    logger.info(
        f"{len(table)} rows: {known} labelled and {len(table) - known} unlabelled. "
        + task.summary(dataset.labels)
    )
    return replace(
        dataset,
        test=_test_part(data, options, dataset.preprocessor) if needs_labels else None,
        names=names,
        subjects=subjects,
        weights=arrays.weights if arrays else None,
        own_rows=table.own_rows,
        added=tuple(added),
        typed=typed,
        unread_digest=unread_digest,
    )


def _labels_from_elsewhere(
    table: Table, trained: Task | None, targets: np.ndarray
) -> tuple[list[int], dict[int, str]]:
    """A data set's `added` and `typed`."""
    added, typed, start = [], dict[int, str](), 0
    for chunk in table.chunks:
        own, rows = targets[start : start + len(chunk)], list(chunk.label_origins)
        added += [start + row for row in rows if row not in chunk.corrected]
        if isinstance(trained, Categorical):
            labeled = np.flatnonzero(trained.has_label(own)).tolist()
            rows += [row for row in labeled if trained.name_of(own[row]) is None]
        if chunk.labels is not None:
            typed |= {start + row: cell_text(chunk.labels[row]) for row in rows}
        start += len(chunk)
    return added, typed


def _preprocessed(table: Table, targets: np.ndarray, preprocessor: Preprocessor) -> Dataset:
    contents = preprocessor.contents
    cells = {each.column: table.contents(each.column, each.reads) for each in contents}
    vectors = [each.scaled(each.vectors(cells[each.column])) for each in contents]
    x = table.unscaled(preprocessor.table, preprocessor.layout)
    return _joined(x, targets, preprocessor, cells, vectors)


def _columns_of(
    table: Table,
    left_out: Sequence[str],
    subjects: np.ndarray | None,
    networks: PretrainedNetworks,
    shape: tuple[int, ...] | None,
) -> Columns | None:
    first = table.chunks[0]
    if first.names is None and first.columns is None:
        return None
    columns = {name: kind for name, kind in (first.columns or {}).items() if name not in left_out}
    if first.names is not None:
        named = [chunk for chunk in table.chunks if chunk.names is not None]
        columns = find_columns(named, {} if shape else find_contents(named, networks))
        for place, name in enumerate(first.names if shape and len(shape) > 1 else ()):
            for chunk in named if columns.get(name) else ():
                numbers_in(chunk, place, name)  # Signals and images have no categories.
    if not (columns := without_rare_categories(table, columns, subjects)):
        raise BadInput(f"{first.origin} has no column to learn from, unless given a `column_type`.")
    return columns


def _fitted(
    table: Table,
    targets: np.ndarray,
    task: Task,
    columns: Columns | None,
    shape: tuple[int, ...] | None,
    networks: PretrainedNetworks,
) -> Dataset:
    first, layout = table.chunks[0], table.layout(columns, shape)
    kinds = {name: str(kind) for name, kind in (columns or {}).items() if kind in ("text", "image")}
    cells = {name: table.contents(name, reads) for name, reads in kinds.items()}
    x, layout = compacted(table.unscaled(columns, layout), layout)
    featurizer, notices = fit_featurizer(x, columns), Notices()
    for chunk in table.chunks:
        featurizer.remark_on(chunk, columns, notices)
    fitted = [
        fit_content(name, kinds[name], own, networks, task, targets) for name, own in cells.items()
    ]
    networks.refuse_unused()
    preprocessor = Preprocessor(
        task,
        columns,
        layout,
        featurizer,
        first.options.label_column,
        None if first.ids is None else first.options.id_column,
        next((chunk.options.decimal for chunk in table.chunks if chunk.options.decimal), None),
        tuple(content for content, _ in fitted),
    )
    return _joined(x, targets, preprocessor, cells, [vectors for _, vectors in fitted])


def _joined(
    x: Rows,
    targets: np.ndarray,
    preprocessor: Preprocessor,
    cells: Mapping[str, list[str]],
    vectors: Sequence[np.ndarray],
) -> Dataset:
    features, unreadable = replace(preprocessor, contents=()).training_features(x), []
    if vectors:
        features = preprocessor.joined(take(features, np.arange(len(targets))), vectors)
        unreadable = np.flatnonzero(np.isnan(features[:, 0])).tolist()
        features[unreadable] = 0
    more = [list(map(each.key, cells[each.column])) for each in preprocessor.contents]
    keys = row_keys(x, more)
    return Dataset(features, targets, preprocessor, keys=keys, unreadable=tuple(unreadable))


def _test_part(
    data: Source, options: ReadOptions, preprocessor: Preprocessor
) -> tuple[Rows, np.ndarray] | None:
    shape, task = preprocessor.layout.shape, preprocessor.task
    request = ReadRequest(options, "test", shape=shape, by_network=preprocessor.reads_photos)
    if chunks := list(chunks_of(data, request)):
        if task.has_label(labels := Table(chunks, 0).targets(task)).any():
            return stacked(list(map(preprocessor.features, chunks))), labels
        logger.info("The test part of %s has no labels, so it is not used.", data)
    return None
