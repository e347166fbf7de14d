"""Finding a table's header, and the columns that were asked for in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ladder.base import BadInput, Cell, listed, logger, suggest
from ladder.io._cells import cell_text, is_blank, loosely
from ladder.io._chunk import ReadRequest
from ladder.io._numbers import is_number

HEAD_ROWS = 60
MAX_COLUMNS = 1_000_000

_UNNAMED = re.compile(r"(Unnamed: \d+)?")


@dataclass(frozen=True)
class Header:
    """A table's column names, and the place of each column that has a part to play."""

    names: tuple[str, ...]
    features: list[int]
    label: int | None
    id: int | None
    #: Those that the user has given, by the name in this table.
    types: dict[str, str]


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


def match_names(wanted: Sequence[str], names: Sequence[str], origin: str) -> list[int | None]:
    """The place of each wanted name: spelt exactly, or else but for case and spacing."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    claimed = set(wanted)
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
        if name not in claimed:
            loose.setdefault(loosely(name), []).append(place)
    found: list[int | None] = []
    for name in wanted:
        places = exact.get(name) or loose.get(loosely(name), [])
        if len(places) > 1:
            raise BadInput(
                f"In {origin}, columns {places[0] + 1} and {places[1] + 1} are both named "
                f"{name!r}. Give each column a name of its own."
            )
        found.append(places[0] if places else None)
    return found


def require_columns(absent: Sequence[str], names: Sequence[str], origin: str) -> None:
    if absent:
        raise BadInput(
            f"{origin} lacks columns that the training data have: "
            f"{listed([repr(name) for name in absent])}. Its own are {listed(names)}. "
            "Add or rename them; cells may be blank where a value is unknown."
        )


def assign_columns(
    names: Sequence[str], request: ReadRequest, origin: str, head: Sequence[Sequence[Cell]]
) -> Header:
    """Give each column its part, refusing a table that lacks one that is needed.

    `head` are the first rows of data.
    """
    if len(names) > MAX_COLUMNS:
        raise BadInput(
            f"{origin} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "A table has one example in each row; sparse data can go in an svmlight file."
        )
    options, first_file = (
        request.options,
        request.part == "train" and (request.labels or request.is_first),
    )

    def find(name: str | None, setting: str, required: bool) -> int | None:
        (place,) = match_names([cell_text(name)], names, origin) if name else (None,)
        if name and place is None and required:
            advice = suggest(name, _likely_labels_first(names, head))
            if is_data(names):
                advice = "The file seems to have no header: add a first row of column names."
            raise BadInput(f"{origin} has no column {name!r}, which {setting} names. {advice}")
        return place

    label_setting = "`label_column`" + ("" if options.label_column else " by default")
    label = find(options.label_column or "label", label_setting, request.labels)
    id_place = find(options.id_column, "`id_column`", first_file)
    ignored = {find(name, "`ignore_columns`", first_file) for name in options.ignore_columns}
    if label is not None and (label == id_place or label in ignored) and first_file:
        setting = "`id_column`" if label == id_place else "`ignore_columns`"
        raise BadInput(f"{names[label]!r} is the label column, so {setting} cannot name it too.")
    typed = {
        find(name, "`column_type`", first_file): kind for name, kind in options.column_types.items()
    }
    types = {names[at]: kind for at, kind in typed.items() if at is not None}
    if request.columns is not None:
        places = dict(
            zip(request.columns, match_names(request.columns, names, origin), strict=True)
        )
        absent = [
            name for name, at in places.items() if at is None and name not in request.optional
        ]
        require_columns(absent, names, origin)
        return Header(
            tuple(names), [at for at in places.values() if at is not None], label, id_place, types
        )
    taken = ignored | {label, id_place}
    features = [at for at, name in enumerate(names) if at not in taken]
    if unnamed := [at for at in features if _UNNAMED.fullmatch(names[at])]:
        logger.warning(
            "Left out of %s for want of a name in the header: column %s.",
            origin,
            listed([at + 1 for at in unnamed]),
        )
        features = sorted(set(features) - set(unnamed))
    if not features:
        raise BadInput(f"{origin} has no column to learn from, only {listed(names)}.")
    match_names([names[at] for at in features], names, origin)
    return Header(tuple(names), features, label, id_place, types)


def _likely_labels_first(names: Sequence[str], head: Sequence[Sequence[Cell]]) -> list[str]:
    """A column of labels is mostly blank, or else comes last."""

    def likelihood(at: int) -> tuple[bool, ...]:
        filled = sum(at < len(row) and not is_blank(row[at]) for row in head)
        return 2 * filled < len(head), at == len(names) - 1

    ranked = sorted(range(len(names)), key=likelihood, reverse=True)
    return [names[at] for at in ranked if names[at]]
