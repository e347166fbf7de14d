"""The user's table, with its blank labels filled in."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ladder.active._labelled_run import LabelledRun
from ladder.active._reliability import CONFIDENCE, within_target
from ladder.automl import yes_or_no
from ladder.base import BadInput, listed, logger, quoted
from ladder.data import block_rows, subset
from ladder.labels import GIVEN, PREDICTED, UNREADABLE, columns_of_fill
from ladder.table import Change, Edits, Table, abbreviated, loosely, pl, series_of
from ladder.tasks import Task

#: With more of the training labels changed, the model answers another question than the table's.
_MOST_CHANGED = 0.25


def fill_table(
    run: LabelledRun, min_confidence: float | None = None, target_error: float | None = None
) -> Edits:
    """Return the edits that fill the table's blank labels, and add our columns to it."""
    for name, share in {"min_confidence": min_confidence, "target_error": target_error}.items():
        if share is not None and not 0 <= share <= 1:
            raise BadInput(f"`{name}` is a share from 0 to 1, and not {share:g}. 5% is 0.05.")
    _refuse_outdated_classes(run)
    task, labeled = run.trained.task.spelt_like(run.labels.in_table), run.labeled
    blank = np.flatnonzero(~labeled)
    predictions, details, confidence, unusual, missed = _predicted(run, task, blank)
    is_unreadable = np.isin(blank, run.dataset.unreadable)
    filled = _sure_enough(run, confidence, unusual, min_confidence, target_error) & ~is_unreadable
    _warn_of_missed_classes(task, missed, filled)
    logger.info(
        f"{filled.sum():,} of {len(blank):,} blanks are filled, and {(~filled).sum():,} are left "
        f"blank as unsure or unreadable. {unusual.sum():,} rows are marked as unusual."
        + run.about_the_pool
    )

    sources = np.zeros(len(labeled), np.uint32)
    sources[blank] = np.where(is_unreadable, 3, np.where(filled, 1, 2))
    ours = [
        pl.Series("label_source", [GIVEN, PREDICTED, None, UNREADABLE]).gather(sources),
        *(_spread(column, blank, ~is_unreadable, len(labeled)) for column in details),
        _spread(yes_or_no("unusual", unusual), blank, ~is_unreadable, len(labeled)),
    ]
    labels = _with_given_labels(run, task, _spread(predictions, blank, filled, len(labeled)))
    return _edits(run, labels, sources == 1, ours)


def _predicted(
    run: LabelledRun, task: Task, rows: np.ndarray
) -> tuple[pl.Series, list[pl.Series], np.ndarray | None, np.ndarray, np.ndarray]:
    """Return the rows' predictions, details, confidences, which are unusual, and some answers.

    The answers of all rows would not fit in memory with many classes, so they are of a sample.
    """
    model, parts, confidences, flags = run.trained, [], [], []
    samples: list[np.ndarray] = []
    for block in list(block_rows((len(rows), max(task.num_outputs, 64)))) or [rows]:
        answers, unusual = model.predictions(subset(run.dataset.features, rows[block]))
        parts.append([task.predictions(answers), *task.details(answers)])
        confidences.append(task.confidences(answers) if task.has_confidence else answers[:, 0])
        flags.append(unusual)
        samples += [] if samples else [answers]
    predictions, *details = (pl.concat(column) for column in zip(*parts, strict=True))
    confidence = np.concatenate(confidences) if task.has_confidence else None
    return predictions, details, confidence, np.concatenate(flags), samples[0]


def _sure_enough(
    run: LabelledRun,
    confidence: np.ndarray | None,
    unusual: np.ndarray,
    min_confidence: float | None,
    target_error: float | None,
) -> np.ndarray:
    if confidence is None:
        if min_confidence is None and target_error is None:
            return np.ones(len(unusual), bool)
        raise BadInput(
            "`min_confidence` and `target_error` need classes or tags. For numbers, filter on "
            "`lower` and `upper`."
        )
    sure = confidence >= (min_confidence or 0.0)
    if target_error is None:
        return sure
    held, sure = run.held_out(), sure & ~unusual
    least = within_target(run.trained.task, confidence[sure], held, target_error)
    sure &= confidence >= least
    promise = f"{CONFIDENCE:.0%} sure of an error of at most {target_error:.1%}"
    if not held.weights.any():
        logger.warning("No row is filled, as the labels give no estimate of the error on them.")
    elif not sure.any():
        logger.warning(f"No row is filled: the labels are too few or too hard to be {promise}.")
    else:
        logger.info(f"Among rows with a confidence of {least:.3f} or more, we are {promise}.")
    return sure


