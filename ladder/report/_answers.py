"""The part of a report that answers an analyst's questions about a run on their own data."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ladder.active import (
    LabelledRun,
    doubt_table,
    explain_table,
    suggest_table,
)
from ladder.automl import HeldOut, Model, check_reasons, learner_rows, reasons_for, sentences
from ladder.base import BadInput, Cell
from ladder.columns import pictures_in
from ladder.data import take
from ladder.learners import principal_axes
from ladder.report import _plots
from ladder.table import Listing, cell_text, pl, square_of
from ladder.tasks import class_rows

_ROWS_LISTED, _COLUMNS_LISTED, _LETTERS_LISTED = 10, 14, 160
_REASONS_LISTED = 2
_ROWS_MAPPED, _THUMBNAIL = 1000, 64


@dataclass
class Answers:
    sentences: list[str]
    learners: list[dict[str, Cell]]
    classes: list[dict[str, Cell]]
    pictures: list[_plots.Picture] = field(default_factory=list)
    #: By title: a header, and rows that each have a thumbnail or None, and cells.
    lists: dict[str, tuple[list[str], list[tuple[str | None, list[str]]]]] = field(
        default_factory=dict
    )


def answers_for(model: Model, run: LabelledRun | None, *, with_rows: bool) -> Answers:
    """Gather the estimate, figures and lists. Without `run`, those that need rows are left out."""
    answers, held = Answers([], [], []), model.held_out
    if estimate := model.estimate:
        answers = Answers(sentences(estimate), learner_rows(estimate), class_rows(estimate.classes))
    if held and held.weights.any() and (with_rows or model.task.names):
        answers.pictures.append(_held_out_picture(held, model))
    if run is None:
        return answers
    if len(run.labeled) > 10:
        answers.pictures.append(_map(run))
    with suppress(BadInput):  # Here and below, a part that does not apply is left out.
        answers.pictures.append(
            _plots.bars("Important columns", list(explain_table(run).rows())[:15])
        )
    if not with_rows:
        return answers
    with suppress(BadInput):
        answers.lists["Labels to doubt"] = _shown(doubt_table(run), run)
    with suppress(BadInput):
        answers.lists["Rows to label next"] = _shown(suggest_table(run, _ROWS_LISTED), run)
    return answers


def _held_out_picture(held: HeldOut, model: Model) -> _plots.Picture:
    labels, answers, weights = (
        a[held.weights > 0] for a in (held.labels, held.answers, held.weights)
    )
    if not (task := model.task).has_confidence:
        return _plots.against_labels(labels, answers)
    order = np.argsort(-task.confidences(answers), kind="stable")
    right, weights = (~task.are_wrong(answers, labels) * weights)[order], weights[order]
    return _plots.kept(weights.cumsum() / weights.sum(), right.cumsum() / weights.cumsum())


def _map(run: LabelledRun) -> _plots.Picture:
    from sklearn.manifold import TSNE

    model, labeled = run.trained, run.labeled
    order = np.random.RandomState(0).permutation(len(labeled))
    known = order[labeled[order]][: _ROWS_MAPPED // 2]
    rows = np.r_[known, order[~labeled[order]]][:_ROWS_MAPPED]
    x = take(run.dataset.features, rows)
    points, answers = model.learned_features(x).astype(float), model.answers(x)
    points -= points.mean(axis=0)
    points = np.pad(points @ principal_axes(points, 30), [(0, 0), (0, 1)])
    places = TSNE(
        perplexity=min(30, len(rows) / 4), max_iter=400, init="random", random_state=0
    ).fit_transform(points)
    names, labels = model.task.names, run.dataset.labels[known]
    values = answers.argmax(axis=1) if names else answers[:, 0]
    values[: len(known)] = model.task.strata(labels) if names else labels
    return _plots.feature_map(places, values, len(known), names)


def _shown(
    listing: Listing, run: LabelledRun
) -> tuple[list[str], list[tuple[str | None, list[str]]]]:
    def text(cell: Cell) -> str:
        whole = f"{cell:.6g}" if isinstance(cell, float) and abs(cell) < 1e5 else cell_text(cell)
        return whole[:_LETTERS_LISTED] + "…" * (len(whole) > _LETTERS_LISTED)

    shown = [at for at, name in enumerate(listing.header) if not name.endswith(" (ladder)")]
    shown = shown[:_COLUMNS_LISTED]
    lines = list(islice(listing.rows(), _ROWS_LISTED))
    places = np.array([line[0] for line in lines], int) - 1
    reasons = _reasons(run, places)
    rows = [
        (_thumbnail(run, row), [text(cell) for cell in (*(line[at] for at in shown), *why)])
        for row, line, *why in zip(places.tolist(), lines, *reasons, strict=True)
    ]
    return [*(listing.header[at] for at in shown), *(column.name for column in reasons)], rows


def _reasons(run: LabelledRun, rows: np.ndarray) -> list[pl.Series]:
    """Return the reasons for the model's answers to some rows, if it can give any."""
    with suppress(BadInput):
        check_reasons(model := run.trained, _REASONS_LISTED)
        x = take(run.dataset.features, rows)
        return reasons_for(model, run.table, rows, x, model.answers(x), _REASONS_LISTED)
    return []


def _thumbnail(run: LabelledRun, row: int) -> str | None:
    if len(run.dataset.preprocessor.input_shape) == 3:
        return _plots.thumbnail(take(run.dataset.features, np.array([row]))[0])
    for column in pictures_in(run.table):
        with suppress(BadInput):
            if file := run.table.paths(column)[row]:
                return _plots.thumbnail(square_of(file, _THUMBNAIL).transpose(2, 0, 1))
    return None
