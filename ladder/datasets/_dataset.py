"""The user's data as arrays, ready for learners: features, targets, groups and weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ladder.data import Rows, digest_of, fingerprint_rows
from ladder.datasets._preprocessor import Preprocessor
from ladder.labels import RANDOM, History
from ladder.tasks import Task

#: Labelled rows count as consecutive if their runs have at least this many rows on average.
_LABELS_A_RUN = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training data as arrays of features and targets, without the table's original cells.

    Attributes:
        features: Scaled float32, channels first. An array if that fits in memory with ease, and
            otherwise lazy rows for `take`.
        labels: The task's targets: class numbers with -1 for no label, or numbers with NaN.
        test: The features and labels of the file's test part, if it has one with labels.
        keys: For the user's own data, a hash of the cells that the model reads in each row.
        unreadable: The rows that are nothing but an empty text, or a photo which cannot be read.
        groups: A number for each row, where rows belong to patients, animals or the like.
        weights: How much each row's label counts, if not all the same.
        picked: For each row, `RANDOM` or `CHOSEN` if it is known how it came to be labelled.
        order: The place of each row in the table and then the unlabelled data, if it has moved.
        unread_digest: A digest of the cells that the features may not reflect, so that edits show.
        history: What the next round needs to know of these labels.
        identity: What a run's checkpoints know the data by, if not the `fingerprint`.
    """

    features: Rows
    labels: np.ndarray
    preprocessor: Preprocessor
    test: tuple[Rows, np.ndarray] | None = None
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    unreadable: tuple[int, ...] = ()
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    picked: np.ndarray | None = None
    order: np.ndarray | None = None
    unread_digest: str = ""
    history: History = field(default_factory=History)
    identity: str | None = None

    @property
    def task(self) -> Task:
        return self.preprocessor.task

    @property
    def is_built_in(self) -> bool:
        return not len(self.keys)

    @property
    def positions(self) -> np.ndarray:
        """The place of each row in its file."""
        return np.arange(len(self.labels)) if self.order is None else self.order

    def lie_in_runs(self, rows: np.ndarray) -> bool:
        """Return whether these rows are mostly consecutive in their file."""
        return self.count_runs(rows) <= len(rows) / _LABELS_A_RUN

    def count_runs(self, rows: np.ndarray) -> int:
        """Return how many runs of consecutive rows of the file these rows make."""
        return 1 + int((np.diff(np.sort(self.positions[rows])) > 1).sum())

    def in_key_order(self) -> Self:
        """Return a table's rows in an order that follows from their cells, not from the file."""
        preprocessor = self.preprocessor
        has_names = preprocessor.is_table and preprocessor.schema.features
        if preprocessor.follows_file or not has_names or not isinstance(self.features, np.ndarray):
            return self
        ties = [values for values in (self.weights, self.groups, self._drawn) if values is not None]
        order = np.lexsort([*ties, *self.labels.reshape(len(self.labels), -1).T, self.keys])

        def moved(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[order]

        return replace(
            self,
            features=self.features[order],
            labels=self.labels[order],
            keys=self.keys[order],
            unreadable=tuple(np.flatnonzero(np.isin(order, self.unreadable)).tolist()),
            groups=moved(self.groups),
            weights=moved(self.weights),
            picked=moved(self.picked),
            order=self.positions[order],
        )

    @cached_property
    def cells_digest(self) -> str:
        """A digest of the rows' cells, which ignores their order and their labels."""
        return fingerprint_rows(np.sort(self.keys))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that a run's result depends on."""
        if self.is_built_in:
            parts = map(fingerprint_rows, (self.features, self.labels))
            return digest_of(*parts, self.task.names)
        labeled = np.flatnonzero(self.task.has_label(self.labels))
        # Folds follow runs of labels, if there are unlabelled rows to compare those with.
        in_runs = len(labeled) < len(self.labels) and self.lie_in_runs(labeled)
        positions = self.positions[labeled] if in_runs else None
        arrays = self.keys, self.labels, self.groups, self.weights, self._drawn, positions
        return digest_of(self.unread_digest, *(a is None or fingerprint_rows(a) for a in arrays))

    @property
    def _drawn(self) -> np.ndarray | None:
        return None if self.picked is None else self.picked == RANDOM
