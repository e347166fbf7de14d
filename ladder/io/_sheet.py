"""A table's cells as they came, for handing them back to their owner."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ladder.base import Cell


@dataclass
class Sheet:
    """A reader fills it in. Formats that are no tables leave it empty.

    Attributes:
        rows: Every row by its number, with the header and any titles or totals.
        data: The numbers of the rows that are examples, in order.
        label: The place of the column of labels, and `id` that of the ids.
        path: The file, if it is text or a workbook, and `title` the name of its sheet.
    """

    names: Sequence[str] = ()
    rows: dict[int, Sequence[Cell]] = field(default_factory=dict)
    header: int = 0
    data: list[int] = field(default_factory=list)
    label: int | None = None
    id: int | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    line_end: str = "\n"
    path: Path | None = None
    title: str | None = None

    def cells(self, example: int) -> list[Cell]:
        return self.padded(self.rows[self.data[example]])

    def padded(self, row: Sequence[Cell]) -> list[Cell]:
        return [*row, *[""] * len(self.names)][: len(self.names)]
