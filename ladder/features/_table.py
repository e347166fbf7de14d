"""Everything that training reads, gathered from its files or frames, with the cells as they are."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ladder.base import BadInput, UserLabels, UserRows, logger
from ladder.config import InMemory, ReadOptions
from ladder.data import Rows, stacked, take
from ladder.features._added_labels import with_added_labels
from ladder.features._coding import coded, distinct_cells
from ladder.features._contents import cells_in
from ladder.features._layout import Layout, arranged, find_layout
from ladder.io import (
    Columns,
    Notices,
    RawChunk,
    ReadRequest,
    array_chunk,
    distinct,
    is_frame,
    loosely,
    match_names,
    read_chunks,
)
from ladder.tasks import AnyLabel, Task

MAX_TABLE_CELLS = 500_000_000
_ADDED_BY_FILL = ("label_source", "confidence", "lower", "upper", "unusual")

Source = str | PathLike[str]


class Arrays(NamedTuple):
    """What an estimator's `fit` is given, with its labels as the targets of `task`."""

    x: UserRows
    targets: np.ndarray
    task: Task
    groups: UserLabels = None
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Table:
    """`own_rows` come from the data themselves, and any others from the unlabelled data."""

    chunks: list[RawChunk]
    own_rows: int
    _categories: dict[str, tuple[list[str], np.ndarray]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    @property
    def names(self) -> tuple[str, ...]:
        return self.chunks[0].names or tuple(self.chunks[0].columns or ())

    def targets(self, task: Task, notices: Notices | None = None) -> np.ndarray:
        notices = notices or Notices()
        return np.concatenate([task.targets(chunk, notices) for chunk in self.chunks])

    def column(self, name: str, *, as_text: bool = False) -> np.ndarray:
        """Numbers with NaN for a blank; or, if any cell is text, all as text."""
        parts = [_column(chunk, name, as_text=as_text) for chunk in self.chunks]
        if len({part.dtype for part in parts}) > 1:
            parts = [_column(chunk, name, as_text=True) for chunk in self.chunks]
        return np.concatenate(parts)

    def categories(self, name: str) -> tuple[list[str], np.ndarray]:
        """A column's distinct cells as text, and each row's place among them."""
        if name not in self._categories:
            self._categories[name] = distinct(self.column(name, as_text=True))
        return self._categories[name]

    def digest_of_texts_and(self, others: Collection[str]) -> str:
        """A folder's paths are left out, as it may move."""
        first, places = self.chunks[0], {at for chunk in self.chunks for at in chunk.texts}
        names = {name for at, name in enumerate(first.names or ()) if at in places} | {*others}
        digest = hashlib.sha256()
        for name in sorted(name for name in names if first.types.get(name) != "image"):
            values, codes = self.categories(name)
            digest.update("\0".join(values).encode(errors="replace") + codes.tobytes())
        return digest.hexdigest()

    def contents(self, name: str, reads: str) -> list[str]:
        return [cell for chunk in self.chunks for cell in cells_in(chunk, name, reads)]

    def without(self, names: Collection[str]) -> Self:
        if not names:
            return self
        return replace(self, chunks=[_without(chunk, names) for chunk in self.chunks])

    def without_predictions(self) -> Self:
        return replace(self, chunks=_without_predictions(self.chunks))

    def layout(self, columns: Columns | None, shape: tuple[int, ...] | None) -> Layout:
        if shape is None and columns is not None:
            return Layout((len(columns),))
        if shape is None and self.chunks[0].open_ended:
            return Layout((max(chunk.x.shape[1] for chunk in self.chunks),))
        layout = find_layout(self.chunks[0], shape)
        if shape is None and len(layout.shape) == 2 and layout.shape[0] == layout.shape[1] >= 8:
            logger.warning(
                "These examples are square, and are read as signals. If they are images, give "
                "`input_shape=1,%d,%d`.",
                *layout.shape,
            )
        return layout

    def unscaled(self, columns: Columns | None, layout: Layout) -> Rows:
        """Numbers for all cells, channels first. This uses the chunks' text up."""
        notices = _NoNewCategories()
        for place, chunk in enumerate(self.chunks if columns is not None else ()):
            self.chunks[place] = coded(chunk, columns or {}, (), notices)  # Or it is held twice.
        return join([arranged(chunk, layout, notices) for chunk in self.chunks])


def chunks_of(source: Source, request: ReadRequest) -> Iterator[RawChunk]:
    """Of a file, a folder, a frame or an estimator's arrays."""
    if not isinstance(source, InMemory):
        return read_chunks(Path(source), request)
    if is_frame(value := source.value):
        return read_chunks(value, request)
    if not isinstance(value, Arrays) and request.labels and request.part != "test":
        raise BadInput("These data have no labels. Give a frame with a column of them.")
    x = value.x if isinstance(value, Arrays) else value
    chunk = array_chunk(x, names=request.columns, options=request.options)
    for name in request.options.column_types.keys() - set(chunk.names or ()):
        raise BadInput(f"X has no column {name!r}, which `column_type` names.")
    return iter([chunk] * (request.part != "test"))


def read_table(
    data: Source,
    options: ReadOptions,
    unlabeled: Source | None = None,
    labels: Sequence[str] = (),
    *,
    needs_labels: bool = True,
    by_network: Callable[[Sequence[Path]], bool] = lambda files: False,
) -> Table:
    """The training part of `data`, with more `labels`, and then the `unlabeled` rows."""
    ignored = tuple(name for name in options.ignore_columns if name != options.group_column)
    options = replace(options, ignore_columns=ignored)
    request = ReadRequest(
        options, labels=needs_labels and not labels, by_network=by_network, is_first=True
    )
    chunks = Table(_collect(chunks_of(data, request)), 0).without_predictions().chunks
    chunks = with_added_labels(chunks, labels, options) if labels else chunks
    own = Table(chunks, sum(map(len, chunks)))
    if unlabeled is None:
        return own
    first = chunks[0]
    request = ReadRequest(
        replace(options, sheet=options.sheet if Path(unlabeled) == Path(data) else None),
        labels=False,
        columns=own.names or None,
        shape=find_layout(first, options.input_shape).shape,
        by_network=lambda _: first.names is not None,
    )
    more = _collect(chunks_of(unlabeled, request))
    if (Table(more, 0).targets(AnyLabel()) >= 0).any():
        logger.warning("%s is the `unlabeled_data`, so its labels are not used.", unlabeled)
    more = [replace(p, labels=None, names=p.names and (first.names or p.names)) for p in more]
    return Table(chunks + more, own.own_rows)


def join(parts: Sequence[Rows]) -> Rows:
    """The parts end to end: sparse if all of them are, and otherwise a view."""
    if len(parts) > 1 and all(hasattr(part, "indptr") for part in parts):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    return stacked(parts)


def _without_predictions(chunks: list[RawChunk]) -> list[RawChunk]:
    """A table that `fill` wrote, as it was before."""
    table = Table(chunks, 0)
    added = [n for n in table.names if loosely(n).removesuffix(" (ladder)") in _ADDED_BY_FILL]
    sources = [name for name in added if loosely(name).startswith(_ADDED_BY_FILL[0])]
    if not sources or chunks[0].labels is None or "given" not in table.column(sources[-1]).tolist():
        return chunks
    count = 0
    for place, chunk in enumerate(chunks):
        guessed = _column(chunk, sources[-1], as_text=True) == "predicted"
        chunks[place] = replace(chunk, labels=np.where(guessed, "", np.array(chunk.labels, object)))
        count += guessed.sum()
    logger.info(
        f"{count} labels are predictions of `fill`, and are not learnt from. For one that you have "
        f"checked, write given in its {sources[-1]!r}."
    )
    return table.without([n for n in added if f"{n} (ladder)" not in added]).chunks


def _column(chunk: RawChunk, name: str, *, as_text: bool = False) -> np.ndarray:
    (place,) = match_names([name], chunk.names or tuple(chunk.columns or ()), chunk.origin)
    if place is None:
        return np.full(len(chunk), "", object) if as_text else np.full(len(chunk), np.nan)
    if chunk.names is not None and (as_text or place in chunk.texts):
        values, places = distinct_cells(chunk, place)
        return np.array(values, object)[places]
    numbers = np.asarray(chunk.x if chunk.names else take(chunk.x, np.arange(len(chunk))))[:, place]
    if isinstance(categories := (chunk.columns or {}).get(name), tuple):
        return np.array([*categories, ""], object)[np.nan_to_num(numbers, nan=-1).astype(int)]
    return numbers.astype(float)


def _without(chunk: RawChunk, names: Collection[str]) -> RawChunk:
    if chunk.names is None:  # Coding picks the columns of such a chunk.
        return chunk
    kept = [at for at, name in enumerate(chunk.names) if name not in names]
    return replace(
        chunk,
        x=np.asarray(chunk.x)[:, kept],
        names=tuple(chunk.names[at] for at in kept),
        texts={new: chunk.texts[at] for new, at in enumerate(kept) if at in chunk.texts},
    )


def _collect(chunks: Iterable[RawChunk]) -> list[RawChunk]:
    collected, cells = [], 0
    for chunk in chunks:
        cells += len(chunk) * len(chunk.names or ())
        if cells > MAX_TABLE_CELLS:
            raise BadInput(
                f"{chunk.origin} has more than {MAX_TABLE_CELLS:,} cells, the most that training "
                "reads from a table. Write it with ladder.data.write_hdf5, to be read from disk."
            )
        collected.append(chunk)
    return collected


class _NoNewCategories(Notices):
    """Among the training rows, a category that the columns lack is a rare one."""

    def is_new(self, kind: str, subject: str = "") -> bool:
        return kind != "new category" and super().is_new(kind, subject)
