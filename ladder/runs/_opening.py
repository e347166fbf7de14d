"""Opens the model and the data of a run, from the path that the commands call RUN."""

import logging
from dataclasses import replace
from pathlib import Path

from ladder import migrations
from ladder.automl import HeldOut, Model, choose_rows
from ladder.base import BadInput, Settings, logger, only_messages_from
from ladder.config import Config, ReadOptions, group_of
from ladder.datasets import Dataset, DatasetReader, Round
from ladder.runs._evaluation import Score, rows_of, score, score_file
from ladder.runs._original import PARAMETERS_FILE, load_original
from ladder.runs._run_folder import RunFolder, StoredRun

#: These describe a file, not the data, so the training file's values do not carry over.
_OF_ONE_FILE = {"decimal": None, "encoding": None, "sheet": None}


def open_model(run: Path, changes: Settings | None = None) -> Model:
    """Load the model of a run folder, a model file, or a folder of the original program.

    `changes` replaces some of its settings, such as `device`.
    """
    folder, changes = RunFolder(run), changes or {}
    stored = _stored_run(folder)
    if run.is_file() or folder.model.exists():
        model = migrations.load_model(run if run.is_file() else folder.model)
        given = stored.settings.get("pretrained", ()) if stored else ()
        copies = tuple(name for name in given if Path(name).is_dir())
        model = model.with_settings({"pretrained": copies, **changes})
        extended = stored and stored.settings["num_epochs"] != model.config.schedule.num_epochs
        if extended or model.progress.status == "paused":
            iteration = model.progress.iterations
            logger.warning(f"The run has not finished; this model is from iteration {iteration}.")
        if folder.held_out.is_file():
            return replace(model, held_out=HeldOut.load(folder.held_out))
        return model
    if (run / PARAMETERS_FILE).exists():
        return load_original(run, changes)
    if stored:
        raise BadInput(f"{run} has no model.h5 yet. `{folder.resume_command}` finishes the run.")
    if grid := sorted(run.glob("*/config.toml")):
        raise BadInput(f"{run} holds several runs. Name one, such as {grid[0].parent}.")
    raise BadInput(f"{run} is neither a run folder nor a model file.")


def options_for_new_data(model: Model, given: Settings) -> ReadOptions:
    """Return how to read a new file for a model: like its training data, but for what is given."""
    stored = model.config.settings() | _OF_ONE_FILE
    stated = stored["column_type"] + given.get("column_type", ())
    return group_of(ReadOptions, {**stored, **given, "column_type": stated})


def data_of(folder: RunFolder, stored: StoredRun) -> Dataset:
    """Return the run's rows as its files have them now, which may be with other labels."""
    config = replace(Config.of(stored.settings), files=folder.surviving_files(stored))
    folder.require_data_files(config)
    with only_messages_from(logging.ERROR if config.files.data else logging.INFO):
        dataset = folder.stored_data(stored, config, DatasetReader())
    if dataset.cells_digest != stored.cells and stored.fingerprint not in (
        dataset.fingerprint,
        dataset.identity,
    ):
        raise BadInput(
            f"The data have changed since the run in {folder.path} began, in more than their "
            "labels. Train again; or give `data`, to use the model on them as they are."
        )
    return dataset


def files_of(run: Path) -> list[str | Path | None]:
    """Return the input files of a run, or the path itself if it is not a run folder."""
    if not (stored := _stored_run(RunFolder(run))):
        return [run]
    return [*Config.of(stored.settings).files.all]


def was_trained_on(run: Path, file: Path) -> bool:
    """Return whether `file` is the very file that the run was given as `data`."""
    stored = _stored_run(RunFolder(run))
    data = stored.settings.get("data") if stored else None
    return bool(data and Path(data).exists() and file.exists() and file.samefile(data))


def score_run(model: Model, run: Path, part: str) -> Score:
    """The error on the `train`, `valid` or `test` rows that the run was set up with."""
    folder = RunFolder(run)
    stored = _stored_run(folder)
    config = Config.of(stored.settings) if stored else model.config
    if config.files.data is None and model.own_data:
        raise BadInput("A model file does not hold its data. Give a labelled file with `data`.")
    folder.require_data_files(config)
    own_round = Round(run, None, folder.label_history(stored)) if stored else None
    with only_messages_from(logging.ERROR if model.own_data else logging.INFO):
        if part == "test" and config.files.test_data:
            return score_file(model, config.files.test_data, config.reading)
        if stored and part != "test":
            dataset = data_of(folder, stored)
        else:
            dataset = DatasetReader().read(config, model.preprocessor, own_round)
    split = choose_rows(config.rows, config.schedule.seed, dataset)
    if result := score(model, rows_of(dataset, split, part)):
        return result
    absent = "validation" if part == "valid" else part
    raise BadInput(f"This run has no {absent} set. Give `data=FILE`, or another `data_type`.")


def _stored_run(folder: RunFolder) -> StoredRun | None:
    return folder.read() if folder.config.is_file() else None
