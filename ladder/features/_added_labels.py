"""Labels from files of their own, such as those that `suggest` wrote, put on the table's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, Cell, logger
from ladder.config import ReadOptions
from ladder.io import (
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


def with_added_labels(
    chunks: list[RawChunk], files: Sequence[str], options: ReadOptions
) -> list[RawChunk]:
    """A row is found by its id, or else by its number and its cells."""
    labels = [
        np.full(len(c), "", object) if c.labels is None else c.labels.astype(object) for c in chunks
    ]
    places = [(number, row) for number, chunk in enumerate(chunks) for row in range(len(chunk))]
    ids = [i for chunk in chunks for i in chunk.ids or ()]
    counts, origins = Counter(ids), dict[tuple[int, int], str]()
    by_id = {i: place for i, place in zip(ids, places, strict=False) if i and counts[i] == 1}
    for file in files:
        for where, label, cells in _labelled_rows(Path(file), options):
            place = by_id.get(_cell(cells, chunks[0].options.id_column))
            number, row = place = place or _numbered(where, cells, places, chunks)
            if not is_unlabeled(old := cell_text(labels[number][row]), options.unlabeled_value):
                if not _same(old, label):
                    raise BadInput(
                        f"{where} gives the label {label!r}, but "
                        f"{origins.get(place) or chunks[number].where(row)} gives that row "
                        f"{old!r}. Correct or empty one of the two."
                    )
                continue
            labels[number][row], origins[place] = label, where
    logger.info(f"{len(origins)} labels come from {', '.join(files)}.")
    return [replace(chunk, labels=own) for chunk, own in zip(chunks, labels, strict=True)]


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
        raise BadInput(f"{path} has no column {options.label_column or 'label'!r} of labels.")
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


def _numbered(
    where: str, cells: dict[str, str], places: list[tuple[int, int]], chunks: list[RawChunk]
) -> tuple[int, int]:
    if not cells.get("row", "").isdecimal() or not 1 <= int(cells["row"]) <= len(places):
        raise BadInput(
            f"{where} has neither an id of the data, nor a `row` from 1 to {len(places)}. Keep the "
            "first columns as `suggest` wrote them."
        )
    number, row = places[int(cells["row"]) - 1]
    chunk, agree = chunks[number], []
    for at, name in enumerate(chunk.names or ()):
        if theirs := _cell(cells, name):
            text = chunk.texts[at][row] if at in chunk.texts else ""
            if ours := text or cell_text(np.asarray(chunk.x)[row, at]):
                agree.append(_same(ours.removeprefix("'"), theirs, 0.006))
    if chunk.ids and (given := _cell(cells, chunk.options.id_column)):
        agree += [_same(chunk.ids[row], given)] * (1 + len(agree) // 2)
    # A spreadsheet may respell a few cells, such as dates.
    if agree.count(False) > len(agree) / 4:
        raise BadInput(
            f"{where} does not match {chunk.where(row)}, which its `row` names. If the table was "
            "sorted or edited since, put it back, or match the rows by an `id_column`."
        )
    return number, row


def _cell(cells: dict[str, str], column: str | None) -> str:
    """`row` is our own, so a column of the table by that name has been renamed."""
    name = loosely(column or "")
    return cells.get("row (table)" if name == "row" else name, "") if column else ""


def _same(one: Cell, other: Cell, tolerance: float = 0.0) -> bool:
    first, second = (
        [n for m in ".," if (n := read_number(text, m)) is not None] for text in (one, other)
    )
    close = any(abs(a - b) <= tolerance * abs(a) for a in first for b in second)
    return close or loosely(one) == loosely(other)
