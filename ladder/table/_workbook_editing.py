"""A user's workbook with some cells changed and some columns added, and all else as it was.

openpyxl would drop its charts and the values of its formulas, so one sheet is edited as XML.
"""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from ladder.base import Cell, logger
from ladder.table._cells import cell_text
from ladder.table._editing import Edits
from ladder.table._xlsx import Range, cell_name, column_number, sheet_part, storable, table_parts

#: An element of lxml, which is imported only when a workbook is edited.
Element: TypeAlias = Any


def editable_suffix(path: Path) -> str | None:
    """Return `.xlsx` or `.xlsm`, if the file is either."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        archive.getinfo("xl/workbook.xml")
        return ".xlsm" if b"macroEnabled.main" in archive.read("[Content_Types].xml") else ".xlsx"
    return None


def edited_workbook(edits: Edits) -> bytes:
    """Return the table's workbook with the edits. No formula is replaced, moved or added."""
    from lxml import etree

    source = edits.table.source
    with zipfile.ZipFile(source.path or "") as old:
        sheet = etree.XML(old.read(part := sheet_part(old, source.sheet or "")))
        tables = {name: etree.XML(old.read(name)) for name in table_parts(old, part)}
        _edit_sheet(sheet, list(tables.values()), edits)
        roots = {part: sheet, **tables}
        parts = {n: etree.tostring(r, encoding="UTF-8", standalone=True) for n, r in roots.items()}
        # Formulas may count the labels, and Excel recalculates what an older version saved.
        book = re.sub(rb'calcId="\d+"', b'calcId="0"', old.read("xl/workbook.xml"))
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(
                    name, book if name == "xl/workbook.xml" else parts.get(name) or old.read(name)
                )
    return file.getvalue()


def _edit_sheet(sheet: Element, tables: Sequence[Element], edits: Edits) -> None:
    from lxml import etree

    table, rows = edits.table, _rows_of(sheet)
    header, lines = table.source.header, table.places.numbers.tolist()
    fixed = _cells_to_spare(sheet, rows)
    values: dict[int, dict[int, Cell]] = {line: {} for line in (header, *lines)}
    added = list(edits.added)
    for place, (cells, changed) in edits.changed.items():
        new = {n: cell for n, cell, is_new in zip(lines, cells, changed, strict=True) if is_new}
        if any((line, place + 1) in fixed for line in new):
            added.append(cells.alias(name := f"{table.columns[place].name} (ladder)"))
            logger.warning(
                f"The labels go in the column {name!r}, to spare formulas and merged cells."
            )
            continue
        for line, cell in new.items():
            values[line][place + 1] = cell
    span = Range(1, header, len(table.columns), lines[-1])
    first = _first_free_column(sheet, rows, tables, span, len(added))
    for place, column in enumerate(added, first):
        values[header][place] = column.name
        for line, cell in zip(lines, column, strict=True):
            values[line][place] = cell
    styles = list(sheet.iter("{*}col"))
    for line, row_values in values.items():
        _set_cells(rows[line], line, row_values, styles)
    if added:
        _widen_tables_and_filter(
            sheet, tables, rows, span, first, [series.name for series in added]
        )
    etree.strip_elements(sheet, "{*}dimension")
    etree.strip_attributes(sheet, "spans")


def _rows_of(sheet: Element) -> dict[int, Element]:
    rows, line = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        line = int(row.get("r", line + 1))
        rows[line] = row
    return rows


def _cells_of(row: Element) -> dict[int, Element]:
    cells, place = {}, 0
    for cell in row.iterfind("{*}c"):
        place = column_number(cell.get("r", "").rstrip("0123456789")) or place + 1
        cells[place] = cell
    return cells


def _ranges(sheet: Element, tag: str) -> list[Range]:
    return [
        Range.of(element.get("ref")) for element in sheet.iter(f"{{*}}{tag}") if element.get("ref")
    ]


