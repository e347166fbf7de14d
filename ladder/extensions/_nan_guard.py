"""What happens when a step is not finite."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from ladder import storage
from ladder.base import BadInput, logger, whole_number
from ladder.devices import is_primary
from ladder.extensions._checkpoint import Checkpoint
from ladder.extensions._checkpoint_files import numbered
from ladder.extensions._save_on_error import SaveOnError
from ladder.storage import make_writable_folder
from ladder.training import Diverged, Extension, GradientDescent, MainLoop, StepReport, named_leaves

_BATCH_FORMAT = storage.Format("ladder-batch", 1)


class NanGuard(Extension):
    """Sets the policy of the guard inside `GradientDescent`, and saves offending batches.

    Args:
        max_skipped: How many non-finite batches of the whole run are skipped. The next one stops
            it with `Diverged`; by default, that is the first.
        folder: Where `diverged/batch-<iteration>.h5` goes; by default, beside the checkpoints.
    """

    def __init__(self, *, max_skipped: int = 0, folder: str | PathLike[str] | None = None) -> None:
        self._max_skipped = whole_number("max_skipped", max_skipped, 0)
        self._folder = None if folder is None else Path(folder)

    def before_training(self, loop: MainLoop) -> None:
        if not isinstance(loop.algorithm, GradientDescent):
            raise BadInput("NanGuard works inside the step, so it needs GradientDescent.")
        loop.algorithm.max_skipped = self._max_skipped

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        for event in (report.skipped for report in reports if report.skipped):
            skipped = loop.log.status.setdefault("skipped_iterations", [])
            skipped.append(event.iteration)
            logger.warning(
                f"Skipped iteration {event.iteration} ({len(skipped)} of at most "
                f"{self._max_skipped}): {event.cause}."
            )
            self._save_batch(loop, event)

    def on_error(self, loop: MainLoop) -> None:
        if isinstance(loop.error, Diverged) and (path := self._save_batch(loop, loop.error)):
            loop.error.add_note(f"The batch is saved as {path}.")

    def _save_batch(self, loop: MainLoop, event: Diverged) -> Path | None:
        saver = loop.find_extension(Checkpoint) or loop.find_extension(SaveOnError)
        folder = self._folder or (saver.folder if saver else None)
        if folder is None or not is_primary():
            return None
        make_writable_folder(folder / "diverged")
        path = numbered(folder / "diverged", "batch", event.iteration)
        batch = {
            name: rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
            for name, rows in named_leaves(event.batch).items()
        }
        storage.save(path, _BATCH_FORMAT, {"cause": event.cause, "batch": batch})
        return path
