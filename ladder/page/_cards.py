"""A table's rows as the page shows them."""

from pathlib import Path

from ladder.base import StateDict
from ladder.columns import pictures_in
from ladder.labels import columns_of_fill
from ladder.table import Table, cell_text

_MOST_LETTERS, _MOST_CELLS = 20_000, 300


class Cards:
    """Gives the cells of a row. They need no features, so the first row is shown at once."""

    def __init__(self, table: Table) -> None:
        hidden = {table.label, *columns_of_fill(table).values()}
        self._table = table
        self._columns = [c for c in table.columns if c not in hidden][:_MOST_CELLS]
        self._files = {column: table.paths(column) for column in pictures_in(table)}

    def cells(self, row: int) -> list[StateDict]:
        """Return each cell's name with its text, or with the address of its photo."""
        return [
            {"name": column.name, "photo": f"photo/{row}/{place}"}
            if self.photo(row, place)
            else {
                "name": column.name,
                "text": cell_text(column.cells[row])[:_MOST_LETTERS],
                "is_id": column is self._table.id,
            }
            for place, column in enumerate(self._columns)
        ]

    def photo(self, row: int, place: int) -> Path | None:
        """Return the file of a cell, if the cell names a picture that is there."""
        files = self._files.get(self._columns[place])
        try:
            return file if files and (file := files[row]) and file.is_file() else None
        except OSError:  # Such as a text that is too long for a name.
            return None
