"""Labels from files of their own, such as those that `suggest` wrote, put on the table's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, Cell, listed, logger
from ladder.config import ReadOptions
from ladder.io import (
    Notices,
    RawChunk,
    ReadRequest,
    Sheet,
    cell_text,
    loosely,
    match_names,
    read_chunks,
    read_number,
)
from ladder.tasks import is_unlabeled

#: So much of a text is compared, and shown in place of a whole file.
EXCERPT = 300
_OTHER = {".": ",", ",": "."}

#: The number of a chunk, and of a row in it.
Place = tuple[int, int]


def with_added_labels(
    chunks: list[RawChunk], files: Sequence[str], options: ReadOptions
) -> list[RawChunk]:
    """A row is found by its id, or else by its number, and then checked by its cells."""
    labels = [
        np.full(len(c), "", object) if c.labels is None else c.labels.astype(object) for c in chunks
    ]
    chunks = [
        replace(c, labels=own, label_origins={}) for c, own in zip(chunks, labels, strict=True)
    ]
    places = [(number, row) for number, chunk in enumerate(chunks) for row in range(len(chunk))]
    counts = Counter(ids := [i for chunk in chunks for i in chunk.ids or ()])
    by_id = {i: place for i, place in zip(ids, places, strict=False) if i and counts[i] == 1}
    notices = Notices()
    for file in files:
        for where, label, cells in _labelled_rows(Path(file), options):
            given_id = _cell(cells, chunks[0].options.id_column)
            number, row = by_id.get(given_id) or _numbered(where, cells, places)
            agree = _agreement(cells, chunk := chunks[number], row)
            if chunk.ids and given_id:
                agree += [_same(chunk.ids[row], given_id)] * (1 + len(agree) // 2)
            # A spreadsheet may respell a few cells, such as dates.
            if agree.count(False) > len(agree) / 4:
                raise BadInput(
                    f"{where} does not match {chunk.where(row)}, which it names. If the table was "
                    "sorted, renumbered or edited since, put it back. To match by the id alone, "
                    "delete the other columns of the labels' file."
                )
            if not agree and chunk.names:
                doubt = "so its labels are right only if the table's rows keep their order"
                notices.warn("unchecked", file, f"{file} has no id or cells to check, {doubt}.")
            if is_unlabeled(old := cell_text(labels[number][row]), options.unlabeled_value):
                labels[number][row] = _respelt(label, chunk.options.decimal)
                chunk.label_origins[row] = where
            elif not _same(old, label):
                raise BadInput(
                    f"{where} gives the label {label!r}, but {chunk.where_label(row)} gives that "
                    f"row {old!r}. Correct or empty one of the two."
                )
    count = sum(len(chunk.label_origins) for chunk in chunks)
    logger.info(f"{count} labels come from {', '.join(files)}.")
    return chunks


def _respelt(label: str, mark: str | None) -> str:
    """A number that can only have the other decimal mark gets the table's."""
    if mark and read_number(label, mark) is None and read_number(label, _OTHER[mark]) is not None:
        return label.translate(str.maketrans(_OTHER))
    return label


def holds_labels(path: Path, options: ReadOptions) -> bool:
    with suppress(BadInput):
        return any(_labelled_rows(path, options))
    return False


def _labelled_rows(path: Path, options: ReadOptions) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Where each is, its label, and its cells by the loose name of their column."""
    own = ReadOptions(label_column=options.label_column, id_column="row")
    sheet = Sheet()
    list(read_chunks(path, ReadRequest(own, labels=False, columns=(), sheet=sheet)))
    place = (
        sheet.label
        if sheet.label is not None
        else match_names(["label"], sheet.names, str(path))[0]
    )
    if place is None:
        raise BadInput(
            f"{path} has no column {options.label_column or 'label'!r}, only "
            f"{listed(sheet.names)}. Give the labels that header."
        )
    found = False
    for example, line in enumerate(sheet.data):
        # Ours has an apostrophe before what a spreadsheet would run.
        cells = [cell_text(cell).removeprefix("'") for cell in sheet.cells(example)]
        if not is_unlabeled(cells[place], options.unlabeled_value):
            found = True
            named = reversed(list(zip(map(loosely, sheet.names), cells, strict=True)))
            yield f"{path}, row {line}", cells[place], dict(named)
    if not found:
        raise BadInput(
            f"{path} has no label in its column {sheet.names[place]!r}. Type some in, and save it."
        )


def _numbered(where: str, cells: dict[str, str], places: list[Place]) -> Place:
    if not cells.get("row", "").isdecimal() or not 1 <= int(cells["row"]) <= len(places):
        raise BadInput(
            f"{where} has neither an id of the data, nor a `row` from 1 to {len(places)}. Keep the "
            "first columns as `suggest` wrote them."
        )
    return places[int(cells["row"]) - 1]


def _agreement(cells: dict[str, str], chunk: RawChunk, row: int) -> list[bool]:
    """For each cell that both have, whether it is the same."""
    agree = []
    for at, name in enumerate(chunk.names or ()):
        text = chunk.texts[at][row] if at in chunk.texts else ""
        ours = text or cell_text(np.asarray(chunk.x)[row, at])
        if ours and (theirs := _cell(cells, name)):
            agree.append(_same(ours.removeprefix("'")[:EXCERPT], theirs[:EXCERPT], 0.006))
    return agree


def _cell(cells: dict[str, str], column: str | None) -> str:
    """`row` is our own, so a column of the table by that name has been renamed."""
    name = loosely(column or "")
    return cells.get("row (table)" if name == "row" else name, "") if column else ""


def _same(one: Cell, other: Cell, tolerance: float = 0.0) -> bool:
    first, second = (
        [n for m in ".," if (n := read_number(text, m)) is not None] for text in (one, other)
    )
    close = any(abs(a - b) <= tolerance * abs(a) and abs(a) < 1e15 for a in first for b in second)
    return close or loosely(one) == loosely(other)
