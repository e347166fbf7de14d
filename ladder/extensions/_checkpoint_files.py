"""The checkpoint format, and the files of a checkpoint folder."""

import re
from pathlib import Path

from ladder import storage
from ladder.base import BadInput, SavedState, StateDict, logger
from ladder.devices import is_primary
from ladder.extensions._log_parts import LogParts
from ladder.storage import library_versions, upgraded_checkpoint
from ladder.training import MainLoop

FORMAT = storage.Format("ladder-checkpoint", 2)
BEST = "best.h5"
_ERRORS_KEPT = 3


def numbered(folder: Path, kind: str, iteration: int, suffix: str = ".h5") -> Path:
    return folder / f"{kind}-{iteration:09d}{suffix}"


def checkpoints_in(folder: Path, kinds: str = "iteration|error") -> list[Path]:
    """Return a folder's checkpoints, newest first. At one iteration, a regular one comes first."""
    matches = [
        (int(match[2]), match[1], path)
        for path in folder.glob("*.h5")
        if (match := re.fullmatch(rf"({kinds})-(\d+)\.h5", path.name))
    ]
    return [path for *_, path in sorted(matches, reverse=True)]


def contents_of(loop: MainLoop, parts: LogParts) -> StateDict:
    """Return what a checkpoint holds, after writing the log's older rows to `parts`."""
    state = loop.state_dict(log_from=parts.end)
    state["log"]["rows"] = parts.store(state["log"]["rows"])
    return state | {"log_parts": parts.names, "versions": library_versions(), "resumable": True}


def read(path: Path) -> SavedState:
    return upgraded_checkpoint(storage.load(path, FORMAT))


def save_after_error(folder: Path, loop: MainLoop) -> None:
    path = numbered(folder, "error", loop.iterations_done)
    storage.save(path, FORMAT, contents_of(loop, LogParts(folder)) | {"resumable": loop.resumable})
    for old in set(checkpoints_in(folder, "error")[_ERRORS_KEPT:]) - {path}:
        storage.discard(old)
    logger.info(f"Saved iteration {loop.iterations_done} as {path}.")


def newest_good(folder: Path, *, repair: bool = False) -> tuple[Path, SavedState] | None:
    """The newest checkpoint that a run can go on from, or None if the folder holds none.

    With `repair`, damaged files are renamed, so that they never count among those to keep.
    """
    damaged = []
    for path in checkpoints_in(folder):
        try:
            contents = read(path)
        except storage.Damaged as error:
            logger.warning(f"{error} Falling back to the checkpoint before it.")
            damaged.append(path)
            continue
        if contents["resumable"]:
            for broken in damaged if repair and is_primary() else ():
                broken.replace(broken.with_suffix(".damaged"))
            return path, contents
    if damaged:
        raise BadInput(
            f"Every checkpoint in {folder} is damaged. Restore one from a backup, or move them "
            "away to start again."
        )
    return None
