"""Runs a plan in a run folder, to its end or to a pause, and reports the outcome."""

import shutil
from collections.abc import Sequence

from ladder.artifacts import Model
from ladder.base import BadInput, Params, kept_off_the_terminal, logger
from ladder.config import SETTINGS
from ladder.devices import is_primary
from ladder.ensemble import describe_findings, warn_of_rare_classes
from ladder.extensions import (
    Checkpoint,
    FinishAfter,
    Profile,
    SaveLog,
    SaveOnError,
    TensorBoard,
    TimeLimit,
)
from ladder.model import layer_table
from ladder.runs._evaluation import rows_of, score, score_file
from ladder.runs._grid import Enlist
from ladder.runs._plan import Plan
from ladder.runs._result import TIME_LIMIT_EXIT, Outcome, result_for
from ladder.runs._rounds import comparison
from ladder.runs._run_folder import RunFolder
from ladder.runs._trainer import Trainer
from ladder.storage import library_versions
from ladder.training import Diverged, Extension, Interrupted

_SECONDS_BETWEEN_CHECKPOINTS = 60


def run(
    plan: Plan,
    folder: RunFolder,
    started: float,
    extensions: Sequence[Extension] = (),
    *,
    verbose: bool = True,
    enlist: Enlist | None = None,
) -> Outcome:
    """Train, or report a run that has finished. The caller holds the folder's lock."""
    if model := folder.finished_model(plan):
        logger.info(f"{folder.path} has already finished.")
        if plan.config.cadence.pack_weights and not all(e.packed for e in model.codec.embeddings):
            model.save(folder.model)
        return _report(plan, folder, model)

    trainer, own = Trainer(plan, folder.learners), folder_extensions(plan, folder, started)
    device = trainer.network.loop.algorithm.device if trainer.network else "the CPU"
    logger.info(f"Training in {folder.path} on {device}.")
    with kept_off_the_terminal(logger, plan.source.own):
        _introduce(trainer)
    network = trainer.network
    if enlist and network:
        enlist(network.loop.algorithm)
    try:
        trainer.fit([*own, *extensions], verbose=verbose)
    except Diverged as error:
        error.add_note(
            "The checkpoint holds the step before. Try a lower `lr`, or skip such batches: "
            f"`{folder.resume_command}` carries on with `max_skipped=N`."
        )
        known = trainer.progress("diverged", 3) | {"stop_reason": str(error)}
        return Outcome(result_for(folder.path, known), error=error)
    except Interrupted as interruption:
        if (
            network is None or network.loop.stop_reason is None
        ):  # The user would not wait for a save.
            raise
        logger.info(f"`{folder.resume_command}` carries on too.")
        known = trainer.progress("interrupted", 128 + interruption.signal)
        return Outcome(result_for(folder.path, known), error=interruption)

    expired = any(each.expired for each in own if isinstance(each, TimeLimit))
    status = "finished" if trainer.finished else "paused"
    training = trainer.progress(status, TIME_LIMIT_EXIT if expired and status == "paused" else 0)
    weights, training["weights"] = _chosen_weights(trainer, folder)
    model = trainer.model(training, weights)
    if is_primary():
        model.save(folder.model)
        folder.log.touch()
        if status == "finished":  # The model holds them now.
            shutil.rmtree(folder.learners, ignore_errors=True)
    at = f" at iteration {training['iterations']}" if network else ""
    logger.info(f"{status.capitalize()}{at}: {training['stop_reason']}.")
    if status == "paused":
        logger.info(f"`{folder.resume_command}` carries on.")
    return _report(plan, folder, model)


def folder_extensions(plan: Plan, folder: RunFolder, started: float) -> list[Extension]:
    """`started` is the command's start on the monotonic clock."""
    cadence, launch = plan.config.cadence, plan.config.launch
    extensions = [
        SaveLog(folder.log),
        Checkpoint(
            folder.checkpoints,
            resume=True,
            keep=cadence.keep_checkpoints,
            keep_best=plan.valid_error if len(plan.split.valid) else None,
            check_program=False,  # The folder's settings tell, and some of them may change.
            every_n_batches=cadence.checkpoint_every,
            every_n_seconds=None if cadence.checkpoint_every else _SECONDS_BETWEEN_CHECKPOINTS,
        ),
        SaveOnError(folder.checkpoints),
    ]
    if launch.max_iterations:
        extensions.append(FinishAfter(after_n_batches=launch.max_iterations))
    if launch.time_limit is not None:
        extensions.append(TimeLimit(launch.time_limit, since=started))
    if launch.profile:
        extensions.append(Profile(folder.path / "profile"))
    if launch.tensorboard:
        extensions.append(TensorBoard(folder.path / "tensorboard"))
    return extensions


def _introduce(trainer: Trainer) -> None:
    plan, network = trainer.plan, trainer.network
    versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    logger.info(f"Versions: {versions}.")
    if plan.chosen:
        values = plan.config.settings()
        mentions = (f"`{name}={SETTINGS[name].spell(values[name])}`" for name in plan.chosen)
        logger.info(f"Chosen for these data: {' '.join(mentions)}")
    if network is None:
        return
    logger.info(layer_table((learner := network.learner).layers))
    valid = len(plan.split.valid)
    logger.info(
        f"{len(plan.split.train):,} training rows and {len(plan.split.labeled):,} labels; "
        f"{plan.config.schedule.num_epochs} epochs of {learner.steps_per_epoch} iterations. "
        + (f"{valid:,} rows are for validation." if valid else "There is no validation set.")
    )
    for index, cost in enumerate(plan.config.network.denoising_cost_x):
        if cost and not learner.ladder.architecture.levels[index].combinator:
            logger.warning(f"Layer {index} has a denoising cost but no decoder, so it is not used.")


def _chosen_weights(trainer: Trainer, folder: RunFolder) -> tuple[Params | None, str]:
    """None stands for the weights that the learner has now."""
    if (network := trainer.network) is None:
        return None, "last"
    procedure, tracker = trainer.plan.config.procedure, network.best
    wanted = procedure.weights or ("best" if procedure.patience else "last")
    if wanted != "best":
        return None, wanted
    if tracker is None or tracker.best is None or not is_primary():
        return None, "last"
    try:
        best = network.weights_in(folder.checkpoints / "best.h5")
    except BadInput as error:
        logger.warning(f"{error} The last weights take the place of the best.")
        return None, "last"
    logger.info(f"The validation error was lowest at iteration {tracker.iteration}.")
    return best, "best"


def _report(plan: Plan, folder: RunFolder, model: Model) -> Outcome:
    with kept_off_the_terminal(logger, model.training.get("weights") == "last" and plan.source.own):
        logger.info(f"{folder.model} holds the {model.training.get('weights', 'last')} weights.")
    if findings := model.training.get("findings", {}):
        logger.info(describe_findings(findings))
        if rounds := comparison(plan, folder, findings):
            logger.info(rounds)
        warn_of_rare_classes(findings)
    scores = {"valid": score(model, rows_of(plan.source, plan.split, "valid"))}
    if test_data := plan.config.files.test_data:
        scores["test"] = score_file(model, test_data, plan.config.reading)
    else:
        scores["test"] = score(model, rows_of(plan.source, plan.split, "test"))
    errors = {}
    for part, found in scores.items():
        if found:
            name = "Validation" if part == "valid" else "Test"
            logger.info(f"{name} error: {found.worded}.")
            errors[f"{part}_{found.name}"] = found.value
    return Outcome(result_for(folder.path, {**model.training, **findings, **errors}), model)
