"""Gathering everything that training reads into one unscaled source with numbered classes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, logger
from ladder.config import ReadOptions
from ladder.data import Rows, stacked
from ladder.features._added_labels import with_added_labels
from ladder.features._coding import coded, numbers_in
from ladder.features._columns import find_columns
from ladder.features._content_columns import find_contents
from ladder.features._contents import cells_in
from ladder.features._layout import Layout, arranged, find_layout
from ladder.io import Columns, Notices, RawChunk, ReadRequest, are_photos, read_chunks
from ladder.pretrained import Shelf
from ladder.tasks import AnyLabel, Task, find_task

MAX_TABLE_CELLS = 500_000_000


@dataclass(frozen=True)
class UnscaledData:
    """Training data, channels first. `chunks` are what it was made of."""

    x: Rows
    labels: np.ndarray
    classes: Task
    columns: Columns | None
    layout: Layout
    chunks: Sequence[RawChunk]
    #: Those of each column of free text or of photos.
    cells: Mapping[str, list[str]]


def gather_files(
    path: str | os.PathLike[str],
    options: ReadOptions,
    unlabeled: str | os.PathLike[str] | None,
    version: int | None = None,
    shelf: Shelf | None = None,
    labels: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> UnscaledData:
    """Read the training part of a file, and of a second file whose rows get no labels.

    Without a `shelf`, images are pixels and free text is left out. `labels` are files of more.
    """

    def by_network(files: Sequence[Path]) -> bool:
        if shelf is None or not (shelf.is_named("image") or are_photos(files)):
            return False
        return shelf.network("image") is not None

    request = ReadRequest(options, version=version, by_network=by_network, is_first=True)
    request = replace(request, labels=needs_labels and not labels)
    chunks = _collect(read_chunks(Path(path), request))
    chunks = with_added_labels(chunks, labels, options) if labels else chunks
    classes = find_task(chunks, options.task, from_file=True) if needs_labels else AnyLabel()
    if unlabeled is not None:
        first = chunks[0]
        request = ReadRequest(
            replace(options, sheet=options.sheet if Path(unlabeled) == Path(path) else None),
            labels=False,
            version=version,
            columns=first.names or tuple(first.columns or ()) or None,
            shape=find_layout(first, options.input_shape).shape,
            by_network=lambda _: first.names is not None,
        )
        more = _collect(read_chunks(Path(unlabeled), request))
        if any(
            p.labels is not None and classes.has_label(classes.targets(p, _NoNotices())).any()
            for p in more
        ):
            logger.warning("%s is the `unlabeled_data`, so its labels are not used.", unlabeled)
        names = first.names
        chunks += [replace(p, labels=None, names=p.names and (names or p.names)) for p in more]
    return gather(chunks, classes, options.input_shape, version, shelf)


def gather(
    chunks: list[RawChunk],
    classes: Task,
    shape: tuple[int, ...] | None,
    version: int | None,
    shelf: Shelf | None,
) -> UnscaledData:
    notices = Notices()
    numbers = [classes.targets(chunk, notices) for chunk in chunks]
    labels = np.concatenate(numbers)
    count, known = len(labels), int(classes.has_label(labels).sum())
    logger.info(
        f"{count} rows: {known} labelled and {count - known} unlabelled. {classes.summary(labels)}"
    )
    columns, cells = chunks[0].columns, {}
    if chunks[0].names is not None:
        tables = [place for place, chunk in enumerate(chunks) if chunk.names is not None]
        labeled = classes.has_label(np.concatenate([numbers[place] for place in tables]))
        named = [chunks[place] for place in tables]
        contents = find_contents(named, shelf) if shelf and not shape else {}
        columns = find_columns(named, labeled, version, contents)
        for name, reads in contents.items():
            cells[name] = [cell for chunk in chunks for cell in cells_in(chunk, name, str(reads))]
        for place, name in enumerate(chunks[0].names if shape and len(shape) > 1 else ()):
            for chunk in chunks if columns.get(name) else ():
                numbers_in(chunk, place, name)  # Signals and images have no categories.
    if columns is not None:
        for place, chunk in enumerate(chunks):  # In place, or the table would be held twice.
            chunks[place] = coded(chunk, columns, (), notices)
    layout = find_layout(chunks[0], shape)
    if chunks[0].open_ended and shape is None:
        layout = Layout((max(chunk.x.shape[1] for chunk in chunks),))
    if shape is None and len(layout.shape) == 2 and layout.shape[0] == layout.shape[1] >= 8:
        logger.warning(
            "These examples are square, and are read as signals. If they are images, give "
            "`input_shape=1,%d,%d`.",
            *layout.shape,
        )
    x = join([arranged(chunk, layout, notices) for chunk in chunks])
    return UnscaledData(x, labels, classes, columns, layout, chunks, cells)


def join(parts: Sequence[Rows]) -> Rows:
    """The parts end to end: sparse if all of them are, and otherwise a view."""
    if len(parts) > 1 and all(hasattr(part, "indptr") for part in parts):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")
    return stacked(parts)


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


class _NoNotices(Notices):
    def is_new(self, kind: str, subject: str = "") -> bool:
        return False
