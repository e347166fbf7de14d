"""Run folders of format 1, which hold no preprocessor, and know their data by the features."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ladder.base import BadInput, StateDict
from ladder.config import IN_MEMORY, Config, FileSettings
from ladder.data import digest_of, fingerprint_rows, subset, take
from ladder.datasets import DatasetReader
from ladder.features import (
    Dataset,
    Embedding,
    Preprocessor,
    RobustTableFeaturizer,
    Table,
    TableFeaturizer,
    find_columns,
    read_table,
)
from ladder.io import Columns
from ladder.migrations._contents import as_before
from ladder.migrations._models import load_model
from ladder.tasks import Regression

FORMER_FOLDERS = ("learners", "trained-on")


def upgraded_run(stored: StateDict) -> StateDict:
    """The table of a run's `config.toml`."""
    if stored.get("format_version", 1) > 1 or not isinstance(run := stored.get("run"), dict):
        return stored
    is_blend = bool(stored.get("folds")) or stored.get("learners", ["ladder"]) != ["ladder"]
    in_memory = {"data": IN_MEMORY} if run.get("fitted_on_arrays") else {}
    return stored | in_memory | {"run": run | {"resumable": not is_blend}}


def recovered_dataset(
    folder: Path, config: Config, fingerprint: str, *, or_copy: bool = False
) -> tuple[Dataset, FileSettings] | None:
    """The data as a run with no stored preprocessor saw them, unless they have changed.

    With `or_copy`, the run's own copy of its table may stand in for the user's.
    """
    for files in (config.files, _copies(config.files, folder))[: 1 + or_copy]:
        with suppress(BadInput):
            table, own = _table(files, config), replace(config, files=files)
            for preprocessor in _preprocessors(folder, own):
                dataset = DatasetReader().read(own, preprocessor)
                if _fingerprint(dataset, table) == fingerprint:
                    return _with_later_labels(dataset, files, config)
                listed = _in_listed_order(dataset, Path(files.data or ""))
                if listed and _fingerprint(listed, table) == fingerprint:
                    return listed, files
    return None


def _in_listed_order(dataset: Dataset, path: Path) -> Dataset | None:
    """At first, the rows that a Fuel file lists for training were not sorted as Fuel sorts them."""
    if not h5py.is_hdf5(path):
        return None
    with h5py.File(path) as file:
        own = (e for e in file.attrs["split"] if e["split"] == b"train")
        lists = [file[e["indices"]][()] for e in own if "indices" in e.dtype.names and e["indices"]]
    if not lists:
        return None
    places = np.unique(lists[0], return_inverse=True)[1]
    rows = np.r_[places, places.max() + 1 : len(dataset.labels)]
    x, labels, keys = subset(dataset.features, rows), dataset.labels[rows], dataset.keys[rows]
    return replace(dataset, features=x, labels=labels, keys=keys)


def _with_later_labels(
    dataset: Dataset, files: FileSettings, config: Config
) -> tuple[Dataset, FileSettings]:
    """The user's own files in place of the copies, if only their labels differ."""
    with suppress(BadInput):
        if files != config.files:
            now = DatasetReader().read(config, dataset.preprocessor)
            if np.array_equal(now.keys, dataset.keys):
                return now, config.files
    return dataset, files


def _preprocessors(folder: Path, config: Config) -> Iterator[Preprocessor]:
    with suppress(BadInput):
        yield load_model(folder / "model.h5").preprocessor
    fresh, table = DatasetReader().read(config).preprocessor, _table(config.files, config)
    former = (as_before(each, table.contents(each.column, each.reads)) for each in fresh.contents)
    yield (fresh := replace(fresh, contents=tuple(former)))
    if fresh.table is None or not fresh.is_table:
        return
    # No column was screened out; and at first, dates were left out and numbers plainly scaled.
    chunks, contents = table.chunks, {c.column: c.reads for c in fresh.contents}
    every = chunks[0].columns or find_columns([c for c in chunks if c.names], dict(contents))
    undated: Columns = {name: kind for name, kind in every.items() if not isinstance(kind, str)}
    for columns, kind in ((every, RobustTableFeaturizer), (undated, TableFeaturizer)):
        table = _table(config.files, config)
        x = table.unscaled(columns, layout := table.layout(columns, config.reading.input_shape))
        # Whether a text was blank was a feature too.
        ticked = columns | dict.fromkeys(contents.keys() & columns.keys())
        featurizer = RobustTableFeaturizer(**kind.fit(x, ticked).to_arrays())
        kept = tuple(each for each in fresh.contents if each.column in columns)
        yield replace(fresh, table=columns, layout=layout, featurizer=featurizer, contents=kept)


def _table(files: FileSettings, config: Config) -> Table:
    by_network = bool(set(config.reading.pretrained) - {"none"})
    named = files.data or "", config.reading, files.unlabeled_data, files.labels
    return read_table(*named, by_network=lambda _: by_network)


def _fingerprint(dataset: Dataset, table: Table) -> str:
    preprocessor, task = dataset.preprocessor, dataset.task
    parts = [fingerprint_rows(dataset.features)]
    if preprocessor.contents:
        x = take(dataset.features, np.arange(len(dataset.labels)))
        parts = [fingerprint_rows(x[:, : preprocessor.spans.get(None, (0, 0))[1]])]
    for each in preprocessor.contents:
        cells = table.contents(each.column, each.reads)
        if isinstance(each, Embedding):
            parts.append(digest_of(each.sha256, *(each.network.key(c).hex() for c in cells)))
        else:
            parts.append(digest_of(*map(ascii, cells)))
    identity = preprocessor.classes
    if isinstance(task, Regression):
        identity = f"{task.centre:.9g}", f"{task.spread:.9g}"
    return digest_of(*parts, fingerprint_rows(task.scaled(dataset.labels)), identity)


def _copies(files: FileSettings, folder: Path) -> FileSettings:
    def copy(role: str, path: str | None) -> str | None:
        return path and str(folder / "trained-on" / f"{role}{Path(path).suffix}")

    return replace(
        files,
        data=copy("table", files.data),
        unlabeled_data=copy("unlabeled", files.unlabeled_data),
        labels=tuple(str(copy(f"labels{n}", path)) for n, path in enumerate(files.labels, 1)),
    )
