"""Runs a plan in a run folder, to its end or to a pause, and reports the outcome."""

from collections.abc import Mapping
from typing import Any

from ladder._errors import BadInput
from ladder._messages import logger
from ladder._versions import library_versions
from ladder.devices import is_primary
from ladder.experiment._config import SETTINGS
from ladder.experiment._cross_validation import describe_findings
from ladder.experiment._data import read_options
from ladder.experiment._evaluation import rows_of, score, score_file
from ladder.experiment._model import Model
from ladder.experiment._plan import Plan
from ladder.experiment._run_folder import RunFolder
from ladder.experiment._trainer import VALID_ERROR, Trainer, parameters_sha256
from ladder.extensions import (
    Checkpoint,
    FinishAfter,
    Profile,
    SaveLog,
    SaveOnError,
    TensorBoard,
    TimeLimit,
    TrackTheBest,
)
from ladder.training import Diverged, Extension, Interrupted

Result = dict[str, Any]
TIME_LIMIT_EXIT = 75

_SECONDS_BETWEEN_CHECKPOINTS = 60
_RESULT_KEYS = (
    *("run_dir", "status", "stop_reason", "exit_status", "iterations", "epochs"),
    *("test_error_percent", "valid_error_percent", "parameters_sha256", "device", "weights"),
    *("estimated_error_percent", "estimated_error_interval", "unlabeled_rows_helped"),
)


def result_for(folder: RunFolder, known: Mapping[str, Any]) -> Result:
    """The keys of `--json`, with None for whatever is not `known`."""
    return {key: known.get(key) for key in _RESULT_KEYS} | {"run_dir": str(folder.path)}


def run(plan: Plan, folder: RunFolder, started: float) -> Result:
    """Train, or report a run that has finished. The caller holds the folder's lock."""
    if model := folder.finished_model(plan):
        logger.info(f"{folder.path} has already finished.")
        return _report(plan, folder, model)

    trainer = Trainer(plan, folder_extensions(plan, folder, started))
    _introduce(trainer, folder)
    loop = trainer.loop
    try:
        loop.run()
    except Diverged as error:
        logger.error(
            f"{' '.join([str(error), *getattr(error, '__notes__', ())])} The checkpoint holds the "
            "step before. Try a lower --lr, or skip such batches with "
            f"`{folder.resume_command} --max-skipped N`."
        )
        return result_for(folder, _progress(trainer, "diverged", 3) | {"stop_reason": str(error)})
    except Interrupted as interruption:
        if loop.stop_reason is None:  # The user would not wait for a save.
            raise
        logger.info(f"`{folder.resume_command}` carries on too.")
        return result_for(folder, _progress(trainer, "interrupted", 128 + interruption.signal))

    clock = loop.find_extension(TimeLimit)
    out_of_time = clock is not None and clock.expired and not trainer.finished
    status = "finished" if trainer.finished else "paused"
    training = _progress(trainer, status, TIME_LIMIT_EXIT if out_of_time else 0)
    params, training["weights"] = _chosen_weights(trainer, folder)
    model = trainer.model(params, training)
    if is_primary():
        model.save(folder.model)
    logger.info(f"{status.capitalize()} at iteration {loop.iterations_done}: {loop.stop_reason}.")
    if status == "paused":
        logger.info(f"`{folder.resume_command}` carries on.")
    return _report(plan, folder, model)


def folder_extensions(plan: Plan, folder: RunFolder, started: float) -> list[Extension]:
    """`started` is the command's start on the monotonic clock."""
    config = plan.config
    extensions = [
        SaveLog(folder.log),
        Checkpoint(
            folder.checkpoints,
            resume=True,
            keep=config.keep_checkpoints,
            keep_best=VALID_ERROR if len(plan.split.valid) else None,
            every_n_batches=config.checkpoint_every,
            every_n_seconds=None if config.checkpoint_every else _SECONDS_BETWEEN_CHECKPOINTS,
        ),
        SaveOnError(folder.checkpoints),
    ]
    if config.max_iterations:
        extensions.append(FinishAfter(after_n_batches=config.max_iterations))
    if config.time_limit is not None:
        extensions.append(TimeLimit(config.time_limit, since=started))
    if config.profile:
        extensions.append(Profile(folder.path / "profile"))
    if config.tensorboard:
        extensions.append(TensorBoard(folder.path / "tensorboard"))
    return extensions


def _introduce(trainer: Trainer, folder: RunFolder) -> None:
    plan, config = trainer.plan, trainer.plan.config
    versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    logger.info(f"Training in {folder.path} on {trainer.loop.algorithm.device} ({versions}).")
    if plan.chosen:
        flags = (f"{SETTINGS[n].flag} {SETTINGS[n].spell(getattr(config, n))}" for n in plan.chosen)
        logger.info(f"Chosen for these data: {' '.join(flags)}")
    logger.info(trainer.layer_table)
    valid = len(plan.split.valid)
    logger.info(
        f"{len(plan.split.train):,} training rows and {len(plan.split.labeled):,} labels; "
        f"{config.num_epochs} epochs of {trainer.steps_per_epoch} iterations. "
        + (f"{valid:,} rows are for validation." if valid else "There is no validation set.")
    )
    for index, level in enumerate(plan.network.levels):
        if level.cost and not level.combinator:
            logger.warning(f"Layer {index} has a denoising cost but no decoder, so it is not used.")


def _progress(trainer: Trainer, status: str, exit_status: int) -> dict[str, Any]:
    loop = trainer.loop
    return {
        "status": status,
        "stop_reason": loop.stop_reason,
        "exit_status": exit_status,
        "iterations": loop.iterations_done,
        "epochs": loop.epochs_done,
        "parameters_sha256": parameters_sha256(loop.algorithm.params),
        "device": loop.algorithm.device,
    }


def _chosen_weights(trainer: Trainer, folder: RunFolder) -> tuple[Any, str]:
    config, last = trainer.plan.config, trainer.current_weights
    if config.weights == "average":
        return last, "average"
    tracker = trainer.loop.find_extension(TrackTheBest)
    wanted = config.weights or ("best" if config.patience else "last")
    if wanted == "last" or tracker is None or tracker.best is None or not is_primary():
        return last, "last"
    try:
        best = trainer.parameters_in(folder.checkpoints / "best.h5")
    except BadInput as error:
        logger.warning(f"{error} The last weights take the place of the best.")
        return last, "last"
    logger.info(f"The validation error was lowest at iteration {tracker.iteration}.")
    return best, "best"


def _report(plan: Plan, folder: RunFolder, model: Model) -> Result:
    logger.info(f"{folder.model} holds the {model.training['weights']} weights.")
    if findings := model.training["findings"]:
        logger.info(describe_findings(findings))
    scores = {"valid": score(model, rows_of(plan.source, plan.split, "valid"))}
    if plan.config.test_data:
        scores["test"] = score_file(model, plan.config.test_data, read_options(plan.config))
    else:
        scores["test"] = score(model, rows_of(plan.source, plan.split, "test"))
    errors = {}
    for part, found in scores.items():
        if found:
            name = "Validation" if part == "valid" else "Test"
            logger.info(f"{name} error: {found.error_percent:.2f}% of {found.examples:,} rows.")
            errors[f"{part}_error_percent"] = found.error_percent
    return result_for(folder, {**model.training, **findings, **errors})
