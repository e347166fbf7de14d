"""Writes a report's numbers and figures as the files that a paper needs."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ladder.base import Cell
from ladder.config import OPTION_PREFIX, UNSET, differences
from ladder.report._gathering import RunView
from ladder.report._latex import latex_table
from ladder.report._page import Report
from ladder.report._plots import as_pdf
from ladder.runs import CAPTION, files_of, seed_table
from ladder.storage import check_output, make_writable_folder, write_file
from ladder.table import Listing, Source, series_of, write_csv


def export_report(report: Report, folder: Path) -> None:
    """Write `results.csv`, `results.tex`, `curves.csv`, and each figure as PDF."""
    views = report.views
    identities = [
        {"run": view.name} | spelt | {"seed": view.settings["seed"]}
        for view, spelt in zip(views, differences([v.settings for v in views]), strict=True)
    ]
    results, curves = [], []
    for view, identity in zip(views, identities, strict=True):
        results.append(identity | {"status": view.status} | view.figures)
        for row in view.log:
            curves.append(identity | {k: v for k, v in row.items() if k != "format_version"})
    files = {"results.csv": _csv(results), "results.tex": _tex(views), "curves.csv": _csv(curves)}
    for title, picture in report.pictures():
        stem = re.sub(r"[^\w=.+-]+", "_", title).strip("_.")[:200]
        while f"{stem}.pdf".casefold() in map(str.casefold, files):
            stem += "_"
        files[f"{stem}.pdf"] = as_pdf(picture)

    inputs = [path for run in report.folders for path in files_of(run.path)]
    for name in files:
        check_output(folder / name, inputs, (".csv", ".tex", ".pdf"))
    make_writable_folder(folder)
    for name, content in files.items():
        write_file(folder / name, content)


def _csv(rows: Sequence[Mapping[str, Cell]]) -> bytes:
    header = list(dict.fromkeys(name for row in rows for name in row)) or ["run"]
    columns = [
        series_of(name, [None if row.get(name) == UNSET else row.get(name) for row in rows])
        for name in header
    ]
    write_csv(text := io.StringIO(), Listing.of(columns), Source())
    return text.getvalue().encode()


def _tex(views: Sequence[RunView]) -> bytes:
    def heading(name: str) -> str:
        return name.removeprefix(OPTION_PREFIX).replace("_percent", " (%)").replace("_", " ")

    rows = seed_table([(v.settings, v.figures) for v in views if v.status == "finished"])
    headings = [heading(name) for name in rows[0]] if rows else []
    cells = [["-" if cell == UNSET else cell for cell in row.values()] for row in rows]
    return latex_table(headings, cells, CAPTION.replace("±", "and")).encode()
