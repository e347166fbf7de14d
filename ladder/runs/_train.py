"""Training from a program."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, SettingValue, logger, quietly
from ladder.config import LaunchSettings, group_of, overridden, parse_settings, settings_for_one_run
from ladder.datasets import forget_sources
from ladder.ensemble import describe_findings, warn_of_rare_classes
from ladder.runs._data import SourceReader
from ladder.runs._launch import Launch, start_devices
from ladder.runs._plan import make_plan
from ladder.runs._result import Outcome, Result
from ladder.runs._trainer import Trainer
from ladder.training import Extension, listed_extensions


def train(
    *,
    preset: str | None = None,
    config: Settings | str | PathLike[str] | None = None,
    run_dir: str | PathLike[str] | None = None,
    name: str = "noname",
    extensions: Sequence[Extension] = (),
    verbose: bool = True,
    **settings: SettingValue,
) -> Result:
    """Do what `ladder train` does, for one run.

    Args:
        preset: The name of one to start from.
        config: A TOML file or a dict of settings, which override the preset's.
        run_dir: The run's folder. Calling again carries the run on, or reports it if finished.
        name: Without `run_dir`, the run goes into `results/<name>0`, or the first number free.
        extensions: Your own, for the run's main loop.
        verbose: False prints nothing. Warnings are then Python's own.
        settings: The command's flags, with underscores. They override the rest.

    Returns:
        How the run ended, when it has finished or paused.

    Raises:
        BadInput: If a setting or a file is wrong, or the folder holds another run.
        Diverged: If a step was not finite.
        Interrupted: After a signal. In both cases the last good step has been saved.

    Example:
        >>> result = train(preset="digits", num_epochs=2, run_dir="runs/a", verbose=False)
        >>> result.status, result.iterations
        ('finished', 28)
    """
    explicit = parse_settings(settings)
    listed_extensions(extensions)
    given = overridden(settings_for_one_run(preset, config), explicit)
    with nullcontext() if verbose else quietly():
        launch = Launch(time.monotonic(), extensions=extensions, verbose=verbose)
        return _run_one(launch, given, run_dir, name).result


def fit_model(
    given: Settings,
    read_source: SourceReader,
    run_dir: str | PathLike[str] | None,
    extensions: Sequence[Extension],
    *,
    verbose: bool,
) -> Model:
    """Train on data that are in no file. Without `run_dir`, nothing is written."""
    listed_extensions(extensions)
    if run_dir is not None:
        launch = Launch(
            time.monotonic(), read_source=read_source, extensions=extensions, verbose=verbose
        )
        model = _run_one(launch, given, run_dir, "").model
        assert model is not None
        return model
    start_devices(group_of(LaunchSettings, given))
    trainer = Trainer(make_plan(given, read_source=read_source))
    trainer.fit(extensions, verbose=verbose)
    model = trainer.model(trainer.progress("finished" if trainer.finished else "paused", 0))
    if findings := model.training["findings"]:
        logger.info(describe_findings(findings))
        warn_of_rare_classes(findings)
    return model


def _run_one(
    launch: Launch, given: Settings, run_dir: str | PathLike[str] | None, name: str
) -> Outcome:
    if given.get("coordinator") and run_dir is None:
        raise BadInput("Processes that train together need the same `run_dir`.")
    start_devices(group_of(LaunchSettings, given))
    forget_sources()
    with launch:
        folder = None if run_dir is None else Path(run_dir)
        (outcome,) = launch.execute(launch.new_jobs([given], folder, name))
    if outcome.error:
        raise outcome.error
    return outcome
