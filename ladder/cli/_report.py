"""`ladder report`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.base import logger
from ladder.cli import _flags

if TYPE_CHECKING:
    from ladder.runs import RunFolder


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "report", run, "write a page of plots about some runs")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run or grid folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT.html", help="by default, report.html in the first"
    )
    parser.add_argument("--with-rows", action="store_true", help="show rows of your data too")
    _flags.add_export(parser)
    _flags.add_plugin(parser)


def run(args: argparse.Namespace) -> int:
    """Write one self-contained HTML page about some runs, which may still be in progress."""
    from ladder.devices import use_compilation_cache
    from ladder.runs import run_folders
    from ladder.storage import check_output, make_writable_folder

    folders = [folder for path in args.runs for folder in run_folders(path)]
    output = args.output or args.runs[0] / "report.html"
    check_output(output, (), (".html", ".htm"))
    make_writable_folder(output.parent)
    if args.export:
        make_writable_folder(args.export)
    _flags.load_plugins(args)
    use_compilation_cache()
    write_report(folders, output, args.export, with_rows=args.with_rows)
    return 0


def write_report(
    folders: Sequence[RunFolder], output: Path, export: Path | None, *, with_rows: bool
) -> None:
    from ladder.report import Report, export_report
    from ladder.storage import write_file

    report = Report(folders, with_rows=with_rows)
    write_file(output, report.page())
    logger.info(f"Wrote {output}.")
    if export:
        export_report(report, export)
        logger.info(f"Wrote results.csv, results.tex, curves.csv and the figures in {export}.")
