"""The runs of one command: each is checked and given its folder before the first one starts."""

import logging
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import jax

from ladder.base import (
    BadInput,
    SavedState,
    Settings,
    logger,
    only_messages_from,
    quoted,
    speaking_for,
    transcript,
)
from ladder.config import Config, LaunchSettings, ScheduleSettings, group_of
from ladder.datasets import DatasetReader
from ladder.devices import (
    choose_devices,
    from_every_process,
    is_primary,
    join_processes,
    make_deterministic,
)
from ladder.extensions import checkpoints_in, newest_good
from ladder.learners import learning_rate, starting_weights
from ladder.runs._distinct import distinct_runs, folder_names
from ladder.runs._grid import Enlist, run_grid
from ladder.runs._plan import Plan, check_without_data, checked, new_plan, plan_for
from ladder.runs._plugin_code import PluginCode
from ladder.runs._result import TIME_LIMIT_EXIT, Outcome, Result
from ladder.runs._rounds import archive_previous_run, last_round
from ladder.runs._run import run
from ladder.runs._run_folder import (
    OtherRun,
    RunFolder,
    StoredRun,
    carried_over,
    grid_in,
    run_folders,
)
from ladder.storage import locked_folder
from ladder.training import Diverged, Extension, Interrupted


@dataclass(frozen=True)
class Job:
    """One run to carry out: its plan, and the folder that it writes to."""

    plan: Plan
    folder: RunFolder
    #: Messages about the job that were logged before its `log.txt` was open.
    notes: tuple[str, ...] = ()
    #: False for a run that finished under a release that kept no record of plugins' code.
    knows_its_code: bool = True


