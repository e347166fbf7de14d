"""A file of labels that a program keeps up to date, and that a person may edit meanwhile."""

import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ladder.base import BadInput, Cell
from ladder.labels._file import OWN_COLUMNS, label_listing
from ladder.labels._history import History
from ladder.labels._label import TABLE, Label
from ladder.labels._labels import gather_labels
from ladder.storage import write_file
from ladder.table import Listing, Source, Table, loosely, series_of, write_csv


class LabelBook:
    """The labels in one `labels.csv`, by their rows in a table.

    Lines whose rows have gone stay in the file, and so do any columns that a person has added.

    Attributes:
        labels: By row, the oldest first.
    """

    def __init__(self, path: Path, table: Table) -> None:
        self.path, self._table = path, table
        self.labels: dict[int, Label] = {}
        self._content: bytes | None = None
        self._unplaced: list[dict[str, Cell]] = []
        self._notes: dict[int, dict[str, Cell]] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Read the file again if anyone else has changed it, and return whether so."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content == self._content:
            return False
        if len(content.strip().splitlines()) > 1:
            self._read()
        else:
            self.labels, self._unplaced, self._notes = {}, [], {}
        self._content = content
        return True

    def save(self, labels: Mapping[int, Label]) -> None:
        """Replace the labels, in the file first. It is written whole or not at all."""
        listing = self._listing(labels)
        lines = [
            {**self._notes.get(row, {}), **record}
            for row, record in zip(labels, listing.records(), strict=True)
        ]
        lines += self._unplaced
        header = list(dict.fromkeys([*listing.header, *(name for line in lines for name in line)]))
        columns = [series_of(name, [line.get(name) for line in lines]) for name in header]
        # Without the byte order mark, Excel would not read the file as UTF-8.
        (text := io.StringIO()).write("\ufeff")
        write_csv(text, Listing(header, [columns]), Source())
        if (content := text.getvalue().encode()) != self._content:
            write_file(self.path, content)
        self.labels, self._content = dict(labels), content

    def _listing(self, labels: Mapping[int, Label]) -> Listing:
        name = self._table.options.label_column or "label"
        texts = series_of(name, [label.text for label in labels.values()])
        records = {key: [getattr(label, key) for label in labels.values()] for key in OWN_COLUMNS}
        return label_listing(self._table, list(labels), [texts], records, as_text=True)

    def _read(self) -> None:
        # A line that does not say what the table had was written over it, as it is in this file.
        history = History(files_prevailed=True)
        gathered = gather_labels(self._table, [self.path], history, may_be_empty=True)
        ((file, rows),) = gathered.placed
        if file.lines.label is None:
            raise BadInput(
                f"{self.path} has no column {self._table.options.label_column!r}, so it may answer "
                "another question. Give another `run_dir`, or give its labels that header."
            )
        ours = {loosely(name): name for name in self._listing({}).header}
        names = [ours.get(loosely(column.name), column.name) for column in file.lines.columns]
        cells = zip(*(column.texts for column in file.lines.columns), strict=True)
        lines = [
            {n: cell for n, cell in zip(names, own, strict=True) if n and cell} for own in cells
        ]
        self.labels, self._unplaced, self._notes = {}, [], {}
        for line, label in enumerate(file.labels):
            if label.text and line not in rows:
                self._unplaced.append(lines[line] | file.marks_of_a_lost_row(line))
            elif label.text:
                row, in_table = rows[line], gathered.own_label(rows[line])
                if row not in gathered.from_files and label.text != in_table:
                    label = Label(in_table, TABLE, replaced=label.text)
                picked = gathered.picked.get(row, "")
                self.labels[row] = replace(label, picked=picked, in_table=in_table)
                self._notes[row] = {n: c for n, c in lines[line].items() if loosely(n) not in ours}
