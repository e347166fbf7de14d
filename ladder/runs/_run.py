"""Runs a plan in a run folder, to its end or to a pause, and reports the outcome."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ladder.automl import Model, contradiction, describe_estimate, fit
from ladder.base import kept_off_the_terminal, logger
from ladder.devices import choose_devices, device_name, is_primary
from ladder.extensions import registered_extensions
from ladder.runs._evaluation import rows_of, score
from ladder.runs._experiment import train_ladder
from ladder.runs._folder_extensions import folder_extensions
from ladder.runs._grid import Enlist
from ladder.runs._monitor import Monitor
from ladder.runs._plan import Plan
from ladder.runs._result import TIME_LIMIT_EXIT, Outcome, result_for
from ladder.runs._rounds import comparison
from ladder.runs._run_folder import RunFolder
from ladder.runs._testing import score_on_test_rows
from ladder.training import Diverged, Extension, Interrupted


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
        if plan.config.cadence.pack_weights and model.preprocessor.embeddings and is_primary():
            model.save(folder.model)
        return _report(plan, folder, model)

    monitor = Monitor(
        plan,
        [*extensions, *registered_extensions(folder.path)],
        verbose=verbose,
        folder_extensions=partial(folder_extensions, plan, folder, started),
        best=folder.checkpoints / "best.h5",
        enlist=enlist,
    )
    devices = ", ".join(map(device_name, choose_devices(plan.config.launch.device)))
    logger.info(f"Training in {folder.path} on {devices}.")
    try:
        model = trained(plan, monitor)
    except Diverged as error:
        error.add_note(
            "The checkpoint holds the step before. Try a lower `lr`, or skip such batches: "
            f"`{folder.resume_command}` carries on with `max_skipped=N`."
        )
        progress = replace(monitor.progress("diverged", 3), stop_reason=str(error))
        return Outcome(result_for(folder.path, progress), error=error)
    except Interrupted as interruption:
        if not (monitor.unfinished_loop and monitor.unfinished_loop.stop_reason):
            raise  # Outside a loop, or the user would not wait for a save.
        logger.info(f"`{folder.resume_command}` carries on too.")
        progress = monitor.progress("interrupted", 128 + interruption.signal)
        return Outcome(result_for(folder.path, progress), error=interruption)

    progress = model.progress
    if progress.status == "paused" and monitor.out_of_time:
        model = replace(model, progress=replace(progress, exit_status=TIME_LIMIT_EXIT))
    if is_primary():
        if model.held_out and not plan.dataset.is_built_in:
            model.held_out.save(folder.held_out)
        model.save(folder.model)
        folder.log.touch()
    at = f"at iteration {progress.iterations}"
    logger.info(f"{progress.status.capitalize()} {at}: {progress.stop_reason}.")
    if progress.status == "paused":
        logger.info(f"`{folder.resume_command}` carries on.")
    return _report(plan, folder, model)


def trained(plan: Plan, monitor: Monitor) -> Model:
    train = train_ladder if plan.config.is_experiment else fit
    model = train(plan.dataset, plan.config, monitor)
    distilled = None if plan.config.is_experiment else model.network.params
    status = "finished" if monitor.finished else "paused"
    return replace(model, progress=monitor.progress(status, kept=distilled))


def _report(plan: Plan, folder: RunFolder, model: Model) -> Outcome:
    weights, estimate = model.progress.weights or "last", model.estimate
    with kept_off_the_terminal(logger, weights == "last" and model.own_data):
        logger.info(f"{folder.model} holds the {weights} weights.")
    if estimate:
        logger.info(describe_estimate(estimate).replace(" RUN ", f" {folder.quoted} "))
        if rounds := comparison(plan, folder, estimate):
            logger.info(rounds)
    scores = {"valid": score(model, rows_of(plan.dataset, plan.split, "valid"))}
    scores["test"] = score_on_test_rows(model, plan)
    figures = estimate.to_json() if estimate else {}
    for part, result in scores.items():
        if result:
            logger.info(
                f"{'Validation' if part == 'valid' else 'Test'} {result.noun}: {result.worded}."
            )
            figures[f"{part}_{result.name}"] = result.value
    if (test := scores["test"]) and (doubt := contradiction(estimate, test.value, test.examples)):
        logger.warning(doubt)
    return Outcome(result_for(folder.path, model.progress, figures), model)