def _cells_to_spare(sheet: Element, rows: Mapping[int, Element]) -> set[tuple[int, int]]:
    """The place of each cell that has a formula, or lies in a formula's or merged range."""
    spared = {
        (line, place)
        for line, row in rows.items()
        if row.find("{*}c/{*}f") is not None
        for place, cell in _cells_of(row).items()
        if cell.find("{*}f") is not None
    }
    for area in (*_ranges(sheet, "mergeCell"), *_ranges(sheet, "f")):
        lines = (line for line in rows if area.top <= line <= area.bottom)
        spared |= {(line, place) for line in lines for place in range(area.left, area.right + 1)}
    return spared


def _first_free_column(
    sheet: Element, rows: Mapping[int, Element], tables: Sequence[Element], span: Range, count: int
) -> int:
    """The first of `count` columns right of `span` that are neither used, merged nor hidden."""
    taken = {
        place
        for line, row in rows.items()
        if line >= span.top
        for place, cell in _cells_of(row).items()
        if len(cell)
    }
    areas = [*_ranges(sheet, "mergeCell"), *_ranges(sheet, "f")]
    for area in (*areas, *(Range.of(table.get("ref")) for table in tables)):
        if area.bottom >= span.top and area.top <= span.bottom:
            taken.update(range(area.left, area.right + 1))
    hidden = {
        place
        for column in sheet.iter("{*}col")
        if column.get("hidden") in ("1", "true") or column.get("width") == "0"
        for place in range(int(column.get("min")), int(column.get("max")) + 1)
    }
    first = max(span.right, *taken, 0) + 1
    while hidden.intersection(range(first, first + count)):
        first += 1
    return first


def _widen_tables_and_filter(
    sheet: Element,
    tables: Sequence[Element],
    rows: Mapping[int, Element],
    span: Range,
    first: int,
    names: Sequence[str],
) -> None:
    """Take the added columns into the table's range, so that sorting moves them with their rows."""
    from lxml import etree

    last = first + len(names) - 1
    ranges = [Range.of(table.get("ref")) for table in tables]
    for holder in (sheet, *tables):
        ranged = holder if holder is not sheet else sheet.find("{*}autoFilter")
        area = None if ranged is None else Range.of(ranged.get("ref"))
        if area is None or area.top != span.top or area.left > span.right:
            continue
        if any(other.left > area.right and other.top <= area.bottom for other in ranges):
            logger.warning("Another Excel Table is in the way, so sort only the whole sheet.")
            continue
        for element in (ranged, *ranged.iterfind("{*}autoFilter")):
            element.set("ref", str(Range.of(element.get("ref"))._replace(right=last)))
        for state in list(holder.iter("{*}sortState")):
            state.set("ref", str(Range.of(state.get("ref"))._replace(right=last)))
        if (columns := ranged.find("{*}tableColumns")) is None:
            continue
        # Every column of an Excel Table needs a header, those that lie between ours and it too.
        between = {place: f"Column {place}" for place in range(area.right + 1, first)}
        _set_cells(rows[span.top], span.top, between, [])
        number = max(int(column.get("id")) for column in columns)
        for number, name in enumerate([*between.values(), *names], number + 1):  # noqa: B020
            etree.SubElement(columns, columns[0].tag, id=str(number), name=name)
        columns.set("count", str(len(columns)))


def _set_cells(
    row: Element, line: int, values: Mapping[int, Cell], styles: Sequence[Element]
) -> None:
    """Write values into a row's XML. A cell keeps its formatting, or else gets its column's."""
    from lxml import etree

    space, cells = row.tag.removesuffix("row"), _cells_of(row)
    for at, given in values.items():
        of_column = (
            c.get("style", "0") for c in styles if int(c.get("min")) <= at <= int(c.get("max"))
        )
        style = cells[at].get("s", "0") if at in cells else next(of_column, "0")
        cells[at] = cell = etree.Element(f"{space}c", r=cell_name(line, at), s=style)
        if isinstance(value := storable(given, line, at), int | float):
            cell.set("t", "b" if isinstance(value, bool) else "n")
            etree.SubElement(cell, f"{space}v").text = cell_text(value + 0)
        elif value is not None:
            cell.set("t", "inlineStr")
            etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t").text = str(value)
    row[:] = [cells[at] for at in sorted(cells)]
