"""A model beside the rows that it was trained on, and their cells as they came."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ladder.automl import (
    HeldOut,
    Model,
    choose_settings,
    cross_validate,
    pretrained_for,
    training_data,
)
from ladder.base import BadInput, Cell, Settings, logger, only_messages_from
from ladder.config import IN_MEMORY, SETTINGS, Config, FileSettings, ReadOptions, Role
from ladder.features import EXCERPT, Dataset, chunks_of, read_dataset
from ladder.io import ReadRequest, Sheet, loosely
from ladder.runs import RunFolder, data_of, open_model
from ladder.tasks import Task


class Listing(NamedTuple):
    """A table to hand out. `above` are any rows that come before its header.

    If it `is_whole`, it has every row of the user's sheet, in order.
    """

    header: Sequence[Cell]
    rows: list[list[Cell]]
    above: Sequence[Sequence[Cell]] = ()
    is_whole: bool = False

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=False)) for row in self.rows]


@dataclass(frozen=True, eq=False)
class LabelledRun:
    dataset: Dataset
    files: FileSettings
    options: ReadOptions
    #: None, before there are labels.
    model: Model | None = None

    @classmethod
    def of(cls, run: Path | Model | None, settings: Settings) -> Self:
        """`settings` may name `data` in place of the run's own, and say how to read them."""
        for name in settings.keys() - {"device", "data", "labels"}:
            if SETTINGS[name].role != Role.READING:
                raise BadInput(f"`{name}` has no part in this. Leave it out.")
        if run is None:
            if "data" not in settings:
                raise BadInput("Give either a run, or `data` to begin without one.")
            return cls._of_data({"pretrained": pretrained_for(settings), **settings}, None)
        running = {name: settings[name] for name in ("device", "pretrained") if name in settings}
        model = open_model(run, running) if isinstance(run, Path) else run
        folder = RunFolder(run) if isinstance(run, Path) and run.is_dir() else None
        stored = folder and folder.read()
        if folder and stored and model.own_data and not settings.keys() - running.keys():
            dataset, files = data_of(folder, stored)
            return cls(dataset, files, Config.of(stored.settings).reading, model)
        earlier = stored.settings if stored else model.config.stored_settings()
        kept = {k: v for k, v in earlier.items() if SETTINGS[k].role == Role.READING}
        if "data" not in settings:
            if not stored or earlier.get("data", IN_MEMORY) == IN_MEMORY:
                raise BadInput("This model has no file of its own. Give its rows as `data`.")
            kept |= {name: earlier[name] for name in ("data", "labels") if name in earlier}
        elif stored and "labels" in earlier and "labels" not in settings:
            with suppress(BadInput):  # They belong to these rows only if those are the run's own.
                moved = cls._of_data({**kept, "labels": earlier["labels"], **settings}, model)
                if moved.dataset.cells_digest == stored.cells:
                    return moved
            logger.warning("The run's files of labels are not used here. `labels` names some.")
        return cls._of_data(kept | dict(settings), model)

    @classmethod
    def _of_data(cls, settings: Settings, model: Model | None) -> Self:
        files, options = (config := Config.of(settings)).files, config.reading
        with only_messages_from(logging.ERROR if model else logging.INFO):
            dataset = read_dataset(
                files.data or "",
                options,
                labels=files.labels,
                device=config.launch.device,
                needs_labels=False,
                preprocessor=model.preprocessor if model else None,
            )
        return cls(dataset, files, options, model)

    def held_out(self, *, complete: bool = False) -> HeldOut:
        """The run's own, or else found again. `complete` asks that every label be held out."""
        model, dataset = self.trained, self.dataset
        held, names = model.held_out, model.config.blend.learners
        slow = not model.preprocessor.is_table or "ladder" in names
        if held and (slow or not complete or not np.isnan(held.answers[:, 0]).any()):
            return held
        if model.preprocessor.classes:  # The model has no place for a class that is new.
            known = dataset.labels < dataset.task.num_outputs
            dataset = replace(dataset, labels=np.where(known, dataset.labels, -1))
        if len(np.unique(dataset.labels[dataset.task.has_label(dataset.labels)], axis=0)) < 2:
            raise BadInput("These rows have too few labels. Is `label_column` the right one?")
        given = {"effort": "quick", "class_prior": model.config.blend.class_prior}
        given |= {"learners": names} if names and not slow else {}
        config = Config.of(choose_settings(given, dataset) | given)
        data, _ = training_data(dataset, config)
        return cross_validate(dataset, data, config, complete=complete).held_out

    @property
    def trained(self) -> Model:
        assert self.model is not None
        return self.model

    @property
    def about_the_pool(self) -> str:
        if not (pool := self.files.unlabeled_data):
            return ""
        return f" The rows of {pool} do not count; use `ladder predict`, or join the two files."

    @cached_property
    def labeled(self) -> np.ndarray:
        """For each row of the table. Those of `unlabeled_data` are not among them."""
        return self.dataset.preprocessor.task.has_label(self.dataset.labels)[: len(self.sheet.data)]

    @cached_property
    def sheet(self) -> Sheet:
        """Data that are no table get one, of their ids and the start of any text."""
        sheet, ids, preprocessor = Sheet(), list[Cell](), self.dataset.preprocessor
        texts: list[str] = []
        request = ReadRequest(self.options, labels=False, sheet=sheet, by_network=lambda _: True)
        with only_messages_from(logging.ERROR):
            for chunk in chunks_of(self.files.data or "", request):
                ids += [None] * len(chunk) if chunk.ids is None else list(chunk.ids)
                texts += list(chunk.texts[0]) if not sheet.data and chunk.types.get("text") else []
        if sheet.data:
            return sheet
        names = [] if ids[0] is None else [preprocessor.id_column or "id"]
        rows = {line: [cell] * len(names) for line, cell in enumerate(ids, 1)}
        for cells, text in zip(rows.values(), texts, strict=False):
            cells.append(text[:EXCERPT])
        names += ["text"] * bool(texts)
        return Sheet(names, {0: names, **rows}, data=list(rows), id=0 if names else None)

    def label_of(self, row: int) -> Cell:
        name = self.trained.task.name_of(self.dataset.labels[row])
        return self.dataset.typed[row] if name is None else name

    def listing(self, rows: Sequence[int], ours: Mapping[str, Sequence[Cell]]) -> Listing:
        """Some rows for a person to act on: their number, id, `ours`, and then their own cells."""
        sheet = self.sheet
        ids = [] if sheet.id is None else [sheet.id]
        rest = [at for at in range(len(sheet.names)) if at not in (sheet.id, sheet.label)]
        taken = {"row", *map(loosely, ours)}
        names = [f"{name} (table)" if loosely(name) in taken else name for name in sheet.names]
        header = ["row", *(names[at] for at in ids), *ours, *(names[at] for at in rest)]
        body = []
        for place, row in enumerate(rows):
            cells, added = sheet.cells(row), (column[place] for column in ours.values())
            body.append(
                [int(row) + 1, *(cells[at] for at in ids), *added, *(cells[at] for at in rest)]
            )
        return Listing(header, body)


def detail_cells(task: Task, answers: np.ndarray) -> dict[str, list[Cell]]:
    details = task.details(answers).items()
    return {name: ["" if math.isnan(n) else n for n in own.tolist()] for name, own in details}
