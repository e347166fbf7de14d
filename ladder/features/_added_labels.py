"""Labels from files of their own, such as those that `suggest` wrote, put on the table's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, Cell, listed, logger
from ladder.config import InMemory, ReadOptions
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
    spelling_key,
)
from ladder.tasks import is_unlabeled, says_no_label

#: So much of a text is compared, and shown in place of a whole file.
EXCERPT = 300
_OTHER = {".": ",", ",": "."}

#: The number of a chunk, and of a row in it.
Place = tuple[int, int]


def with_added_labels(
    chunks: list[RawChunk], files: Sequence[str], options: ReadOptions
) -> list[RawChunk]:
    """A row is found by its id or its number, and checked by its cells. A later file prevails."""
    labels = [
        np.full(len(c), "", object) if c.labels is None else c.labels.astype(object) for c in chunks
    ]
    chunks = [
        replace(c, labels=own, label_origins={}) for c, own in zip(chunks, labels, strict=True)
    ]
    places = [(number, row) for number, chunk in enumerate(chunks) for row in range(len(chunk))]
    counts = Counter(ids := [i for chunk in chunks for i in chunk.ids or ()])
    by_id = {i: place for i, place in zip(ids, places, strict=False) if i and counts[i] == 1}
    notices, own_labels = Notices(), [own.copy() for own in labels]
    # Only numbers have a decimal mark to adopt.
    are_names = options.task in ("classification", "tags") or options.label_separator
    for file in files:
        corrected, typed = [], dict[Place, str]()
        for where, label, cells in _labelled_rows(file, options):
            given_id = _cell(cells, chunks[0].options.id_column)
            found = [by_id[given_id]] if given_id in by_id else []
            if cells.get("row", "").isdecimal() and 1 <= int(cells["row"]) <= len(places):
                found.append(places[int(cells["row"]) - 1])
            number, row = place = _matching(where, cells, given_id, found, chunks)
            chunk = chunks[number]
            if given_id not in by_id and chunk.names and not _agreement(cells, chunk, row):
                doubt = "so its labels are right only if the table's rows keep their order"
                notices.warn("unchecked", file, f"{file} has no id or cells to check, {doubt}.")
            if not _same(typed.setdefault(place, label), label):
                raise BadInput(
                    f"{where} gives the label {label!r}, but an earlier row of that file gives "
                    f"{chunk.where(row)} the label {typed[place]!r}. Correct or empty one of them."
                )
            if _is_label(old := cell_text(labels[number][row]), options) and not _same(old, label):
                corrected.append(f"{chunk.place(row)} from {old!r} to {label!r}")
            if old != label:
                labels[number][row] = _respelt(label, None if are_names else chunk.options.decimal)
                chunk.label_origins[row] = where
        if corrected:
            logger.warning(f"{file} corrects {len(corrected)} of the labels: {listed(corrected)}.")
    count = sum(len(chunk.label_origins) for chunk in chunks)
    logger.info(f"{count} labels come from {', '.join(files)}.")
    return [
        replace(c, corrected=frozenset(r for r in c.label_origins if _is_label(own[r], options)))
        for c, own in zip(chunks, own_labels, strict=True)
    ]


def _is_label(cell: Cell, options: ReadOptions) -> bool:
    text = cell_text(cell)
    return not (is_unlabeled(text, options.unlabeled_value) or says_no_label(text))


def _respelt(label: str, mark: str | None) -> str:
    """A number that can only have the other decimal mark gets the table's."""
    if mark and read_number(label, mark) is None and read_number(label, _OTHER[mark]) is not None:
        return label.translate(str.maketrans(_OTHER))
    return label


def _labelled_rows(
    path: str | Path, options: ReadOptions
) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Where each is, its label, and its cells by the loose name of their column."""
    own = ReadOptions(label_column=options.label_column, id_column="row", encoding=options.encoding)
    sheet = Sheet()
    source = path.value if isinstance(path, InMemory) else Path(path)
    list(read_chunks(source, ReadRequest(own, labels=False, columns=(), sheet=sheet)))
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
        if not is_unlabeled(cells[place], options.unlabeled_value or ""):
            found = True
            named = reversed(list(zip(map(loosely, sheet.names), cells, strict=True)))
            yield f"{path}, row {line}", cells[place], dict(named)
    if not found:
        raise BadInput(
            f"{path} has no label in its column {sheet.names[place]!r}. Type some in, and save it."
        )


def _matching(
    where: str, cells: dict[str, str], given_id: str, found: list[Place], chunks: list[RawChunk]
) -> Place:
    """The first place whose cells agree. A spreadsheet may respell a few, such as dates and ids."""
    if not found:
        raise BadInput(
            f"{where} has neither an id of the data, nor a `row` from 1 to "
            f"{sum(map(len, chunks))}. Keep the first columns as `suggest` wrote them."
        )
    for number, row in found:
        agree = _agreement(cells, chunk := chunks[number], row)
        is_long = "E+" in given_id.upper() or len(given_id) > 15
        same_id = not (chunk.ids and given_id) or _same(chunk.ids[row], given_id, 0.006 * is_long)
        tolerated = (len(agree) + bool(given_id) * (1 + len(agree) // 2)) / 4 if same_id else 0
        if agree.count(False) <= tolerated and (same_id or len(agree) > 1):
            return number, row
    raise BadInput(
        f"{where} does not match {chunks[found[0][0]].where(found[0][1])}, which it names. If the "
        "table was sorted, renumbered or edited since, put it back. To match by the id alone, "
        "delete the other columns of the labels' file."
    )


def _agreement(cells: dict[str, str], chunk: RawChunk, row: int) -> list[bool]:
    """For each cell that both have, whether it is the same."""
    agree = []
    for at, name in enumerate(chunk.names or ()):
        text = chunk.texts[at][row] if at in chunk.texts else ""
        ours = text or cell_text(np.asarray(chunk.x)[row, at])
        if ours and (theirs := _cell(cells, name)):
            # An excerpt may have lost an apostrophe at its start.
            starts = (each.lstrip("'")[: EXCERPT - 10] for each in (ours, theirs))
            agree.append(_same(next(starts), next(starts), 0.006))
    return agree


def _cell(cells: dict[str, str], column: str | None) -> str:
    """A column of the table with a name of ours, such as `row`, has been renamed."""
    name = loosely(column or "")
    return cells.get(f"{name} (table)", "" if name in ("", "row") else cells.get(name, ""))


def _same(one: Cell, other: Cell, tolerance: float = 0.0) -> bool:
    first, second = (
        [n for m in ".," if (n := read_number(text, m)) is not None] for text in (one, other)
    )
    close = any(abs(a - b) <= tolerance * abs(a) for a in first for b in second)
    is_exact = tolerance or all(abs(a) < 1e15 for a in first)
    return bool(close and is_exact) or spelling_key(one) == spelling_key(other)
