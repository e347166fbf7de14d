"""From what the user calls RUN to a model, and to its error on the run's own data."""

from pathlib import Path

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, logger
from ladder.config import Config
from ladder.datasets import load_source
from ladder.features import newest_features_version
from ladder.runs._data import choose_rows
from ladder.runs._evaluation import Score, rows_of, score, score_file
from ladder.runs._original import PARAMETERS_FILE, load_original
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


def warn_if_trained_on(run: Path, file: Path) -> None:
    stored = _stored_run(RunFolder(run))
    data = stored.settings.get("data") if stored else None
    if data and Path(data).resolve() == file.resolve():
        logger.warning(
            f"The run was trained on {file}. Unless that has a test part, the error on it is too "
            "low; the run's own estimate is in its log.txt."
        )


def score_run(model: Model, run: Path, part: str) -> Score:
    """The error on the `train`, `valid` or `test` rows that the run was set up with."""
    folder = RunFolder(run)
    stored = _stored_run(folder)
    config = Config.of(stored.settings) if stored else model.config
    if part == "test" and config.files.test_data:
        return score_file(model, config.files.test_data, config.reading)
    if config.files.data is None and model.training.get("own_data"):
        raise BadInput("A model file does not hold its data. Give a labelled file with `data`.")
    version = stored.features_version if stored else newest_features_version()
    source = load_source(config.rows.dataset, config.files, config.reading, version)
    if stored and part != "test":
        folder.refuse_other_data(stored, source.fingerprint)
    elif source.own and source.examples.codec.classes != model.codec.classes:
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
