"""Finding a table's header, and the columns that were asked for in it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ladder.base import BadInput, Cell
from ladder.config import ReadOptions
from ladder.table._cells import cell_text, is_blank, loosely
from ladder.table._numbers import is_number
from ladder.table._request import ReadRequest

HEAD_ROWS = 60
MAX_COLUMNS = 1_000_000


class NameIndex:
    """Finds a table's columns by name: spelt exactly, or else but for case and spacing."""

    def __init__(self, names: Sequence[str], origin: str) -> None:
        self._names, self._origin = names, origin
        self._exact: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._exact.setdefault(name, []).append(place)

    def places(self, wanted: Sequence[str]) -> list[int | None]:
        """Return the place of each wanted name. One that two columns have is refused."""
        claimed, result = set(wanted), list[int | None]()
        for name in wanted:
            places = self._exact.get(name) or [
                place
                for place in self._loose.get(loosely(name), ())
                if self._names[place] not in claimed
            ]
            if len(places) > 1:
                raise BadInput(
                    f"In {self._origin}, columns {places[0] + 1} and {places[1] + 1} are both "
                    f"named {name!r}. Give each column a name of its own."
                )
            result.append(places[0] if places else None)
        return result

    def place(self, name: str | None) -> int | None:
        """Return the place of the column that a setting names, if it is set and found."""
        return self.places([cell_text(name)])[0] if name else None

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        loose: dict[str, list[int]] = {}
        for place, name in enumerate(self._names):
            loose.setdefault(loosely(name), []).append(place)
        return loose


class Header(NamedTuple):
    """A table's column names, and the places of those that the options single out.

    Attributes:
        names: The columns' names, after `rename_columns` is applied.
        data: The columns that are neither the labels, the ids, ignored nor unnamed.
        numeric: Those of the `data` whose cells may be stored as numbers as soon as they are read.
    """

    names: list[str]
    label: int | None
    id: int | None
    data: list[int]
    numeric: list[int]


def header_of(written: Sequence[str], request: ReadRequest, origin: str) -> Header:
    """Return the header, with the indices of whichever label, id and data columns it has."""
    if len(written) > MAX_COLUMNS:
        raise BadInput(
            f"{origin} has {len(written):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "A table has one example in each row; sparse data can go in an svmlight file."
        )
    options = request.options
    index = NameIndex(names := _renamed(written, options, origin), origin)
    label, id_place = index.place(options.label_column or "label"), index.place(options.id_column)
    left_out = {label, id_place, *map(index.place, options.ignore_columns)}
    wanted = range(len(names)) if request.columns is None else index.places(request.columns)
    data = [at for at in wanted if at is not None and at not in left_out and names[at]]
    as_written = {*map(index.place, options.column_types), *index.places(request.as_written)}
    numeric = [] if request.keeps_spelling else [at for at in data if at not in as_written]
    return Header(names, label, id_place, data, numeric)


def _renamed(written: Sequence[str], options: ReadOptions, origin: str) -> list[str]:
    names, index = list(written), NameIndex(written, origin)
    for new, old in options.renamed_columns.items():
        if (place := index.place(new)) is not None:
            names[place] = old
    return names


def header_names(row: Sequence[Cell]) -> list[str]:
    """A row as column names, without the empty ones at its end."""
    names = [cell_text(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    if names:
        names[0] = names[0].removeprefix("# ")  # As numpy.savetxt writes a header.
    return names


def find_header(head: Sequence[Sequence[Cell]], request: ReadRequest) -> tuple[int, int]:
    """The place of the header among a table's first rows, and how many expected names it has."""
    expected = {loosely(name) for name in request.columns or ()}
    expected |= {loosely(name) for name in request.options.renamed_columns}
    expected |= {loosely(request.options.label_column or "label")}
    expected |= {loosely(request.options.id_column)} if request.options.id_column else set()
    filled = [sum(not is_blank(cell) for cell in row) for row in head]
    # Titles and export details fill few of a row's cells.
    wide = [place for place, count in enumerate(filled) if 2 * count > max(filled)]
    best = (wide[0] if wide else 0, 0)
    for place in wide:
        # Below a full row, numbers are data, even if some cells match the names by chance.
        if (
            place > wide[0]
            and filled[wide[0]] >= filled[place]
            and _numeric_share(head[place]) > 0.5
        ):
            break
        hits = len(expected & {loosely(name) for name in header_names(head[place])})
        # Where columns are named 0, 1, 2, a row of data has a few of those names by chance.
        if hits > best[1] and (not best[1] or 2 * hits > len(expected)):
            best = (place, hits)
        if 2 * hits > len(expected):
            break
    return best


def is_data(row: Sequence[Cell]) -> bool:
    """Whether a row holds only numbers, other than the 0, 1, 2 that name unnamed columns."""
    names = header_names(row)
    if any(names == [str(start + n) for n in range(len(names))] for start in (0, 1)):
        return False
    return _numeric_share(names) == 1


def _numeric_share(row: Sequence[Cell]) -> float:
    cells = [cell for cell in row if not is_blank(cell)][:200]
    return sum(map(is_number, cells)) / max(1, len(cells))
