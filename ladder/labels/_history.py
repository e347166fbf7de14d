"""What a round of training knew of its labels, by which the next round tells what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ladder import storage

_FORMAT = storage.Format("ladder-label-history", 1)


class Seen(NamedTuple):
    """A line of a file of labels, as a round saw it.

    Attributes:
        in_table: The label that the table itself gave its row.
        prevailed: The label that the row got.
        row_key: The key of that row, or None if it had gone.
    """

    text: str
    in_table: str = ""
    prevailed: str = ""
    row_key: int | None = None


@dataclass(frozen=True, eq=False)
class History:
    """What a round of training saw of its labels, for the next round to compare with.

    It holds labels and hashes, and none of the table's other cells.

    Attributes:
        lines: By the key of each line.
        random_ids: The keys of the rows that were drawn at random and labelled in the table.
        random_cells: For each column, the hashes of those rows' cells.
        sketch: Hashes of some labelled rows, which show whether a later round continues this one.
        files_prevailed: Whether the last round, of which no more is known, took every file's label
            over the table's, and the table has not been saved since.
    """

    lines: Mapping[int, Seen] = field(default_factory=dict)
    random_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    random_cells: Mapping[str, np.ndarray] = field(default_factory=dict)
    sketch: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    files_prevailed: bool = False

    def to_bytes(self) -> bytes:
        """Return the content of a run's `label_history.h5`."""
        contents = {
            "lines": [[key, *seen] for key, seen in self.lines.items()],
            "random_ids": self.random_ids,
            "sketch": self.sketch,
            "columns": list(self.random_cells),
            "random_cells": np.array(list(self.random_cells.values()), np.uint64),
        }
        return storage.encode(_FORMAT, contents)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the history in a file, or an empty one if there is no such file."""
        if not path.is_file():
            return cls()
        stored = storage.load(path, _FORMAT)
        lines = {key: Seen(*seen) for key, *seen in stored["lines"]}
        cells = dict(zip(stored["columns"], stored["random_cells"], strict=True))
        return cls(lines, stored["random_ids"], cells, stored["sketch"])
