"""The extensions that save a main loop in a run folder, and hold it to the command's limits."""

import shutil

from ladder.devices import is_primary
from ladder.extensions import (
    Checkpoint,
    FinishAfter,
    Profile,
    SaveLog,
    SaveOnError,
    TensorBoard,
    TimeLimit,
)
from ladder.runs._plan import Plan
from ladder.runs._run_folder import RunFolder
from ladder.training import Extension, MainLoop

_SECONDS_BETWEEN_CHECKPOINTS = 60
_DISTILLATION = "distillation"


def folder_extensions(
    plan: Plan, folder: RunFolder, started: float, earlier_iterations: int
) -> list[Extension]:
    """Return the extensions for one of the run's loops.

    Args:
        started: The command's start on the monotonic clock.
        earlier_iterations: How many the run took before this loop, which is then a distillation.
    """
    cadence, launch = plan.config.cadence, plan.config.launch
    checkpoints, log, subfolder = folder.checkpoints, folder.log, ""
    keep_best = plan.valid_error if len(plan.split.valid) else None
    if earlier_iterations:
        # The folder is named for the iterations that the teachers took, so a run that is extended
        # is distilled afresh.
        checkpoints /= f"{_DISTILLATION}-{earlier_iterations:09d}"
        log, subfolder, keep_best = checkpoints / log.name, _DISTILLATION, None
        outdated = set(folder.checkpoints.glob(f"{_DISTILLATION}-*")) - {checkpoints}
        for path in outdated if is_primary() else ():
            shutil.rmtree(path, ignore_errors=True)
    extensions = [
        SaveLog(log),
        Checkpoint(
            checkpoints,
            resume=True,
            keep=cadence.keep_checkpoints,
            keep_best=keep_best,
            # The folder's settings are checked instead, and some of those may change.
            check_program=False,
            every_n_batches=cadence.checkpoint_every,
            every_n_seconds=None if cadence.checkpoint_every else _SECONDS_BETWEEN_CHECKPOINTS,
        ),
        SaveOnError(checkpoints),
    ]
    if launch.max_iterations:
        extensions.append(_IterationLimit(launch.max_iterations, earlier_iterations))
    if launch.time_limit is not None:
        extensions.append(TimeLimit(launch.time_limit, since=started))
    if launch.profile:
        extensions.append(Profile(folder.path / "profile" / subfolder))
    if (events := folder.path / "tensorboard").is_dir() or launch.tensorboard:
        extensions.append(TensorBoard(events / subfolder))
    return extensions


class _IterationLimit(FinishAfter):
    """Pauses when the whole run reaches `limit` iterations, counting those of `earlier` loops."""

    def __init__(self, limit: int, earlier: int) -> None:
        super().__init__(after_n_batches=max(limit - earlier, 1), before_training=earlier >= limit)
        self._limit = limit

    def do(self, loop: MainLoop) -> None:
        loop.request_stop(f"reached {self._limit} iterations")
