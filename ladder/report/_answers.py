"""The part of a report that answers an analyst's questions about a run on their own data."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from ladder.artifacts import Model
from ladder.base import BadInput, Cell
from ladder.data import take
from ladder.ensemble import HeldOut, class_rows, learner_rows, sentences
from ladder.io import cell_text, centre_square, match_names
from ladder.labelling import Listing, Study, doubt_table, explain_table, held_out_of, suggest_table
from ladder.learners import principal_axes
from ladder.report import _plots
from ladder.tasks import Regression

_ROWS_LISTED, _COLUMNS_LISTED, _LETTERS_LISTED = 10, 14, 160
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


def answers_for(model: Model, study: Study | None) -> Answers:
    """Without a `study`, only what the model file itself knows."""
    findings = model.training.get("findings", {})
    answers = Answers(
        sentences(findings) if findings else [], learner_rows(findings), class_rows(findings)
    )
    with suppress(BadInput):  # Here and below, a part that does not apply is left out.
        answers.pictures.append(_held_out_picture(held_out_of(model), model))
    if study is None:
        return answers
    if len(study.labeled) > 10:
        answers.pictures.append(_map(study))
    with suppress(BadInput):
        answers.pictures.append(_plots.bars("Important columns", explain_table(study).rows[:15]))
    with suppress(BadInput):
        answers.lists["Labels to doubt"] = _shown(doubt_table(study), study)
    with suppress(BadInput):
        answers.lists["Rows to label next"] = _shown(suggest_table(study, _ROWS_LISTED), study)
    return answers


def _held_out_picture(held: HeldOut, model: Model) -> _plots.Picture:
    if isinstance(task := model.codec.task, Regression):
        return _plots.against_labels(task.numbers(held.targets), task.numbers(held.answers))
    order, odds = np.argsort(-held.answers.max(axis=1), kind="stable"), model.blend.odds
    weights = np.ones(len(order)) if odds is None else odds[held.targets[order]]
    right = (held.answers.argmax(axis=1) == held.targets)[order] * weights
    return _plots.kept(weights.cumsum() / weights.sum(), right.cumsum() / weights.cumsum())


def _map(study: Study) -> _plots.Picture:
    from sklearn.manifold import TSNE

    model, labeled = study.trained, study.labeled
    order = np.random.RandomState(0).permutation(len(labeled))
    known = order[labeled[order]][: _ROWS_MAPPED // 2]
    rows = np.r_[known, order[~labeled[order]]][:_ROWS_MAPPED]
    x = take(study.examples.features, rows)
    points, answers = model.learned_features(x).astype(float), model.answers(x)
    points -= points.mean(axis=0)
    points = np.pad(points @ principal_axes(points, 30), [(0, 0), (0, 1)])
    places = TSNE(
        perplexity=min(30, len(rows) / 4), max_iter=400, init="random", random_state=0
    ).fit_transform(points)
    values = answers.argmax(axis=1) if model.codec.classes else answers[:, 0]
    values[: len(known)] = study.examples.labels[known]
    if not model.codec.classes:
        values = cast(Regression, model.codec.task).numbers(values)
    return _plots.feature_map(places, values, len(known), model.codec.classes)


def _shown(listing: Listing, study: Study) -> tuple[list[str], list[tuple[str | None, list[str]]]]:
    def text(cell: Cell) -> str:
        whole = f"{cell:.6g}" if isinstance(cell, float) and abs(cell) < 1e5 else cell_text(cell)
        return whole[:_LETTERS_LISTED] + "…" * (len(whole) > _LETTERS_LISTED)

    rows = [
        (_thumbnail(study, row[0] - 1), list(map(text, row[:_COLUMNS_LISTED])))
        for row in listing.rows[:_ROWS_LISTED]
    ]
    return list(listing.header[:_COLUMNS_LISTED]), rows


def _thumbnail(study: Study, row: int) -> str | None:
    codec, data, sheet = study.examples.codec, Path(study.files.data or ""), study.sheet
    if len(codec.input_shape) == 3:
        return _plots.thumbnail(take(study.examples.features, np.array([row]))[0])
    for column in (each.column for each in codec.contents if each.reads == "image"):
        place = sheet.id if data.is_dir() else match_names([column], sheet.names, "")[0]
        cell = cell_text(sheet.cells(row)[place or 0]).replace("\\", "/")
        with suppress(BadInput):
            pixels = centre_square(
                (data if data.is_dir() else data.parent) / cell, _THUMBNAIL, _THUMBNAIL
            )
            return _plots.thumbnail(pixels.transpose(2, 0, 1))
    return None
