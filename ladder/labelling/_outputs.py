"""Writing a command's table, so that no label is lost."""

import logging
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from ladder.base import BadInput, Cell, logger, only_messages_from
from ladder.config import ReadOptions
from ladder.io import (
    Cells,
    ReadRequest,
    Sheet,
    cell_text,
    is_blank,
    loosely,
    read_chunks,
    write_csv,
    write_table,
)
from ladder.labelling._workbook_editing import edited_workbook, suffix_of
from ladder.storage import make_writable_folder, replacing


def write_output(
    output: Path | None,
    header: Sequence[Cell],
    rows: Cells,
    label_column: str | None,
    like: Sheet | None = None,
    *,
    is_whole: bool = False,
) -> None:
    """To standard output, or whole into a file. One with labels is replaced only by all of them.

    Args:
        like: The table that the cells came from.
        is_whole: Whether these are all its rows, in order, with some cells changed and added.
    """
    like, table = like or Sheet(), chain([header], rows)
    if output is None:
        return write_csv(sys.stdout, table, like.separator or ",")
    suffix, title = output.suffix.lower(), like.title if is_whole else None
    if output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
        return write_table(output, suffix, table, like)
    edits = bool(title and like.path and suffix == suffix_of(like.path))
    if suffix == ".xlsm" and not edits:
        raise BadInput("Only `fill` writes .xlsm, and only for such a workbook. Write .xlsx.")
    names = {loosely(label_column or "label"), "label"}
    labelled = _labelled_rows(output, names, title)
    loss = BadInput(f"{output} may hold labels, which would be lost. Name another file.")
    if labelled is None or (labelled and not is_whole and names.isdisjoint(map(loosely, header))):
        raise loss
    make_writable_folder(output.parent)
    with replacing(output.resolve()) as partial:
        if edits:
            partial.write_bytes(edited_workbook(like, dict(zip(like.rows, table, strict=True))))
        else:
            write_table(partial, suffix, table, like)
        if labelled and labelled - (_labelled_rows(partial, names, title) or set()):
            raise loss
    if title and suffix == ".xlsx" and not edits:
        logger.warning(f"{output} has the table's values alone, as {like.path} is no .xlsx file.")
    logger.info(f"Wrote {output}.")


def _labelled_rows(path: Path, names: set[str], title: str | None) -> set[tuple[str, ...]] | None:
    """Those with a cell in a column of one of these `names`. None, if there is no telling."""
    rows: set[tuple[str, ...]] = set()
    for name in names if path.exists() and path.stat().st_size else ():
        options, sheet = ReadOptions(label_column=name, sheet=title), Sheet()
        request = ReadRequest(options, labels=False, columns=(), sheet=sheet)
        try:
            with only_messages_from(logging.ERROR):
                all(chunk.labels is not None for chunk in read_chunks(path, request))
        except BadInput:
            if sheet.label is not None:
                return None
        if not sheet.names:
            return None
        if (at := sheet.label) is not None:
            cells = map(sheet.cells, range(len(sheet.data)))
            rows |= {tuple(map(cell_text, row)) for row in cells if not is_blank(row[at])}
    return rows
