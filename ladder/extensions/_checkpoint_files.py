"""The checkpoint format, and the files of a checkpoint folder."""

import re
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ladder import _storage
from ladder._errors import BadInput
from ladder._messages import logger
from ladder._versions import library_versions
from ladder.devices import is_primary
from ladder.training import MainLoop

FORMAT = _storage.Format("ladder-checkpoint", 1)
BEST = "best.h5"
_ERRORS_KEPT = 3

_fingerprints: weakref.WeakKeyDictionary[MainLoop, str | None] = weakref.WeakKeyDictionary()


def numbered(folder: Path, kind: str, iteration: int, suffix: str = ".h5") -> Path:
    return folder / f"{kind}-{iteration:09d}{suffix}"


def checkpoints_in(folder: Path, kinds: str = "iteration|error") -> list[Path]:
    """Newest first. At the same iteration, a regular checkpoint precedes an error's."""
    found = [
        (int(match[2]), match[1], path)
        for path in folder.glob("*.h5")
        if (match := re.fullmatch(rf"({kinds})-(\d+)\.h5", path.name))
    ]
    return [path for *_, path in sorted(found, reverse=True)]


def data_fingerprint(loop: MainLoop) -> str | None:
    if loop not in _fingerprints:
        stream = loop.data_stream
        _fingerprints[loop] = stream.fingerprint() if hasattr(stream, "fingerprint") else None
    return _fingerprints[loop]


def contents_of(loop: MainLoop) -> dict[str, Any]:
    return loop._snapshot() | {"data": data_fingerprint(loop), "versions": library_versions()}


def save_after_error(folder: Path, loop: MainLoop) -> None:
    path = numbered(folder, "error", loop.iterations_done)
    _storage.save(path, FORMAT, contents_of(loop) | {"resumable": loop._callbacks.consistent})
    for old in set(checkpoints_in(folder, "error")[_ERRORS_KEPT:]) - {path}:
        old.unlink(missing_ok=True)
    logger.info(f"Saved iteration {loop.iterations_done} as {path}.")


def newest_good(folder: Path, *, repair: bool = False) -> tuple[Path, Mapping[str, Any]] | None:
    """The newest checkpoint that a run can go on from, or None if the folder holds none.

    With `repair`, damaged files are renamed, so that they never count among those to keep.
    """
    damaged = []
    for path in checkpoints_in(folder):
        try:
            contents = _storage.load(path, FORMAT)
        except _storage.Damaged as error:
            logger.warning(f"{error} Falling back to the checkpoint before it.")
            damaged.append(path)
            continue
        if contents.get("resumable", True):
            for broken in damaged if repair and is_primary() else ():
                broken.replace(broken.with_suffix(".damaged"))
            return path, contents
    if damaged:
        raise BadInput(
            f"Every checkpoint in {folder} is damaged. Restore one from a backup, or move them "
            "away to start again."
        )
    return None
