"""The log's older rows, in files that all checkpoints share, so that a save does not grow."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ladder import storage
from ladder.base import BadInput, StateDict, logger

_FORMAT = storage.Format("ladder-log", 1)
_ROWS = 128


class LogParts:
    """Stores the log's older rows in files that checkpoints share.

    A file is named by its content, so a run that goes back never overwrites another checkpoint's
    log.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "log"
        self.names: list[str] = []
        #: The first iteration that is in no part.
        self.end = 0

    def store(self, rows: list[StateDict]) -> list[StateDict]:
        """Write `rows` to files in full parts. Return the rest, which include the last row."""
        count = max(len(rows) - 1, 0) // _ROWS * _ROWS
        for start in range(0, count, _ROWS):
            part = rows[start : start + _ROWS]
            digest = hashlib.sha256(repr(part).encode()).hexdigest()[:12]
            if not (path := self._folder / f"{part[0]['iteration']:09d}-{digest}.h5").exists():
                self._folder.mkdir(exist_ok=True)
                storage.save(path, _FORMAT, {"rows": part})
            self.names.append(path.name)
            self.end = part[-1]["iteration"] + 1
        return rows[count:]

    def read(self, names: Sequence[str]) -> Iterator[StateDict]:
        for name in names:
            try:
                yield from storage.load(self._folder / name, _FORMAT)["rows"]
            except BadInput as error:
                logger.warning(f"{error} The run goes on, but its log lacks those {_ROWS} rows.")
