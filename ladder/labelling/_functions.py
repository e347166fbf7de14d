"""The commands `suggest`, `doubt`, `explain`, `fill` and `export`, as functions."""

import re
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from ladder.artifacts import export_onnx
from ladder.base import BadInput, Cell, Settings, SettingValue
from ladder.config import SETTINGS, Role, parse_settings
from ladder.datasets import forget_sources
from ladder.io import check_output, write_output
from ladder.labelling._doubting import doubt_table
from ladder.labelling._explaining import explain_table
from ladder.labelling._filling import fill_table
from ladder.labelling._study import Listing, Study
from ladder.labelling._suggesting import refuse_to_lose_labels, suggest_table
from ladder.runs import open_model

Location: TypeAlias = str | PathLike[str]
Records: TypeAlias = list[dict[str, Cell]]


def suggest(
    run: Location | None = None,
    n: int = 20,
    *,
    output: Location | None = None,
    **settings: SettingValue,
) -> Records:
    """Pick the rows to label next, best first.

    Args:
        run: A run's folder. Without one, give `data`, which needs no label at all.
        n: How many rows.
        output: A CSV, .xlsx or .parquet file to write them to as well.
        settings: `data`, `labels`, `device`, and the flags for reading a file, with underscores.

    Returns:
        A dict for each row: `row`, counted from 1, its id, a blank label, and its own cells.

    Raises:
        BadInput: If no row is left to label, or the data cannot be read.
    """
    study = study_for_suggestions(run, parse_settings(settings))
    refuse_to_lose_labels(output, study)
    return _records(suggest_table(study, n), study, output)


def doubt(run: Location, *, output: Location | None = None) -> Records:
    """List a run's labels, the most doubtful first. `output` is as for `suggest`.

    Returns:
        A dict for each: `row`, its id, `label`, the `prediction` and `confidence` of learners that
        never saw that label, and its own cells.

    Raises:
        BadInput: If the run held no label out.
    """
    return _records(doubt_table(study := _opened(run)), study, output)


def explain(run: Location, *, output: Location | None = None) -> Records:
    """Rank a table's columns by how far shuffling one moves the model's answers.

    Returns:
        A dict for each, the most important first: `column` and `importance`.

    Raises:
        BadInput: If the run's data are no table.
    """
    return _records(explain_table(study := _opened(run)), study, output)


def fill(
    run: Location,
    output: Location | None = None,
    *,
    min_confidence: float | None = None,
    target_error: float | None = None,
) -> Records:
    """Give the training table back with its blank labels filled in.

    Args:
        run: A run's folder.
        output: A CSV, .xlsx or .parquet file to write it to as well.
        min_confidence: Rows that are less sure, such as below 0.9, stay blank.
        target_error: Only so many are filled that this share, such as 0.05, should be wrong.

    Returns:
        A dict for each row: its cells, `label_source`, `confidence` and `unusual`.

    Raises:
        BadInput: If the run's data are gone, or a share is not from 0 to 1.
    """
    study = _opened(run)
    return _records(fill_table(study, min_confidence, target_error), study, output)


def export(run: Location, output: Location) -> None:
    """Write a table's model, from a run's folder or a `model.h5`, as an ONNX file.

    Raises:
        BadInput: If a column or a layer cannot be exported, or the file would predict otherwise.
    """
    if Path(output).suffix.lower() != ".onnx":
        raise BadInput(f"{output} must end in .onnx.")
    export_onnx(open_model(Path(run)), Path(output))


def study_for_suggestions(run: Location | None, settings: Settings) -> Study:
    if (run is None) == ("data" not in settings):
        raise BadInput("Give either a run, or `data` to begin without one.")
    for name in settings.keys() - {"device"}:
        if run is not None or not (
            SETTINGS[name].role == Role.READING or name in ("data", "labels")
        ):
            raise BadInput(f"`{name}` has no part in these suggestions. Leave it out.")
    return Study.of_file(settings) if run is None else _opened(run, settings)


def hand_over(listing: Listing, study: Study, output: Path | None) -> None:
    """To a file, or else to standard output. Parquet has no place for rows above the header."""
    check_output(output, study.inputs)
    rows = [*listing.above, listing.header, *listing.rows]
    if output and output.suffix.lower() == ".parquet":
        rows = [listing.header, *(row for row in listing.rows if len(row) == len(listing.header))]
    if output and output.suffix.lower() in (".xlsx", ".parquet") and study.sheet.separator:
        mark = study.examples.codec.decimal or "."
        rows[1:] = ([_typed(cell, mark) for cell in row] for row in rows[1:])
    write_output(output, rows[0], rows[1:], listing.separator)


def _typed(cell: Cell, mark: str) -> Cell:
    """Text from a CSV file becomes a number, if that keeps all its digits."""
    plain = isinstance(cell, str) and re.fullmatch(
        rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d{{1,15}})?", cell
    )
    return cell if not plain else float(cell.replace(",", ".")) if plain[2] else int(cell)


def _opened(run: Location, changes: Settings | None = None) -> Study:
    forget_sources()
    return Study.of_run(Path(run), changes)


def _records(listing: Listing, study: Study, output: Location | None) -> Records:
    if output is not None:
        hand_over(listing, study, Path(output))
    return listing.records()
