"""A model beside the rows that it was trained on, and their cells as they came."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ladder.artifacts import Model
from ladder.base import BadInput, Cell, Settings, only_messages_from
from ladder.config import Config, FileSettings, ReadOptions
from ladder.features import EXCERPT, Examples, read_examples
from ladder.io import ReadRequest, Sheet, loosely, read_chunks
from ladder.runs import RunFolder, data_of, open_model


class Listing(NamedTuple):
    """A table to hand out. `above` are any rows that come before its header."""

    header: Sequence[Cell]
    rows: list[list[Cell]]
    separator: str = ","
    above: Sequence[Sequence[Cell]] = ()

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=False)) for row in self.rows]


@dataclass(frozen=True, eq=False)
class Study:
    examples: Examples
    files: FileSettings
    options: ReadOptions
    #: None, before there are labels.
    model: Model | None = None
    originals: FileSettings | None = None

    @classmethod
    def of_run(cls, run: Path, changes: Settings | None = None) -> Self:
        model, folder = open_model(run, changes), RunFolder(run)
        if run.is_file() or not (stored := folder.read()) or "data" not in stored.settings:
            raise BadInput(f"{run} is no folder of a run on a file. Name one that `data` trained.")
        source, files = data_of(folder, stored)
        config = Config.of(stored.settings)
        return cls(source.examples, files, config.reading, model, config.files)

    @classmethod
    def of_file(cls, settings: Settings) -> Self:
        config = Config.of(
            {"pretrained": "none" if "input_shape" in settings else "auto", **settings}
        )
        files = config.files
        examples = read_examples(
            files.data or "",
            config.reading,
            device=config.launch.device,
            labels_paths=files.labels,
            needs_labels=False,
        )
        return cls(examples, files, config.reading)

    @property
    def trained(self) -> Model:
        assert self.model is not None
        return self.model

    @property
    def about_the_pool(self) -> str:
        if not (pool := (self.originals or self.files).unlabeled_data):
            return ""
        return f" The rows of {pool} do not count; use `ladder predict`, or join the two files."

    @property
    def inputs(self) -> list[str | None]:
        """Both the user's files and any copies that stand in for them."""
        both = self.files, self.originals or self.files
        return [p for f in both for p in (f.data, f.unlabeled_data, f.test_data, *f.labels)]

    @cached_property
    def labeled(self) -> np.ndarray:
        """For each row of the table. Those of `unlabeled_data` are not among them."""
        return self.examples.codec.task.has_label(self.examples.labels)[: len(self.sheet.data)]

    @cached_property
    def sheet(self) -> Sheet:
        """Data that are no table get one, of their ids and the start of any text."""
        sheet, ids, codec = Sheet(), list[Cell](), self.examples.codec
        texts: list[str] = []
        request = ReadRequest(self.options, labels=False, sheet=sheet, by_network=lambda _: True)
        with only_messages_from(logging.ERROR):
            for chunk in read_chunks(Path(self.files.data or ""), request):
                ids += [None] * len(chunk) if chunk.ids is None else list(chunk.ids)
                texts += list(chunk.texts[0]) if not sheet.data and chunk.types.get("text") else []
        if sheet.data:
            return sheet
        names = [] if ids[0] is None else [codec.id_column or "id"]
        rows = {line: [cell] * len(names) for line, cell in enumerate(ids, 1)}
        for cells, text in zip(rows.values(), texts, strict=False):
            cells.append(text[:EXCERPT])
        names += ["text"] * bool(texts)
        return Sheet(names, {0: names, **rows}, data=list(rows), id=0 if names else None)

    def name_of(self, target: float) -> Cell:
        """A label as its owner knows it."""
        codec = self.examples.codec
        if codec.classes:
            return codec.classes[int(target)]
        return float(f"{next(codec.task.output_rows(np.array([[target]], float)))[0]:.7g}")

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
        return Listing(header, body, sheet.separator or ",")
