"""Saves the whole run, and resumes it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import ClassVar, Unpack

from ladder import storage
from ladder.base import BadInput, SavedState, logger, whole_number
from ladder.devices import from_every_process, is_primary
from ladder.extensions import _checkpoint_files as files
from ladder.extensions._best import TrackTheBest
from ladder.extensions._log_parts import LogParts
from ladder.storage import library_versions, locked_folder, write_file
from ladder.training import Diverged, MainLoop, SimpleExtension, Trigger


class Checkpoint(SimpleExtension):
    """Saves the whole run on a trigger, and whenever the loop stops or diverges.

    By default, the trigger is the end of each epoch.

    Args:
        folder: Where the files go. One process uses it at a time.
        resume: Carry on from the newest good checkpoint in the folder, if there is one.
        keep: How many checkpoints to keep.
        keep_best: Also keep `best.h5`, saved whenever `TrackTheBest` sees this record improve.
        check_program: Refuse a checkpoint that another loss or optimiser wrote, as told by
            `loop.check_program()` at each start. Turn it off for a change that is meant.
        when: The `Trigger`.

    Raises:
        BadInput: From `loop.run()`, if the folder is in use, or holds checkpoints that are not to
            be resumed, or that belong to another program or other data.
    """

    runs_last = True
    default_trigger: ClassVar[Trigger] = {"after_epoch": True}

    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        resume: bool = False,
        keep: int = 3,
        keep_best: str | None = None,
        check_program: bool = True,
        **when: Unpack[Trigger],
    ) -> None:
        super().__init__(**when)
        self.folder = Path(folder)
        self._resume = resume
        self._keep = whole_number("keep", keep, 1)
        self._keep_best = keep_best
        self._check_program = check_program
        self._best_saved = -1
        self._restored_at: tuple[int, int] | None = None

    @contextmanager
    def scope(self, loop: MainLoop) -> Iterator[None]:
        self._parts = LogParts(self.folder)
        with ExitStack() as stack:
            if is_primary():
                stack.enter_context(locked_folder(self.folder))
            if not loop.resumed:
                self._open(loop)
            yield

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        if not is_primary():
            return
        data = storage.encode(files.FORMAT, files.contents_of(loop, self._parts))
        if self._improved(loop):
            write_file(self.folder / files.BEST, data)
            self._best_saved = loop.iterations_done
        write_file(files.numbered(self.folder, "iteration", loop.iterations_done), data)
        for old in files.checkpoints_in(self.folder, "iteration")[self._keep :]:
            storage.discard(old)

    def before_training(self, loop: MainLoop) -> None:
        # A state that cannot be saved should fail now, not after hours.
        for extension in loop.extensions:
            storage.encode(files.FORMAT, {type(extension).__name__: extension.state_dict()})
        tracked = [
            extension.record for extension in loop.extensions if isinstance(extension, TrackTheBest)
        ]
        if self._keep_best and self._keep_best not in tracked:
            raise BadInput(
                f"keep_best={self._keep_best!r} needs TrackTheBest({self._keep_best!r}) or "
                "FinishIfNoImprovementAfter for that record among the extensions."
            )
        if self._check_program and not loop.resumed:
            loop.check_program()
        super().before_training(loop)

    def on_resumption(self, loop: MainLoop) -> None:
        super().on_resumption(loop)
        self._save_if_improved(loop)

    def before_epoch(self, loop: MainLoop) -> None:
        super().before_epoch(loop)
        self._save_if_improved(loop)

    def after_batch(self, loop: MainLoop) -> None:
        super().after_batch(loop)
        self._save_if_improved(loop)

    def batches_until_due(self, loop: MainLoop) -> float:
        return super().batches_until_due(loop)  # A best is written only where a block ends.

    def after_epoch(self, loop: MainLoop) -> None:
        super().after_epoch(loop)
        self._save_if_improved(loop)

    def after_training(self, loop: MainLoop) -> None:
        if (loop.iterations_done, loop.epochs_done) != self._restored_at or self._improved(loop):
            self.do(loop)

    def on_interrupt(self, loop: MainLoop) -> None:
        self.do(loop)
        how = "run the same command again" if self._resume else "run again with resume=True"
        logger.info(f"Saved iteration {loop.iterations_done} in {self.folder}. To resume, {how}.")

    def on_error(self, loop: MainLoop) -> None:
        if isinstance(loop.error, Diverged) and loop.resumable:
            self.do(loop)
        elif isinstance(loop.error, Diverged) and is_primary():
            files.save_after_error(self.folder, loop)

    def _save_if_improved(self, loop: MainLoop) -> None:
        if self._improved(loop) and is_primary():
            self.do(loop)

    def _improved(self, loop: MainLoop) -> bool:
        if not self._keep_best:
            return False
        row = loop.iterations_done
        return row != self._best_saved and f"best_{self._keep_best}" in loop.log[row]

    def _open(self, loop: MainLoop) -> None:
        if not self._resume and files.checkpoints_in(self.folder):
            raise BadInput(
                f"{self.folder} already holds checkpoints. Pass resume=True to carry on from "
                "them, or choose another folder."
            )
        if checkpoint := files.newest_good(self.folder, repair=True):
            self._restore(loop, *checkpoint)
        if len(set(from_every_process(loop.iterations_done).flat)) > 1:
            raise BadInput(
                f"The processes see different checkpoints; all must share {self.folder}."
            )

    def _restore(self, loop: MainLoop, path: Path, contents: SavedState) -> None:
        rows = [*self._parts.read(contents["log_parts"]), *contents["log"]["rows"]]
        trial = contents["trial"] if self._check_program else None
        try:
            loop.load_state_dict(
                {**contents, "log": contents["log"] | {"rows": rows}, "trial": trial}
            )
            if self._check_program:
                loop.check_program()
        except BadInput as error:
            raise BadInput(f"Cannot resume from {path}. {error}") from None
        for name in ("jax", "jaxlib", "optax"):
            if (then := contents["versions"][name]) != (now := library_versions()[name]):
                logger.warning(
                    f"This run began on {name} {then}; on {now} it may round differently."
                )
        self._restored_at = (loop.iterations_done, loop.epochs_done)
        if (self.folder / files.BEST).exists() and not contents["unfinished"]:
            self._best_saved = loop.iterations_done
        logger.info(f"Resuming from {path}, at iteration {loop.iterations_done}.")
