"""Saves the whole run, and resumes it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Unpack

from ladder import _storage
from ladder._errors import BadInput, whole_number
from ladder._files import write_file
from ladder._lock import owning
from ladder._messages import logger
from ladder._versions import library_versions
from ladder.devices._processes import from_every_process, is_primary
from ladder.extensions import _checkpoint_files as files
from ladder.extensions._best import TrackTheBest
from ladder.training import Diverged, MainLoop, SimpleExtension, Trigger


class Checkpoint(SimpleExtension):
    """Saves on its trigger (by default after each epoch), and whenever the loop stops or diverges.

    Args:
        folder: Where the files go. One process uses it at a time.
        resume: Carry on from the newest good checkpoint in the folder, if there is one.
        keep: How many checkpoints to keep.
        keep_best: Also keep `best.h5`, saved whenever `TrackTheBest` sees this record improve.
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
        **when: Unpack[Trigger],
    ) -> None:
        super().__init__(**when)
        self.folder = Path(folder)
        self._resume = resume
        self._keep = whole_number("keep", keep, 1)
        self._keep_best = keep_best
        self._best_saved = -1
        self._restored_at: tuple[int, int] | None = None

    @contextmanager
    def scope(self, loop: MainLoop) -> Iterator[None]:
        with ExitStack() as stack:
            if is_primary():
                stack.enter_context(owning(self.folder))
            if not loop.resumed:
                self._open(loop)
            yield

    def do(self, loop: MainLoop) -> None:
        loop.sync()
        if not is_primary():
            return
        contents = files.contents_of(loop)
        contents["unfinished"] = self._as_seen(loop, contents["unfinished"])
        data = _storage.encode(files.FORMAT, contents)
        if self._improved(loop):
            write_file(self.folder / files.BEST, data)
            self._best_saved = loop.iterations_done
        write_file(files.numbered(self.folder, "iteration", loop.iterations_done), data)
        for old in files.checkpoints_in(self.folder, "iteration")[self._keep :]:
            old.unlink(missing_ok=True)

    def before_training(self, loop: MainLoop) -> None:
        # A state that cannot be saved should fail now, not after hours.
        _storage.encode(files.FORMAT, loop._callbacks.snapshot())
        tracked = [each.record for each in loop.extensions if isinstance(each, TrackTheBest)]
        if self._keep_best and self._keep_best not in tracked:
            raise BadInput(
                f"keep_best={self._keep_best!r} needs TrackTheBest({self._keep_best!r}) or "
                "FinishIfNoImprovementAfter for that record among the extensions."
            )
        super().before_training(loop)

    def after_training(self, loop: MainLoop) -> None:
        if (loop.iterations_done, loop.epochs_done) != self._restored_at or self._improved(loop):
            self.do(loop)

    def on_interrupt(self, loop: MainLoop) -> None:
        self.do(loop)
        how = "run the same command again" if self._resume else "run again with resume=True"
        logger.info(f"Saved iteration {loop.iterations_done} in {self.folder}. To resume, {how}.")

    def on_error(self, loop: MainLoop) -> None:
        if isinstance(loop.error, Diverged) and loop._callbacks.consistent:
            self.do(loop)
        elif isinstance(loop.error, Diverged) and is_primary():
            files.save_after_error(self.folder, loop)

    def _do_if(self, loop: MainLoop, due: object) -> None:
        super()._do_if(loop, due or (is_primary() and self._improved(loop)))

    def _improved(self, loop: MainLoop) -> bool:
        if not self._keep_best:
            return False
        row = loop.iterations_done
        return row != self._best_saved and f"best_{self._keep_best}" in loop.log[row]

    def _as_seen(self, loop: MainLoop, unfinished: Any) -> Any:
        """The callback under way, with this extension counted among those that have seen it."""
        if unfinished is None:
            return None
        own = [name for name, each in loop._callbacks.named.items() if each is self]
        return unfinished[0], [*unfinished[1], *own]

    def _open(self, loop: MainLoop) -> None:
        if not self._resume and files.checkpoints_in(self.folder):
            raise BadInput(
                f"{self.folder} already holds checkpoints. Pass resume=True to carry on from "
                "them, or choose another folder."
            )
        if found := files.newest_good(self.folder, repair=True):
            self._restore(loop, *found)
        if len(set(from_every_process(loop.iterations_done).flat)) > 1:
            raise BadInput(
                f"The processes see different checkpoints; all must share {self.folder}."
            )

    def _restore(self, loop: MainLoop, path: Path, contents: Mapping[str, Any]) -> None:
        try:
            loop._restore(contents)
        except BadInput as error:
            raise BadInput(f"Cannot resume from {path}. {error}") from None
        if contents["data"] != files.data_fingerprint(loop):
            loop.resumed = False
            raise BadInput(
                f"The data, or the way that they are batched, changed since {path} was saved. "
                "Restore them, or start a new run in another folder from these weights."
            )
        for name in ("jax", "jaxlib", "optax"):
            if (then := contents["versions"][name]) != (now := library_versions()[name]):
                logger.warning(
                    f"This run began on {name} {then}; on {now} it may round differently."
                )
        self._restored_at = (loop.iterations_done, loop.epochs_done)
        if (self.folder / files.BEST).exists() and not contents["unfinished"]:
            self._best_saved = loop.iterations_done
        logger.info(f"Resuming from {path}, at iteration {loop.iterations_done}.")
