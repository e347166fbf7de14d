"""Keeps the log in a JSON Lines file."""

import json
import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ladder.base import Storable
from ladder.devices import is_primary
from ladder.storage import make_writable_folder, write_file
from ladder.training import Extension, MainLoop, StepReport

FORMAT_VERSION = 1


class SaveLog(Extension):
    """Writes one JSON object per row. NaN and infinity become null.

    Each start rewrites the file from the loop's log, which a checkpoint has restored. So no row is
    repeated, missing or torn, wherever the last process was killed.
    """

    runs_last = True

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._begun = False
        self._size = 0
        # The last row may still grow, so it is remembered with its place in the file.
        self._last: tuple[int, bytes] = (0, b"")

    def before_training(self, loop: MainLoop) -> None:
        if is_primary():
            make_writable_folder(self.path.parent)
            self._size, self._last = 0, (0, b"")
            write_file(self.path, self._advance(loop)[1])
            self._begun = True

    def on_reports(self, loop: MainLoop, reports: Sequence[StepReport]) -> None:
        self._flush(loop)

    def after_epoch(self, loop: MainLoop) -> None:
        self._flush(loop)

    after_training = on_interrupt = on_error = after_epoch

    def _flush(self, loop: MainLoop) -> None:
        if not self._begun:
            return
        previous = self._last[1]
        offset, text = self._advance(loop)
        if text != previous:
            with self.path.open("r+b") as file:
                file.seek(offset)
                file.write(text)
                file.truncate()

    def _advance(self, loop: MainLoop) -> tuple[int, bytes]:
        """The text from the last row written onwards, and where in the file it belongs."""
        iteration, line = self._last
        offset, lines = self._size - len(line), []
        for row in loop.log.rows(iteration):
            fields = without_non_finite(row | {"format_version": FORMAT_VERSION})
            lines.append(json.dumps(fields, default=str).encode() + b"\n")
            self._last = (row["iteration"], lines[-1])
        text = b"".join(lines)
        self._size = offset + len(text)
        return offset, text


def without_non_finite(value: Storable) -> Storable:
    if isinstance(value, dict):
        return {key: without_non_finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
