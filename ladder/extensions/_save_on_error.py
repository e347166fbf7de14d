"""Saves the last completed step and the traceback when anything fails."""

import traceback
from os import PathLike
from pathlib import Path

from ladder import _storage
from ladder._files import make_writable_folder, write_file
from ladder._messages import logger
from ladder.devices import is_primary
from ladder.extensions import _checkpoint_files as files
from ladder.extensions._checkpoint import Checkpoint
from ladder.training import Diverged, Extension, MainLoop


class SaveOnError(Extension):
    """Writes `error-<iteration>.txt` and `.h5`. A `Checkpoint` on the same folder resumes from it.

    The exception is a failure inside an extension that has a state, which may be half updated:
    the run then resumes from the last regular checkpoint, and the file serves `Load`.
    """

    runs_last = True

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)

    def before_training(self, loop: MainLoop) -> None:
        if is_primary():
            make_writable_folder(self.folder)

    def on_error(self, loop: MainLoop) -> None:
        if not is_primary():
            return
        path = files.numbered(self.folder, "error", loop.iterations_done)
        write_file(path.with_suffix(".txt"), "".join(traceback.format_exception(loop.error)))
        if isinstance(loop.error, Diverged) and loop.find_extension(Checkpoint):
            return
        contents = files.contents_of(loop) | {"resumable": loop._callbacks.consistent}
        _storage.save(path, files.FORMAT, contents)
        for old in files.checkpoints_in(self.folder, "error")[3:]:
            if old != path:
                old.unlink(missing_ok=True)
        logger.info(f"Saved iteration {loop.iterations_done} as {path}, the traceback beside it.")
