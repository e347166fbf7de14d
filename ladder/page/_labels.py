"""`labels.csv`, which has every label that the page has taken, and which `--labels` reads."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from ladder.base import BadInput
from ladder.io import loosely, write_csv
from ladder.page._items import Items
from ladder.storage import write_file

#: Readers of labels take it for none.
SKIPPED = "skip"


def write_labels(path: Path, items: Items, labels: dict[int, str]) -> None:
    """With each row's cells, so that a table that was sorted or edited is noticed."""
    name = items.options.label_column or "label"
    names = [items.names[at] for at in items.identifying]
    names = [f"{n} (table)" if loosely(n) in ("row", loosely(name)) else n for n in names]
    rows = ([row + 1, label, *items.identity(row)] for row, label in labels.items())
    write_csv(text := io.StringIO(), [["row", name, *names], *rows])
    write_file(path, "\ufeff" + text.getvalue())


def read_labels(path: Path, items: Items) -> dict[int, str]:
    """A row that has moved is found by its cells."""
    if not path.exists():
        return {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            _, *lines = ([_as_typed(cell) for cell in line] for line in csv.reader(file) if line)
        stored = [(int(row) - 1, label, tuple(cells)) for row, label, *cells in lines]
    except (ValueError, csv.Error):
        raise BadInput(
            f"{path} is not as the page wrote it. Restore it, or give another `run_dir`."
        ) from None
    stored = [each for each in stored if each[1]]
    if all(0 <= row < len(items) and _key(items, row) == cells for row, _, cells in stored):
        return {row: label for row, label, _ in stored}
    places = defaultdict(list)
    for row in reversed(range(len(items))):
        places[_key(items, row)].append(row)
    labels = {}
    for row, label, cells in stored:
        if not places[cells]:
            raise BadInput(
                f"{path} has a label for row {row + 1}, and no row of {items.path} has those cells "
                "now. Undo that edit, or delete the label's line; for other data, give another "
                "`run_dir`."
            )
        labels[places[cells].pop()] = label
    write_labels(path, items, labels)
    return labels


def _key(items: Items, row: int) -> tuple[str, ...]:
    return tuple(map(_as_typed, items.identity(row)))


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub("^'+", "", cell)