def _warn_of_missed_classes(task: Task, answers: np.ndarray, filled: np.ndarray) -> None:
    """A low error may hide that most rows of a rare class are given another."""
    sampled = filled[: len(answers)]
    for name, count in list(task.missed(answers[sampled]).items())[:3]:
        logger.warning(
            f"About {count * filled.sum() / sampled.sum():.0f} of the filled rows should be "
            f"{name!r}, and are given another class. To find them, train with "
            f"`min_recall={quoted(f'{name}=0.8')}`."
        )


def _refuse_outdated_classes(run: LabelledRun) -> None:
    """Refuse to write classes that the user has renamed, joined or redrawn since training."""
    task, targets, held = run.trained.task, run.dataset.labels, run.trained.held_out
    if not task.names or not run.labeled.any():
        return
    in_use = task.as_matrix(targets[run.labeled]).any(axis=0)
    is_outdated = not in_use.all() and not task.is_known(targets[run.labeled]).mean() > 0.5
    if held is not None:
        keys = held.keys_of(run.dataset)[run.labeled]
        now = set(zip(keys.tolist(), map(repr, targets[run.labeled].tolist()), strict=True))
        is_there = np.isin(held.keys, keys)
        then = zip(held.keys[is_there].tolist(), held.labels[is_there].tolist(), strict=True)
        is_changed = np.array([(key, repr(label)) not in now for key, label in then], bool)
        given_up = task.as_matrix(held.labels[is_there][is_changed])[:, ~in_use].any()
        is_redrawn = is_changed.sum() > max(_MOST_CHANGED * len(is_changed), 2)
        is_outdated = bool(given_up or is_redrawn or (is_outdated and not is_there.any()))
    if is_outdated:
        gone = [
            name
            for name, is_used in zip(task.names, np.asarray(in_use), strict=True)
            if not is_used
        ]
        example = f" No row is labelled {listed(list(map(repr, gone)), 3)} now." if gone else ""
        raise BadInput(
            f"The labels have changed too much since the model was trained for it to fill the "
            f"table.{example} Run the command that trained it again, with `overwrite`."
        )


def _spread(cells: pl.Series, rows: np.ndarray, kept: np.ndarray, count: int) -> pl.Series:
    """Return a column of the whole table that has the `kept` cells in their `rows`."""
    places = np.full(count, len(cells))
    places[rows[kept]] = np.flatnonzero(kept)
    return cells.extend_constant(None, 1).gather(places)


def _with_given_labels(run: LabelledRun, task: Task, predictions: pl.Series) -> pl.Series:
    """Return every row's label, whether it was given or is predicted."""
    rows = np.flatnonzero(run.labeled)
    different, places = np.unique(run.dataset.labels[rows], axis=0, return_inverse=True)
    names = [task.name_of(target) for target in different]
    given = series_of("", names).gather(places.ravel())
    if None in names:  # A class that came after training is written as it was typed.
        given = series_of("", [n if n is None else str(n) for n in names]).gather(places.ravel())
        given = given.zip_with(given.is_not_null(), run.labels.column.texts.gather(rows))
    if given.dtype != predictions.dtype:
        given, predictions = given.cast(pl.String), predictions.cast(pl.String)
    spread = _spread(given, rows, np.ones(len(rows), bool), len(predictions))
    return spread.zip_with(pl.Series(run.labeled), predictions).alias(run.labels.in_table.name)


def _edits(
    run: LabelledRun, labels: pl.Series, is_filled: np.ndarray, ours: list[pl.Series]
) -> Edits:
    """Return the edits that replace blank, predicted or older labels and set `fill`'s columns."""
    table, every_row = _as_shown(run.table), pl.Series(np.ones(len(labels), bool))
    changed, added = {}, []
    if table.label is None or table.label_place is None:
        added.append(labels)
    else:
        rows = is_filled | (table.label.texts != run.labels.in_table.texts).to_numpy()
        rows[[row for row in run.labels.from_files if run.labeled[row]]] = True
        # A label that a file has withdrawn must not come back as the table's own.
        rows[[row for row in run.labels.from_files if run.labels.own_label(row)]] = True
        changed[table.label_place] = Change(labels, pl.Series(rows))
    earlier, taken = columns_of_fill(table), set(map(loosely, table.names))
    for column in ours:
        if column.name in earlier:
            changed[table.columns.index(earlier[column.name])] = Change(column, every_row)
        else:
            added.append(column.alias(column.name + " (ladder)" * (column.name in taken)))
    return Edits(table, changed, added)


def _as_shown(table: Table) -> Table:
    """Of a folder, the table has each file's name and the start of any text."""
    if table.source.files:
        return table.without(table.others)
    columns = (
        replace(c, cells=series_of(c.name, list(map(abbreviated, c.texts)))) if c.is_document else c
        for c in table.columns
    )
    return replace(table, columns=tuple(columns))
