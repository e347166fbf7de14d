"""The training log: a row of named records for each iteration that has any."""

from collections.abc import Iterator, Mapping

import numpy as np

from ladder.base import SavedState, StateDict, Storable


class TrainingLog:
    """The records of a run, with a row for each iteration that has any.

    Extensions write to `current_row`, and read earlier rows as `log[iteration]`.

    Records are numbers, strings, or arrays and lists of them. `status` holds facts that belong to
    no iteration. A checkpoint keeps both.
    """

    def __init__(self) -> None:
        self.status: StateDict = {}
        self._rows: dict[int, StateDict] = {}
        self._epochs: dict[int, int] = {}
        self._iteration = 0
        self._epoch = 0

    @property
    def current_row(self) -> StateDict:
        """The records of the current iteration, to read and to write."""
        self._epochs.setdefault(self._iteration, self._epoch)
        return self._rows.setdefault(self._iteration, {})

    def __getitem__(self, iteration: int) -> SavedState:
        return self._rows.get(iteration, {})

    def __iter__(self) -> Iterator[StateDict]:
        return self.rows()

    def rows(self, start: int = 0) -> Iterator[StateDict]:
        """The rows from iteration `start` on, in plain types, with `iteration` and `epoch`."""
        wanted = []
        for iteration in reversed(self._rows):
            if iteration < start:
                break
            wanted.append(iteration)
        for iteration in reversed(wanted):
            if row := self._rows[iteration]:
                yield {"iteration": iteration, "epoch": self._epochs[iteration]} | plain(row)

    def latest(self, record: str) -> Storable:
        """The newest value of a record, or None if it was never written."""
        return next((row[record] for row in reversed(self._rows.values()) if record in row), None)

    def _move_to(self, iteration: int, epochs_done: int) -> None:
        """Make `iteration` the current row, dropping any later ones."""
        while self._rows and next(reversed(self._rows)) > iteration:
            del self._epochs[self._rows.popitem()[0]]
        self._iteration, self._epoch = iteration, epochs_done
        if iteration in self._epochs:
            self._epochs[iteration] = epochs_done

    def _snapshot(self, start: int) -> StateDict:
        return {"status": plain(self.status), "rows": list(self.rows(start))}

    def _restore(self, snapshot: SavedState) -> None:
        self.status = dict(snapshot["status"])
        self._rows = {row["iteration"]: dict(row) for row in snapshot["rows"]}
        self._epochs = {iteration: row.pop("epoch") for iteration, row in self._rows.items()}
        for row in self._rows.values():
            del row["iteration"]


def plain(value: Storable) -> Storable:
    """`value` with arrays and NumPy scalars turned into Python's own types."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return np.asarray(value).tolist() if hasattr(value, "dtype") else value
