"""Learns in the background, so that no key waits for a fit."""

import logging
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ladder.automl import pretrained_for
from ladder.base import BadInput, Settings, StateDict, logger, only_messages_from
from ladder.config import Config
from ladder.features import read_dataset
from ladder.io import Notices
from ladder.page._items import Items
from ladder.page._learning import Labels, Learning, Verdict
from ladder.page._question import Question
from ladder.tasks import Regression

#: Picks come first. The estimate waits for a pause, or for this share of new labels.
_PAUSE_SECONDS, _GROWTH = 0.5, 0.15
_FEWEST_LABELS = 6


@dataclass(frozen=True)
class Snapshot:
    """`version` grows with each change. `taken` are the rows that are labelled or skipped."""

    version: int
    question: Question
    labels: dict[int, str]
    added: list[int]
    taken: list[int]


class Advisor(threading.Thread):
    """Its attributes are replaced whole, so other threads may read them at any time.

    Attributes:
        picks: The rows to label next, each with a guess if there is one.
        picked: The version that they are from, and `judged` that of the `verdict`.
        failure: Why it cannot learn, if it cannot.
    """

    def __init__(
        self,
        items: Items,
        settings: Settings,
        snapshot: Callable[[], Snapshot],
        record: Callable[[StateDict], None],
    ) -> None:
        super().__init__(daemon=True)
        self._items, self._settings, self._snapshot, self._record = (
            items,
            settings,
            snapshot,
            record,
        )
        self.changed, self._ending = threading.Event(), False
        self.learning: Learning | None = None
        self.picks: dict[int, str] = {}
        self.verdict = Verdict(None, [], [], [])
        self.picked = self.judged = -1
        self.failure = ""
        self._first: list[int] | None = None
        self._judged_labels = 0

    def stop(self) -> None:
        """A fit under way ends first. Embedding would take too long, and is left behind."""
        self._ending = True
        self.changed.set()
        self.join(30 if self.learning else 3)

    def run(self) -> None:
        self._guarded(self._read)
        while self.learning and not self._ending:
            self.changed.clear()
            now = self._snapshot()
            if self.picked < now.version:
                self._guarded(self._pick, now)
                self.picked = now.version
            is_due = len(now.labels) > (1 + _GROWTH) * self._judged_labels + _FEWEST_LABELS
            if self.judged == now.version:
                self.changed.wait()
            elif is_due or not self.changed.wait(_PAUSE_SECONDS):
                self._guarded(self._judge, now)
                self.judged, self._judged_labels = now.version, len(now.labels)

    def _guarded(self, work: Callable[..., None], *arguments: Snapshot) -> None:
        """Labelling goes on whatever happens here."""
        try:
            with only_messages_from(logging.WARNING if arguments else logging.INFO):
                work(*arguments)
            self.failure = ""
        except Exception as error:
            if str(error) != self.failure:
                logger.warning(error if isinstance(error, BadInput) else traceback.format_exc())
            self.failure = str(error) or type(error).__name__

    def _read(self) -> None:
        config = Config.of({"pretrained": pretrained_for(self._settings), **self._settings})
        device, own = config.launch.device, {k: self._settings.get(k) for k in ("device", "seed")}
        dataset = read_dataset(self._items.path, config.reading, device=device, needs_labels=False)
        self.learning = Learning(dataset, {k: v for k, v in own.items() if v is not None})

    def _pick(self, now: Snapshot) -> None:
        assert self.learning
        labels, taken = self._labels(now), set(now.taken)
        if self._first is None or (labels is None and taken.issuperset(self._first)):
            self._first = self.learning.first_picks(now.taken, now.question.names)
        # Doubt cannot lead to a class that has no label yet, so go on exploring while they turn up.
        first = dict.fromkeys((row for row in self._first if row not in taken), "")
        if labels is None or (first and len(labels.rows) < 8 + 2 * len(now.question.names)):
            self.picks = first
        else:
            self.picks = self.learning.picks(labels, now.taken)

    def _judge(self, now: Snapshot) -> None:
        assert self.learning
        labels = self._labels(now)
        self.verdict = self.learning.verdict(labels) if labels else Verdict(None, [], [], [])
        if self.verdict.point:
            self._record(self.verdict.point)

    def _labels(self, now: Snapshot) -> Labels | None:
        """None, if there is nothing to tell apart yet."""
        texts, task = list(now.labels.values()), now.question.task(now.labels.values())
        are_numbers = isinstance(task, Regression)
        if len(texts) < _FEWEST_LABELS or len(set(texts)) < 2 or task.num_outputs + are_numbers < 2:
            return None
        targets = task.targets(self._items.with_labels(texts), Notices())
        task = task.fitted(targets) if isinstance(task, Regression) else task
        return Labels(task, np.array(list(now.labels)), targets, tuple(now.added))