class Launch(ExitStack):
    """Prepares and executes the runs of one command, and locks their folders until it is closed."""

    def __init__(
        self,
        started: float,
        *,
        reader: DatasetReader | None = None,
        extensions: Sequence[Extension] = (),
        plugins: Sequence[str] = (),
        verbose: bool = True,
    ) -> None:
        super().__init__()
        self._started = started
        self._reader = reader or DatasetReader()
        self._extensions = extensions
        self._code = PluginCode(plugins)
        self._verbose = verbose
        self._locked: set[Path] = set()

    def new_jobs(self, runs: Sequence[Settings], run_dir: Path | None, name: str) -> list[Job]:
        """Jobs for `train`, one for each set of given settings."""
        runs = distinct_runs(runs)
        if run_dir is None:
            beside = RunFolder(Path("results", name))
            plans = [self._new_plan(given, beside) for given in runs]
            jobs = [Job(plan, RunFolder.claim_next(name)) for plan in plans]
        else:
            folders = [RunFolder(run_dir / label) for label in folder_names(runs)]
            if len(runs) > 1 and RunFolder(run_dir).config.exists():
                raise BadInput(f"{run_dir} holds a single run. Give the grid another `run_dir`.")
            if len(runs) == 1 and (grid := grid_in(run_dir)):
                raise BadInput(
                    f"{run_dir} holds a grid. For one of its runs, give that run's folder, such as "
                    f"`run_dir={quoted(grid[0].path)}`; for a new run, give another."
                )
            stored = [self._open(folder) for folder in folders]
            jobs = list(map(self._job_in, folders, stored, runs))
            for job, before in zip(jobs, stored, strict=True):
                self._lock(job.folder)
                if before is None and is_primary() and job.folder.read():
                    raise BadInput(f"Another run has just started in {job.folder.path}.")
        return self._record(jobs)

    def resumed_jobs(self, paths: Sequence[Path], changes: Settings) -> list[Job]:
        """Jobs for `resume`. A path may be a run folder, or a grid's folder of them."""
        jobs = []
        for folder in (folder for path in paths for folder in run_folders(path)):
            stored = self._open(folder)
            assert stored is not None
            given = {k: v for k, v in stored.settings.items() if k not in stored.chosen}
            job = self._continued(folder, stored, given | dict(changes))
            if not stored.resumable:
                jobs.append(job)
                continue
            with transcript() as notes:
                if job.plan.config.schedule.num_epochs != stored.settings["num_epochs"]:
                    _explain_new_length(group_of(ScheduleSettings, stored.settings), job)
            # The record of which settings were chosen automatically is kept, so that the original
            # `train` command still matches this run.
            plan = replace(job.plan, chosen=stored.chosen)
            jobs.append(replace(job, plan=plan, notes=tuple(notes)))
        return self._record(jobs)

    def execute(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Run the jobs. Only a signal stops the ones that follow."""
        return run_grid([job.plan for job in jobs], partial(self._execute, jobs))

    def _execute(
        self, jobs: Sequence[Job], number: int, device: str | None, enlist: Enlist | None
    ) -> Outcome:
        job, launch = jobs[number], jobs[number].plan.config.launch
        late = (
            launch.time_limit is not None and time.monotonic() >= self._started + launch.time_limit
        )
        if number and from_every_process(late).any():
            reason = "the time limit passed before its turn"
            return Outcome(Result(str(job.folder.path), "paused", reason, TIME_LIMIT_EXIT))
        config = replace(job.plan.config, launch=replace(launch, device=device))
        job = replace(job, plan=replace(job.plan, config=config))
        with (
            speaking_for(job.folder.path.name if enlist else ""),
            job.folder.text_log(job.plan.notes + job.notes) if is_primary() else nullcontext(),
        ):
            outcome = self._attempt(job, enlist, alone=len(jobs) == 1)
            if isinstance(outcome.error, Diverged):
                logger.error(" ".join([str(outcome.error), *outcome.error.__notes__]))
        return outcome

    def _attempt(self, job: Job, enlist: Enlist | None, *, alone: bool) -> Outcome:
        def ended_by(error: BaseException, status: str, reason: str, code: int) -> Outcome:
            return Outcome(Result(str(job.folder.path), status, reason, code), error=error)

        try:
            return run(
                job.plan,
                job.folder,
                self._started,
                self._extensions,
                verbose=self._verbose,
                enlist=enlist,
            )
        except Interrupted as signal:  # Before or after the loop, or at the user's insistence.
            logger.info(f"{signal} `{job.folder.resume_command}` carries on.")
            return ended_by(signal, "interrupted", str(signal), 128 + signal.signal)
        except BadInput as error:
            if alone:
                raise
            logger.error(str(error))
            return ended_by(error, "failed", str(error), 2)
        except Exception as error:
            if alone or jax.process_count() > 1:  # The other processes are still in this run.
                raise
            logger.error(traceback.format_exc())
            return ended_by(error, "failed", f"{type(error).__name__}: {error}", 1)

    def _new_plan(self, given: Settings, folder: RunFolder) -> Plan:
        return _checked(new_plan(given, self._reader, last_round(folder, Config.of(given))))

    def _job_in(self, folder: RunFolder, stored: StoredRun | None, given: Settings) -> Job:
        if stored is None or not folder.has_progress:
            return Job(self._new_plan(given, folder), folder)
        try:
            folder.refuse_changes(stored, given)
            return self._continued(folder, stored, carried_over(stored) | dict(given))
        except OtherRun:
            if not given.get("overwrite"):
                raise
        job = self._job_in(folder, None, given)
        if is_primary():
            archive_previous_run(folder)
        return job

    def _continued(self, folder: RunFolder, stored: StoredRun, given: Settings) -> Job:
        config = Config.of({**stored.chosen_settings, **given})
        folder.require_data_files(config)
        self._code.refuse_changes(folder, stored, config)
        check_without_data(config)
        plan = plan_for(
            given, stored.chosen_settings, folder.same_data(stored, config, self._reader)
        )
        if folder.finished_model(plan):
            is_known = stored.code is not None or not self._code.used_by(config)
            if not is_known:
                doubt = f"The run in {folder.path} has no record of its plugins' code."
                if config.launch.overwrite:
                    raise OtherRun(doubt)
                logger.warning(f"{doubt} If that has changed, train with `overwrite`.")
            return Job(_checked(plan, resuming=True), folder, knows_its_code=is_known)
        if not stored.resumable:
            job = self._job_in(
                folder,
                None,
                {**stored.chosen_settings, **given} if config.blend.has_ladder else given,
            )
            logger.info("This release cannot go on from the run's checkpoints, and fits it again.")
            if is_primary():
                archive_previous_run(folder)
            return job
        if folder.model.exists() and not checkpoints_in(folder.checkpoints):
            raise BadInput(
                f"{folder.checkpoints} is empty, so the run cannot go on, and starting again would "
                "overwrite its model. Restore the checkpoints, or train into another `run_dir`."
            )
        return Job(_checked(checked(plan), resuming=folder.has_progress), folder)

    def _open(self, folder: RunFolder) -> StoredRun | None:
        """Lock a folder that exists, so that a second process is refused before any data load."""
        if folder.path.exists():
            self._lock(folder)
        return folder.read()

    def _lock(self, folder: RunFolder) -> None:
        if is_primary() and (path := folder.path.resolve()) not in self._locked:
            self.enter_context(locked_folder(folder.path))
            self._locked.add(path)

    def _record(self, jobs: list[Job]) -> list[Job]:
        for job in jobs if is_primary() else ():
            self._lock(job.folder)
            code = self._code.used_by(job.plan.config) if job.knows_its_code else None
            job.folder.write(job.plan, self._code.plugins, code)
        return jobs


def start_devices(launch: LaunchSettings) -> None:
    """Set up determinism, processes and devices. Call this before anything else uses JAX."""
    if launch.deterministic:
        make_deterministic()
    if launch.coordinator and launch.num_processes and launch.rank is not None:
        join_processes(launch.coordinator, launch.num_processes, launch.rank)
    choose_devices(launch.device)


def _checked(plan: Plan, *, resuming: bool = False) -> Plan:
    """Return the plan after reading `init_from` and `test_data`, so that faults show early."""
    if (start := plan.config.procedure.init_from) and not resuming:
        starting_weights(Path(start))
    if path := plan.config.files.test_data:
        preprocessor = plan.dataset.preprocessor
        with only_messages_from(logging.ERROR):  # Its warnings come when it is scored.
            next(preprocessor.read(path, with_labels=True, options=plan.config.reading), None)
    return plan


def _explain_new_length(before: ScheduleSettings, job: Job) -> None:
    checkpoint = newest_good(job.folder.checkpoints)
    position: SavedState = (
        checkpoint[1]["position"] if checkpoint else {"epochs_done": 0, "batches_done": None}
    )
    done, now = position["epochs_done"], job.plan.config.schedule
    if now.num_epochs < done + bool(position["batches_done"]):
        raise BadInput(f"`num_epochs` is {now.num_epochs}, but the run is already past that.")
    switch, planned = now.first_stage_epochs, before.first_stage_epochs
    if now.self_training and switch != planned and done >= min(switch, planned):
        raise BadInput(
            f"`num_epochs={now.num_epochs}` would move the start of self-training, which the run "
            f"has reached. For more of it, train a new run with "
            f"`init_from={quoted(job.folder.path)}` and `self_training=1`."
        )
    start, end = (switch, now.num_epochs) if now.self_training and done >= switch else (0, switch)
    logger.info(
        f"The run now lasts {now.num_epochs} epochs, not {before.num_epochs}, and the "
        f"learning-rate schedule is redrawn for that length: the rate was "
        f"{learning_rate(before, max(done - 1, 0)):.3g}, goes on at "
        f"{learning_rate(now, done):.3g}, and decays after epoch "
        f"{start + now.lrate_decay * (end - start):.4g}. Epochs already run "
        "at a decayed rate make the result differ from a run planned this long."
    )
