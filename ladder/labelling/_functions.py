"""The commands `suggest`, `doubt`, `explain`, `fill` and `export`, as functions."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol, TypeAlias

from ladder.automl import Model, export_onnx
from ladder.base import Cell, Settings, SettingValue
from ladder.config import parse_settings
from ladder.labelling._doubting import doubt_table
from ladder.labelling._explaining import explain_table
from ladder.labelling._filling import fill_table
from ladder.labelling._labelled_run import LabelledRun, Listing
from ladder.labelling._outputs import write_output
from ladder.labelling._suggesting import suggest_table
from ladder.runs import open_model
from ladder.storage import check_output

Location: TypeAlias = str | PathLike[str]
Records: TypeAlias = list[dict[str, Cell]]


class Fitted(Protocol):
    """A fitted `LadderClassifier` or `LadderRegressor`."""

    def _fitted_model(self) -> Model: ...


def suggest(
    run: Location | Fitted | None = None,
    n: int = 20,
    *,
    output: Location | None = None,
    random: bool = False,
    find: Cell = None,
    classes: Sequence[str] = (),
    **settings: SettingValue,
) -> Records:
    """Pick the rows to label next, best first.

    Args:
        run: A run's folder, a model file or a fitted estimator. All but the first need `data`,
            which serves without a run too, and needs no label at all.
        n: How many rows.
        output: A CSV, .xlsx or .parquet file to write them to as well.
        random: Draws all the rows at random, and not only a quarter.
        find: A class to hunt for, in place of the least sure rows.
        classes: Without a run, their names, to guide the first picks among texts.
        settings: `data` and `labels`, as files or frames; `device`; and the flags for reading a
            file, with underscores.

    Returns:
        A dict for each row: `row`, counted from 1, its id, a blank label, and its own cells.

    Raises:
        BadInput: If no row is left to label, or the data cannot be read.
    """
    opened = _opened(run, settings)
    listing = suggest_table(opened, n, random=random, find=find, classes=classes)
    return _records(listing, opened, output)


def doubt(
    run: Location | Fitted, *, output: Location | None = None, **settings: SettingValue
) -> Records:
    """List a run's labels, the most doubtful first. The arguments are as for `suggest`.

    Returns:
        A dict for each: `row`, its id, `label`, the `prediction` and `confidence` of learners that
        never saw that label, and its own cells.

    Raises:
        BadInput: If no label can be held out.
    """
    return _records(doubt_table(opened := _opened(run, settings)), opened, output)


def explain(
    run: Location | Fitted, *, output: Location | None = None, **settings: SettingValue
) -> Records:
    """Rank a table's columns by how far shuffling one moves the model's answers.

    Returns:
        A dict for each, the most important first: `column` and `importance`.

    Raises:
        BadInput: If the run's data are no table.
    """
    return _records(explain_table(opened := _opened(run, settings)), opened, output)


def fill(
    run: Location | Fitted,
    output: Location | None = None,
    *,
    min_confidence: float | None = None,
    target_error: float | None = None,
    **settings: SettingValue,
) -> Records:
    """Give the training table back with its blank labels filled in.

    Args:
        run: As for `suggest`, and so are the `settings`.
        output: A CSV, .xlsx or .parquet file to write it to as well.
        min_confidence: Rows that are less sure, such as below 0.9, stay blank.
        target_error: Only so many are filled that, with 90% confidence, at most this share is
            wrong, such as 0.05.

    Returns:
        A dict for each row: its cells, `label_source`, `confidence` and `unusual`.

    Raises:
        BadInput: If the run's data are gone, or a share is not from 0 to 1.
    """
    opened = _opened(run, settings)
    return _records(fill_table(opened, min_confidence, target_error), opened, output)


def export(run: Location | Fitted, output: Location) -> None:
    """Write the model of a run, a `model.h5` or an estimator as an ONNX file.

    Raises:
        BadInput: If a column or a layer cannot be exported, or the file would predict otherwise.
    """
    check_output(Path(output), (), (".onnx",))
    model = open_model(Path(run)) if isinstance(run, str | PathLike) else run._fitted_model()
    export_onnx(model, Path(output))


def hand_over(listing: Listing, run: LabelledRun, output: Path | None) -> None:
    """To a file, or else to standard output. Parquet has no place for rows above the header."""
    check_output(output, run.files.all)
    rows = [*listing.above, listing.header, *listing.rows]
    if output and output.suffix.lower() == ".parquet":
        rows = [listing.header, *(row for row in listing.rows if len(row) == len(listing.header))]
    if output and output.suffix.lower() in (".xlsx", ".parquet") and run.sheet.separator:
        mark = run.dataset.preprocessor.decimal or "."
        rows[1:] = ([_typed(cell, mark) for cell in row] for row in rows[1:])
    label_column = run.dataset.preprocessor.label_column
    write_output(output, rows[0], rows[1:], label_column, run.sheet, is_whole=listing.is_whole)


def _typed(cell: Cell, mark: str) -> Cell:
    """Text from a CSV file becomes a number, if that keeps all its digits."""
    plain = isinstance(cell, str) and re.fullmatch(
        rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d{{1,15}})?", cell
    )
    return cell if not plain else float(cell.replace(",", ".")) if plain[2] else int(cell)


def _opened(run: Location | Fitted | None, settings: Settings) -> LabelledRun:
    source = Path(run) if isinstance(run, str | PathLike) else run._fitted_model() if run else None
    return LabelledRun.of(source, parse_settings(settings))


def _records(listing: Listing, run: LabelledRun, output: Location | None) -> Records:
    if output is not None:
        hand_over(listing, run, Path(output))
    return listing.records()
