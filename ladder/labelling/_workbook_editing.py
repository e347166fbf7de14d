"""A user's workbook with labels filled in.

openpyxl would drop its charts and the values of its formulas, so one sheet is edited as XML.
"""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ladder.base import Cell, logger
from ladder.io import Sheet, cell_name, cell_text, column_number, is_blank, sheet_part, storable


def suffix_of(path: Path) -> str | None:
    """`.xlsx` or `.xlsm`, if the file is either."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        archive.getinfo("xl/workbook.xml")
        return ".xlsm" if b"macroEnabled.main" in archive.read("[Content_Types].xml") else ".xlsx"
    return None


def edited_workbook(sheet: Sheet, rows: Mapping[int, Sequence[Cell]]) -> bytes:
    """The sheet's workbook, with the labels of `rows`, and their further cells beside the table."""
    from lxml import etree

    with zipfile.ZipFile(sheet.path or "") as old:
        root = etree.XML(old.read(part := sheet_part(old, sheet.title or "")))
        formulas = {each.getparent().get("r") for each in root.iterfind(".//{*}c/{*}f")}
        changes, columns, line = _changes(sheet, rows, formulas), list(root.iter("{*}col")), 0
        for row in root.iterfind("{*}sheetData/{*}row"):
            _set_cells(row, line := int(row.get("r", line + 1)), changes.get(line, {}), columns)
        etree.strip_elements(root, "{*}dimension")
        etree.strip_attributes(root, "spans")
        parts = {
            part: etree.tostring(root, encoding="UTF-8", standalone=True),
            # Formulas may count the labels, and Excel recalculates what an older version saved.
            "xl/workbook.xml": re.sub(rb'calcId="\d+"', b'calcId="0"', old.read("xl/workbook.xml")),
        }
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, parts.get(name) or old.read(name))
    return file.getvalue()


def _changes(
    sheet: Sheet, rows: Mapping[int, Sequence[Cell]], formulas: set[str]
) -> dict[int, dict[int, Cell]]:
    """By row and column, from 1. Labels that would replace formulas get a column of their own."""
    width, lines, label = len(sheet.names), [sheet.header, *sheet.data], sheet.label
    notes = (at for n in lines for at, c in enumerate(sheet.rows[n][width:], 1) if not is_blank(c))
    free = width + max(notes, default=0) + 1
    changes = {line: dict(enumerate(rows[line][width:], free)) for line in lines}
    if label is not None:
        changed = [line for line in sheet.data if rows[line][label] != sheet.rows[line][label]]
        column = label + 1
        if formulas & {cell_name(line, column) for line in changed}:
            column, changed = free + len(changes[sheet.header]), sheet.data
            changes[sheet.header][column] = name = f"{sheet.names[label]} (ladder)"
            logger.warning(f"The labels go in the column {name!r}, to spare the formulas.")
        for line in changed:
            changes[line][column] = rows[line][label]
    return changes


def _set_cells(row: Any, line: int, values: Mapping[int, Cell], columns: Sequence[Any]) -> None:
    """A cell keeps its formatting, or else gets that of its column."""
    from lxml import etree

    space, cells, at = row.tag.removesuffix("row"), {}, 0
    for cell in row.iterfind("{*}c"):
        at = column_number(cell.get("r", "").rstrip("0123456789")) or at + 1
        cells[at] = cell
    for at, given in values.items():
        styles = (
            c.get("style", "0") for c in columns if int(c.get("min")) <= at <= int(c.get("max"))
        )
        style = cells[at].get("s", "0") if at in cells else next(styles, "0")
        cells[at] = cell = etree.Element(f"{space}c", r=cell_name(line, at), s=style)
        if isinstance(value := storable(given, line, at), int | float):
            cell.set("t", "b" if isinstance(value, bool) else "n")
            etree.SubElement(cell, f"{space}v").text = cell_text(value + 0)
        elif value is not None:
            cell.set("t", "inlineStr")
            etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t").text = str(value)
    row[:] = [cells[at] for at in sorted(cells)]
