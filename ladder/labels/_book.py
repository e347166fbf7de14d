"""A file of labels that a program keeps up to date, and that a person may edit meanwhile."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ladder.base import BadInput, Cell
from ladder.labels._file import OWN_COLUMNS, label_listing
from ladder.labels._history import History
from ladder.labels._label import TABLE, Label
from ladder.labels._labels import gather_labels
from ladder.storage import write_file
from ladder.table import Listing, Table, loosely, pl, series_of, would_run


class LabelBook:
    """The labels in one `labels.csv`, by their rows in a table.

    Lines whose rows have gone stay in the file, and so do any columns that a person has added.
    A person waits for each save, so only the lines that have changed are spelt anew.

    Attributes:
        labels: By row, the oldest first.
    """

    def __init__(self, path: Path, table: Table) -> None:
        self.path, self._table = path, table
        self.labels: dict[int, Label] = {}
        self._content: bytes | None = None
        self._unplaced: list[dict[str, Cell]] = []
        self._notes: dict[int, dict[str, Cell]] = {}
        self._label_name = table.options.label_column or "label"
        self._own_header = self._listing([]).header
        self._cells: dict[int, dict[str, Cell]] = {}
        self._spelt: dict[tuple[int, Label], str] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Read the file again if anyone else has changed it, and return whether it had changed."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content == self._content:
            return False
        if len(content.strip().splitlines()) > 1:
            self._read()
        else:
            self.labels, self._unplaced, self._notes = {}, [], {}
        self._content, self._spelt = content, {}
        return True

    def prepare(self, rows: Iterable[int]) -> None:
        """Fetch the cells of rows that may soon be labelled. Any thread may call it at any time."""
        if new := [row for row in rows if row not in self._cells]:
            self._cells.update(zip(new, self._listing(new).records(), strict=True))

    def save(self, labels: Mapping[int, Label]) -> None:
        """Replace the labels, in the file first. It is written whole or not at all."""
        others = (name for line in (*self._notes.values(), *self._unplaced) for name in line)
        header = list(dict.fromkeys([*self._own_header, *others]))
        new = [entry for entry in labels.items() if entry not in self._spelt]
        self.prepare(row for row, _ in new)
        records = [{name: name for name in header}, *self._unplaced]
        first, *rest = _csv_lines(header, records + [self._record(*entry) for entry in new])
        unplaced, fresh = rest[: len(self._unplaced)], rest[len(self._unplaced) :]
        self._spelt.update(zip(new, fresh, strict=True))
        lines = [first, *(self._spelt[entry] for entry in labels.items()), *unplaced]
        # Without the byte order mark, Excel would not read the file as UTF-8.
        if (content := "".join(lines).encode("utf-8-sig")) != self._content:
            write_file(self.path, content)
        self.labels, self._content = dict(labels), content

    def _record(self, row: int, label: Label) -> dict[str, Cell]:
        about = {name: getattr(label, key) for key, name in OWN_COLUMNS.items()}
        return self._notes.get(row, {}) | self._cells[row] | about | {self._label_name: label.text}

    def _listing(self, rows: Sequence[int]) -> Listing:
        """Return the lines of some rows, with blanks for all that their labels say."""
        blanks = [""] * len(rows)
        ours, records = [series_of(self._label_name, blanks)], dict.fromkeys(OWN_COLUMNS, blanks)
        return label_listing(self._table, rows, ours, records, as_text=True)

    def _read(self) -> None:
        # A line that does not record the table's label is taken to be newer than the table.
        history = History(files_prevailed=True)
        gathered = gather_labels(self._table, [self.path], history, may_be_empty=True)
        ((file, rows),) = gathered.placed
        if file.lines.label is None:
            raise BadInput(
                f"{self.path} has no column {self._table.options.label_column!r}, so it may answer "
                "another question. Give another `run_dir`, or give its labels that header."
            )
        ours = {loosely(name): name for name in self._own_header}
        names = [ours.get(loosely(column.name), column.name) for column in file.lines.columns]
        cells = zip(*(column.texts for column in file.lines.columns), strict=True)
        lines = [
            {n: cell for n, cell in zip(names, line_cells, strict=True) if n and cell}
            for line_cells in cells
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


def _csv_lines(header: Sequence[str], records: Sequence[Mapping[str, Cell]]) -> list[str]:
    """Return a line for each record, with an apostrophe before what a spreadsheet would run."""
    cells = (record.get(name) for record in records for name in header)
    texts = ["" if cell is None else str(cell) for cell in cells]
    # All columns go in one series, since each call of Polars waits for the learning threads.
    for place in would_run(pl.Series(texts, dtype=pl.String)).arg_true():
        texts[place] = "'" + texts[place]
    lines = []
    for start in range(0, len(texts), len(header)):
        # The writer quotes a cell with a line break only if its own line end has that character.
        csv.writer(line := io.StringIO()).writerow(texts[start : start + len(header)])
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    return lines
