"""The rows that the page shows. Reading them needs no features, so the first is shown at once."""

import logging
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ladder.base import BadInput, StateDict, only_messages_from
from ladder.config import ReadOptions
from ladder.features import EXCERPT, Table, chunks_of
from ladder.io import IMAGE_SUFFIXES, RawChunk, ReadRequest, Sheet, cell_text
from ladder.tasks import AnyLabel, Task, find_task

_MOST_LETTERS, _MOST_CELLS = 20_000, 300


@dataclass(frozen=True, eq=False)
class Items:
    """Rows count from 0.

    Attributes:
        labels: Those that the file has, by row.
        id: The place of the ids among the `names`, if there are any.
    """

    path: Path
    names: list[str]
    cells: list[list[object]]
    id: int | None
    labels: dict[int, str]
    chunks: list[RawChunk]

    @classmethod
    def read(cls, path: Path, options: ReadOptions) -> Self:
        sheet = Sheet()
        request = ReadRequest(options, labels=False, sheet=sheet, by_network=lambda _: True)
        with only_messages_from(logging.ERROR):
            table = Table(list(chunks_of(path, request)), 0).without_predictions()
        chunks = table.chunks
        if chunks[0].names is None:
            raise BadInput(f"The page shows tables, texts and photos, and {path} holds arrays.")
        given = np.concatenate([[""] * len(c) if c.labels is None else c.labels for c in chunks])
        task: Task = AnyLabel()
        with suppress(BadInput), only_messages_from(logging.ERROR):  # There may be too few yet.
            task = find_task(chunks, options.task)
        with only_messages_from(logging.ERROR):
            rows = np.flatnonzero(task.has_label(table.targets(task))).tolist()
        labels = {row: cell_text(given[row]) for row in rows}
        if not sheet.data:
            pairs = [[*p] for c in chunks for p in zip(c.ids or (), c.texts[0], strict=True)]
            names = [chunks[0].options.id_column or "file", *chunks[0].names]
            return cls(path, names, pairs, 0, labels, chunks)
        shown = [at for at in range(len(sheet.names)) if at != sheet.label]
        cells = [[row[at] for at in shown] for row in map(sheet.cells, range(len(sheet.data)))]
        place = None if sheet.id is None else shown.index(sheet.id)
        return cls(path, [sheet.names[at] for at in shown], cells, place, labels, chunks)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def options(self) -> ReadOptions:
        """With what the file itself has settled."""
        return self.chunks[0].options

    def with_labels(self, labels: list[str]) -> RawChunk:
        """A chunk of just these, for a task to read."""
        x, cells = np.zeros((len(labels), 0)), np.array(labels, object)
        return replace(self.chunks[0], x=x, labels=cells, lines=None)

    def card(self, row: int) -> list[StateDict]:
        texts = map(cell_text, self.cells[row][:_MOST_CELLS])
        return [
            {"name": name, "photo": f"photo/{row}/{at}"}
            if self.photo(row, at)
            else {"name": name, "text": text[:_MOST_LETTERS], "is_id": at == self.id}
            for at, (name, text) in enumerate(zip(self.names, texts, strict=False))
        ]

    def photo(self, row: int, place: int) -> Path | None:
        cell = self.cells[row][place]
        if not (isinstance(cell, str) and cell.strip().lower().endswith(IMAGE_SUFFIXES)):
            return None
        if self.path.is_dir():
            return Path(cell) if place != self.id and self.names[place] == "image" else None
        try:
            path = self.path.parent / cell.strip().replace("\\", "/")
            return path if path.is_file() else None
        except OSError:  # Such as a text that is too long for a name.
            return None

    @property
    def identifying(self) -> list[int]:
        """The columns by which a label finds its row again. A folder's ids are enough."""
        return [0] if self.path.is_dir() else list(range(min(len(self.names), _MOST_CELLS)))

    def identity(self, row: int, places: Sequence[int]) -> list[str]:
        """A long cell is its start and a checksum."""
        texts = (cell_text(self.cells[row][at]) for at in places)
        return [
            f"{text[:EXCERPT]} #{zlib.crc32(text.encode(errors='replace')):x}"
            if len(text) > EXCERPT
            else text
            for text in texts
        ]
