"""Training from a program."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import cast

from ladder.automl import Model, describe_estimate
from ladder.base import BadInput, Settings, SettingValue, logger, quietly
from ladder.config import LaunchSettings, group_of, overridden, parse_settings, settings_for_one_run
from ladder.datasets import DatasetReader
from ladder.runs._distinct import distinct_runs
from ladder.runs._launch import Launch, start_devices
from ladder.runs._monitor import Monitor
from ladder.runs._plan import new_plan
from ladder.runs._result import Outcome, Result
from ladder.runs._run import trained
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
        extensions: Your own, for the main loop of the network that the settings describe. They are
            not called while a ladder's folds are distilled, and a warning says so.
        verbose: False prints nothing. Warnings are then Python's own.
        settings: The command's flags, with underscores. They override the rest. A pandas or
            Polars frame serves for a file, and an estimator for the name of a learner.

    Returns:
        How the run ended, when it has finished or paused.

    Raises:
        BadInput: If a setting or a file is wrong, or the folder holds another run.
        Diverged: If a step was not finite.
        Interrupted: After a signal. In both cases the last good step has been saved.

    Examples:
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
    run_dir: str | PathLike[str] | None,
    extensions: Sequence[Extension],
    *,
    verbose: bool,
) -> Model:
    """Train with the given settings and return the model. Without `run_dir`, nothing is written."""
    listed_extensions(extensions)
    if run_dir is not None:
        launch = Launch(time.monotonic(), extensions=extensions, verbose=verbose)
        return cast(Model, _run_one(launch, given, run_dir, "").model)
    start_devices(group_of(LaunchSettings, given))
    plan = new_plan(distinct_runs([given])[0], DatasetReader())
    model = trained(plan, Monitor(plan, extensions, verbose=verbose))
    if model.estimate:
        logger.info(describe_estimate(model.estimate))
    return model


def _run_one(
    launch: Launch, given: Settings, run_dir: str | PathLike[str] | None, name: str
) -> Outcome:
    if given.get("coordinator") and run_dir is None:
        raise BadInput("Processes that train together need the same `run_dir`.")
    start_devices(group_of(LaunchSettings, given))
    with launch:
        folder = None if run_dir is None else Path(run_dir)
        (outcome,) = launch.execute(launch.new_jobs([given], folder, name))
    if outcome.error:
        raise outcome.error
    return outcome
