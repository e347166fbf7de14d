"""What every reader is asked for, and what it hands back: a file's rows in unscaled chunks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from ladder.base import Storable
from ladder.config import ReadOptions
from ladder.data import Rows
from ladder.io._sheet import Sheet

#: A table's columns in order. Each has its categories, None for numbers, or `date`, which
#: `:dmy` or `:mdy` follows if the training file showed which of day and month is first;
#: `number:` and the unit that all its numbers carried; or one of the `CONTENT_TYPES`.
Columns = dict[str, tuple[str, ...] | str | None]
CONTENT_TYPES = ("text", "image")


@dataclass(frozen=True)
class ReadRequest:
    """What to read.

    Attributes:
        part: `train` or `test` of a file that has both, or `new`: the test part if there is one.
        labels: Whether a file without labels is an error.
        columns: The columns to find by name, of which the `optional` ones may be absent.
        categories: Those of all the columns in training.
        shape: The shape of one example, where a model or another file has settled it.
        training_decimal: The decimal mark of the file that the model was trained on.
        by_network: Whether some image files are to be listed, for a network, and not decoded.
        is_first: Whether the columns that the options name must exist, though labels need not.
        sheet: Where a table's cells are to be kept as they came.
    """

    options: ReadOptions
    part: Literal["train", "test", "new"] = "train"
    labels: bool = True
    columns: tuple[str, ...] | None = None
    optional: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    shape: tuple[int, ...] | None = None
    training_decimal: str | None = None
    by_network: Callable[[Sequence[Path]], bool] = lambda files: False
    is_first: bool = False
    sheet: Sheet | None = None


@dataclass(frozen=True)
class RawChunk:
    """Consecutive examples from one file.

    Attributes:
        origin: The file, as messages name it.
        x: The values. In a table, a cell that is no number is NaN.
        labels: The labels as the file has them.
        names: The names of a table's columns.
        texts: For each column of a table that has any text, that text, and "" elsewhere.
        types: The types that the user has given some columns, or else that the format declares.
        columns: In place of `names` and `texts`, where `x` holds the numbers of categories.
        lines: The row of the file that each example came from.
        first_index: In a format without rows, the index of the first example.
        lengths: The real steps of each padded signal.
        axes: The names of the axes of `x`, where the file has them.
        options: The label and id columns, decimal mark and marker of no label of the file.
        full_scale: The value of a white pixel, where the format fixes it.
        open_ended: Whether the format leaves the number of columns unsaid, as svmlight does.
        label_origins: For each row whose label came from another file, its place there.
        corrected: Those of these rows that had a label in this file too.
    """

    origin: str
    x: Rows
    labels: np.ndarray | None = None
    ids: Sequence[str] | None = None
    names: tuple[str, ...] | None = None
    texts: dict[int, np.ndarray] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    columns: Columns | None = None
    lines: np.ndarray | None = None
    first_index: int = 0
    lengths: np.ndarray | None = None
    axes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    full_scale: int | None = None
    open_ended: bool = False
    label_origins: dict[int, str] = field(default_factory=dict)
    corrected: frozenset[int] = frozenset()

    def __len__(self) -> int:
        return self.x.shape[0]

    def where(self, row: int, column: str | None = None) -> str:
        """The place of an example as its owner would look for it."""
        return f"{self.origin}, {self.place(row)}" + (f", column {column!r}" if column else "")

    def where_label(self, row: int) -> str:
        return self.label_origins.get(row) or self.where(row)

    def place(self, row: int) -> str:
        return f"index {self.first_index + row}" if self.lines is None else f"row {self.lines[row]}"


def columns_from_stored(pairs: Iterable[tuple[str, Storable]] | None) -> Columns | None:
    return {name: tuple(c) if isinstance(c, list | tuple) else c for name, c in pairs or ()} or None
