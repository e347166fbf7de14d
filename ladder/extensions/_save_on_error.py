"""Saves the last completed step and the traceback when anything fails."""

import traceback
from os import PathLike
from pathlib import Path

from ladder.devices import is_primary
from ladder.extensions import _checkpoint_files as files
from ladder.extensions._checkpoint import Checkpoint
from ladder.storage import make_writable_folder, write_file
from ladder.training import Diverged, Extension, MainLoop


class SaveOnError(Extension):
    """Writes `error-<iteration>.txt` and `.h5`. A `Checkpoint` on the same folder resumes from it.

    If an extension's own state is in doubt, because it failed or saw steps that were undone, the
    run resumes from the last regular checkpoint instead, and the file serves `Load`.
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
        make_writable_folder(self.folder)
        path = files.numbered(self.folder, "error", loop.iterations_done)
        write_file(path.with_suffix(".txt"), "".join(traceback.format_exception(loop.error)))
        saved_already = isinstance(loop.error, Diverged) and loop.find_extension(Checkpoint)
        if saved_already or not loop.iterations_done:
            return
        files.save_after_error(self.folder, loop)
