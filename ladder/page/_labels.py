"""`labels.csv`, which has every label that the page has taken, and which training reads."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from ladder.base import BadInput, listed
from ladder.io import loosely, write_csv
from ladder.page._items import Items
from ladder.storage import write_file


def write_labels(path: Path, items: Items, labels: dict[int, str]) -> None:
    """With each row's cells, so that a table that was sorted or edited is noticed."""
    places = items.identifying
    rows = ([row + 1, label, *items.identity(row, places)] for row, label in labels.items())
    write_csv(text := io.StringIO(), [_header(items), *rows])
    write_file(path, "\ufeff" + text.getvalue())


def read_labels(path: Path, items: Items) -> dict[int, str]:
    """A row that has moved is found by its cells."""
    if not path.exists():
        return {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = (
                [_as_typed(cell) for cell in line] for line in csv.reader(file) if line
            )
        stored = [(int(row) - 1, label, tuple(cells)) for row, label, *cells in lines]
    except (ValueError, csv.Error):
        raise BadInput(
            f"{path} is not as the page wrote it. Restore it, or give another `run_dir`."
        ) from None
    ours = list(map(_as_typed, _header(items)))
    if header[:2] != ours[:2] or not set(ours).issuperset(header):
        raise BadInput(
            f"{path} has labels of {listed(header[1:2])} beside {listed(header[2:])}, which "
            "is another question or table. Give another `run_dir`."
        )
    # Columns may have been moved or added since.
    places = [items.identifying[at - 2] for at in map(ours.index, header[2:])]
    columns = items.identifying if header == ours else places

    def key(row: int) -> tuple[str, ...]:
        return tuple(map(_as_typed, items.identity(row, columns)))

    stored = [each for each in stored if each[1]]
    if all(0 <= row < len(items) and key(row) == cells for row, _, cells in stored):
        return {row: label for row, label, _ in stored}
    rows = defaultdict(list)
    for row in reversed(range(len(items))):
        rows[key(row)].append(row)
    labels = {}
    for row, label, cells in stored:
        if not rows[cells]:
            raise BadInput(
                f"{path} has a label for row {row + 1}, and no row of {items.path} has those cells "
                "now. Undo that edit, or delete the label's line; for other data, give another "
                "`run_dir`."
            )
        labels[rows[cells].pop()] = label
    write_labels(path, items, labels)
    return labels


def _header(items: Items) -> list[str]:
    name = items.options.label_column or "label"
    names = [items.names[at] for at in items.identifying]
    return ["row", name, *(n + " (table)" * (loosely(n) in ("row", loosely(name))) for n in names)]


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub("^'+", "", cell)
