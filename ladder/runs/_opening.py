"""From what the user calls RUN to a model, and to its error on the run's own data."""

import logging
from pathlib import Path

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, logger, only_messages_from
from ladder.config import Config, FileSettings
from ladder.datasets import Source, load_source
from ladder.features import newest_features_version
from ladder.runs._data import choose_rows
from ladder.runs._evaluation import Score, rows_of, score, score_file
from ladder.runs._original import PARAMETERS_FILE, load_original
from ladder.runs._rounds import copies_of
from ladder.runs._run_folder import RunFolder, StoredRun


def open_model(run: Path, changes: Settings | None = None) -> Model:
    """`run` is a run folder, a `model.h5` under any name, or a folder of the original program."""
    folder, changes = RunFolder(run), changes or {}
    if run.is_file() or folder.model.exists():
        model = Model.load(run if run.is_file() else folder.model).with_settings(changes)
        stored, epochs = _stored_run(folder), model.config.schedule.num_epochs
        extended = stored is not None and stored.settings["num_epochs"] != epochs
        if extended or model.training.get("status") == "paused":
            iteration = model.training.get("iterations", "unknown")
            logger.warning(f"The run has not finished; this model is from iteration {iteration}.")
        return model
    if (run / PARAMETERS_FILE).exists():
        return load_original(run, changes)
    if stored := _stored_run(folder):
        carry_on = RunFolder(run, stored.fitted_on_arrays).resume_command
        raise BadInput(f"{run} has no model.h5 yet. `{carry_on}` finishes the run.")
    if grid := sorted(run.glob("*/config.toml")):
        raise BadInput(f"{run} holds several runs. Name one, such as {grid[0].parent}.")
    raise BadInput(f"{run} is neither a run folder nor a model file.")


def data_of(folder: RunFolder, stored: StoredRun) -> tuple[Source, FileSettings]:
    """What the run was trained on, and where: in the user's files, or else in its own copies."""
    config = Config.of(stored.settings)
    folder.require_data_files(stored)

    def checked(files: FileSettings) -> tuple[Source, FileSettings]:
        source = _read_again(config, files, stored.features_version)
        folder.refuse_other_data(stored, source.fingerprint)
        return source, files

    try:
        return checked(config.files)
    except BadInput:
        if not Path((copies := copies_of(config.files, folder)).data or "").is_file():
            raise
    logger.warning(
        f"{config.files.data} or its labels have changed or gone. This is of the run's copy."
    )
    return checked(copies)


def _read_again(config: Config, files: FileSettings, version: int) -> Source:
    """What there was to say of these data was said in training."""
    with only_messages_from(logging.ERROR if files.data else logging.INFO):
        return load_source(config.rows.dataset, files, config.reading, version)


def was_trained_on(run: Path, file: Path) -> bool:
    stored = _stored_run(RunFolder(run))
    data = stored.settings.get("data") if stored else None
    return bool(data) and Path(data or "").resolve() == file.resolve()


def score_run(model: Model, run: Path, part: str) -> Score:
    """The error on the `train`, `valid` or `test` rows that the run was set up with."""
    folder = RunFolder(run)
    stored = _stored_run(folder)
    config = Config.of(stored.settings) if stored else model.config
    if part == "test" and config.files.test_data:
        with only_messages_from(logging.ERROR):
            return score_file(model, config.files.test_data, config.reading)
    if config.files.data is None and model.training.get("own_data"):
        raise BadInput("A model file does not hold its data. Give a labelled file with `data`.")
    if stored and part != "test":
        source, _ = data_of(folder, stored)
    else:
        version = stored.features_version if stored else newest_features_version()
        source = _read_again(config, config.files, version)
    if part == "test" and source.own and source.examples.codec.classes != model.codec.classes:
        raise BadInput(
            f"The classes in {config.files.data} have changed. Give a test file with `data`."
        )
    if source.own and part == "test" and source.examples.test and config.files.data:
        return score_file(model, config.files.data, config.reading)
    if found := score(
        model, rows_of(source, choose_rows(config.rows, config.schedule.seed, source), part)
    ):
        return found
    absent = "validation" if part == "valid" else part
    raise BadInput(f"This run has no {absent} set. Give `data=FILE`, or another `data_type`.")


def _stored_run(folder: RunFolder) -> StoredRun | None:
    return folder.read() if folder.config.is_file() else None
