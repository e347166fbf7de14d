"""Everything needed to turn new data into a model's inputs, and its outputs back."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np

from ladder import storage
from ladder.base import BadInput, SavedState, StateDict, UserRows
from ladder.config import ReadOptions
from ladder.data import ComputedRows, Rows, block_rows, fingerprint_rows, take
from ladder.features._coding import coded
from ladder.features._contents import Content, cells_in
from ladder.features._embeddings import Embedding
from ladder.features._featurizer import Featurizer, Transform
from ladder.features._images import BuiltInImageFeaturizer
from ladder.features._layout import Layout, arranged
from ladder.features._registry import CONTENTS, FEATURIZERS
from ladder.features._table import Source, chunks_of
from ladder.features._tables import TableFeaturizer
from ladder.io import (
    Columns,
    Notices,
    RawChunk,
    ReadRequest,
    array_chunk,
    columns_from_stored,
)
from ladder.pretrained import CHOICES
from ladder.tasks import TASKS, Categorical, Classification, Task

IN_MEMORY_VALUES = 160_000_000  # 640 MB as float32, which takes in CIFAR-10.

_FORMAT = storage.Format("ladder-preprocessor", 1)


@dataclass(frozen=True)
class FeatureChunk:
    """Consecutive rows of a file: float32 features, the task's targets, and ids."""

    features: np.ndarray
    labels: np.ndarray | None
    ids: list[str] | None


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """What training learnt about the data's classes, columns, layout and scale."""

    task: Task
    table: Columns | None
    layout: Layout
    featurizer: Featurizer
    label_column: str | None = None
    id_column: str | None = None
    decimal: str | None = None
    contents: tuple[Content, ...] = ()

    @property
    def classes(self) -> tuple[str | int, ...]:
        """The user's own labels, in the order of the model's outputs."""
        return self.task.names if isinstance(self.task, Classification) else ()

    @property
    def outcomes(self) -> tuple[str | int, ...]:
        """The classes or the tags."""
        return self.task.names if isinstance(self.task, Categorical) else ()

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the input columns, if training had any."""
        return None if self.table is None else tuple(self.table)

    @property
    def kind(self) -> str:
        return self.featurizer.kind

    @property
    def is_table(self) -> bool:
        return isinstance(self.featurizer, TableFeaturizer)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one example as the model gets it."""
        shape = self.featurizer.output_shape(self.layout.shape)
        return (shape[0] + sum(len(each.mean) for each in self.contents), *shape[1:])

    @property
    def spans(self) -> dict[str | None, tuple[int, int]]:
        """Where the features of each column of text or photos lie; under None, all the others."""
        start = self.featurizer.output_shape(self.layout.shape)[0]
        spans: dict[str | None, tuple[int, int]] = {None: (0, start)} if start else {}
        for each in self.contents:
            spans[each.column] = start, (start := start + len(each.mean))
        return spans

    def features_by_column(self) -> dict[str, np.ndarray]:
        """For a table, where each column's features lie. Unnamed columns count from 0."""
        sources = cast(TableFeaturizer, self.featurizer).column_of_each
        names = self.columns or map(str, range(self.layout.shape[0]))
        return {
            name: np.r_[np.flatnonzero(sources == at), np.arange(*self.spans.get(name, (0, 0)))]
            for at, name in enumerate(names)
        }

    @property
    def embeddings(self) -> list[Embedding]:
        return [each for each in self.contents if isinstance(each, Embedding)]

    def with_embeddings(self, change: Callable[[Embedding], Embedding]) -> Self:
        changed = (change(each) if isinstance(each, Embedding) else each for each in self.contents)
        return replace(self, contents=tuple(changed))

    def opened_with(self, pretrained: Sequence[str], device: str | None) -> Self:
        """With its networks on `device`, and taken from any copies that `pretrained` names."""
        copies = [name for name in pretrained if name not in CHOICES]
        placed = self.with_embeddings(lambda each: each.placed(device, copies))
        if copies and self.embeddings and not any(each.opened for each in placed.embeddings):
            raise self.embeddings[0].mismatch(copies[0])
        return placed

    def reads_photos(self, files: Sequence[Path] = ()) -> bool:
        return any(each.reads == "image" for each in self.contents)

    def joined(self, table: np.ndarray, vectors: Sequence[np.ndarray]) -> np.ndarray:
        """A missing vector is the mean one, unless the row has nothing else."""
        features = np.hstack([table, *map(np.nan_to_num, vectors)], dtype=np.float32)
        if not table.shape[1]:
            features[np.all([np.isnan(each[:, 0]) for each in vectors], axis=0)] = np.nan
        return features

    def to_stored(self) -> tuple[StateDict, dict[str, np.ndarray]]:
        """The preprocessor as a dict that a stored file can hold, and the featurizer's arrays."""
        meta = {
            "kind": self.kind,
            "task": self.task.kind,
            "classes": self.task.to_stored(),
            "columns": self.table and list(self.table.items()),
            "layout": asdict(self.layout),
            "label_column": self.label_column,
            "id_column": self.id_column,
            "decimal": self.decimal,
            "contents": [each.to_stored() for each in self.contents],
        }
        return meta, self.featurizer.to_arrays()

    @classmethod
    def from_stored(cls, meta: SavedState, arrays: Mapping[str, np.ndarray]) -> Self:
        try:
            built_in = meta["classes"].get("numbered")
            featurizer = BuiltInImageFeaturizer if built_in else FEATURIZERS[meta["kind"]]
            return cls(
                TASKS[meta["task"]].from_stored(meta["classes"]),
                columns_from_stored(meta["columns"]),
                Layout(**meta["layout"] | {"shape": tuple(meta["layout"]["shape"])}),
                featurizer.from_arrays(arrays),
                meta["label_column"],
                meta["id_column"],
                meta["decimal"],
                tuple(CONTENTS[own["kind"]].from_stored(own) for own in meta["contents"]),
            )
        except (KeyError, TypeError) as error:
            raise BadInput(f"This model's preprocessing is damaged, at {error}.") from error

    def to_bytes(self) -> bytes:
        return storage.encode(_FORMAT, dict(zip(("meta", "arrays"), self.to_stored(), strict=True)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_stored(**storage.load(path, _FORMAT))

    def transform(self, X: UserRows, options: ReadOptions | None = None) -> Rows:
        """The features of an array or frame. They are lazy if `X` is sparse or very large."""
        return self.features(array_chunk(X, names=self.columns, options=options))

    def features(self, chunk: RawChunk) -> Rows:
        """The features of one chunk of new data."""
        notices = Notices()
        x, read = self._reader(chunk, self.featurizer.for_new_data(self.table, notices), notices)
        return self._scaled(x, read, lazy=hasattr(chunk.x, "indptr"))

    def training_features(self, x: Rows) -> Rows:
        """The features of the rows that the featurizer was fitted on."""
        return self._scaled(x, lambda rows: self.featurizer.apply(take(x, rows)), lazy=False)

    def read(
        self, source: Source, *, with_labels: bool, options: ReadOptions | None = None
    ) -> Iterator[FeatureChunk]:
        """Stream a file in bounded memory. Of a file with a test part, that part is read."""
        given, kinds = options or ReadOptions(), (self.table or {}).values()
        request = ReadRequest(
            replace(
                given,
                label_column=given.label_column or self.label_column,
                id_column=given.id_column or self.id_column,
                text_columns=tuple(each.column for each in self.contents),
            ),
            part="new",
            labels=with_labels,
            columns=self.columns,
            optional=self._unused_columns,
            categories=frozenset().union(*(c for c in kinds if isinstance(c, tuple))),
            shape=self.layout.shape,
            training_decimal=self.decimal,
            by_network=self.reads_photos,
        )
        notices = Notices()
        transform = self.featurizer.for_new_data(self.table, notices)
        for chunk in chunks_of(source, request):
            if chunk.ids is None and request.options.id_column and not with_labels:
                absent = f"{chunk.origin} has no {request.options.id_column!r}"
                notices.warn("no ids", "", f"{absent}, so the predictions have no ids.")
            _, read = self._reader(chunk, transform, notices)
            labels = self.task.targets(chunk, notices) if with_labels else None
            for rows in self._blocks(len(chunk)):
                yield FeatureChunk(
                    read(rows),
                    None if labels is None else labels[rows],
                    None if chunk.ids is None else list(chunk.ids[rows[0] : rows[-1] + 1]),
                )

    def _reader(
        self, chunk: RawChunk, transform: Transform, notices: Notices
    ) -> tuple[Rows, Callable[[np.ndarray], np.ndarray]]:
        """A chunk's unscaled rows, and what gives the features of some of them."""
        for each in self.contents:
            if (found := chunk.types.get(each.column)) == "image" and each.reads != found:
                raise BadInput(f"{chunk.origin} holds photos, but the model reads text.")
        cells = [cells_in(chunk, each.column, each.reads) for each in self.contents]
        x = self._unscaled(chunk, notices)

        def read(rows: np.ndarray) -> np.ndarray:
            features = transform(take(x, rows), rows, chunk)
            vectors = [
                each.scaled(each.vectors([own[row] for row in rows]))
                for each, own in zip(self.contents, cells, strict=True)
            ]
            return self.joined(features, vectors) if vectors else features

        return x, read

    def _unscaled(self, chunk: RawChunk, notices: Notices) -> Rows:
        """A chunk of new data with the columns and layout of the training data."""
        if chunk.open_ended and self.kind != "sparse" and self.table is not None:
            raise BadInput(
                f"{chunk.origin} numbers its columns, but the model was trained on named ones. "
                "Give a table with the same header."
            )
        if self.table is not None:
            chunk = coded(chunk, self.table, self._unused_columns, notices)
        return arranged(chunk, self.layout, notices)

    def _scaled(self, x: Rows, read: Callable[[np.ndarray], np.ndarray], *, lazy: bool) -> Rows:
        if hasattr(x, "indptr") and (matrix := self.featurizer.apply_sparse(x)) is not None:
            return _Features(matrix.shape, lambda rows: take(matrix, rows), matrix)
        shape = (x.shape[0], *self.input_shape)
        if lazy or math.prod(shape) > IN_MEMORY_VALUES:
            return _Features(shape, read, ComputedRows(shape, read))
        features = np.empty(shape, np.float32)
        for rows in self._blocks(shape[0]):
            features[rows[0] : rows[-1] + 1] = read(rows)
        return features

    @cached_property
    def _unused_columns(self) -> frozenset[str]:
        return self.featurizer.unused_columns(self.table)

    def _blocks(self, count: int) -> Iterator[np.ndarray]:
        return block_rows((count, max(math.prod(self.input_shape), math.prod(self.layout.shape))))


class _Features(ComputedRows):
    """Lazy features, which read `content` once to give its digest."""

    def __init__(
        self, shape: tuple[int, ...], read: Callable[[np.ndarray], np.ndarray], content: Rows
    ) -> None:
        super().__init__(shape, read)
        self.dtype = np.dtype(np.float32)
        self._content = content
        self._digest: str | None = None

    def fingerprint(self) -> str:
        self._digest = self._digest or fingerprint_rows(self._content)
        return self._digest
