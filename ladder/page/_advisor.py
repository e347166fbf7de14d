"""Learns in the background, so that no key waits for a fit."""

import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ladder.automl import pretrained_for
from ladder.base import BadInput, Settings, StateDict, kept_off_the_terminal, logger
from ladder.config import Config
from ladder.features import read_dataset
from ladder.io import Notices
from ladder.page._items import Items
from ladder.page._learning import Labels, Learning, Verdict
from ladder.page._question import Question
from ladder.tasks import Regression

#: The estimate takes longer than the picks, and leaves them the cores for this long in between.
_REST_SECONDS = 1.0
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
        self._changed, self._ending = threading.Condition(), threading.Event()
        self.learning: Learning | None = None
        self.picks: dict[int, str] = {}
        self.verdict = Verdict(None, [], [])
        self.picked = self.judged = -1
        self.failure = ""
        self._first: list[int] | None = None

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def stop(self) -> None:
        """A fit under way ends first. Embedding would take too long, and is left behind."""
        self._ending.set()
        self.wake()
        if self.is_alive():
            self.join(30 if self.learning else 3)

    def update(self, *, estimate: bool) -> None:
        """At once, for a script that does not start the thread."""
        if not self.learning:
            self._read()
        (self._judge if estimate else self._pick)(self._snapshot())

    def run(self) -> None:
        self._guarded(self._read)
        if self.learning:
            (judging := threading.Thread(target=self._keep_judging, daemon=True)).start()
            while now := self._newer_than(self.picked):
                self._guarded(self._pick, now)
                self.picked = now.version
            judging.join()

    def _keep_judging(self) -> None:
        while now := self._newer_than(self.judged):
            self._guarded(self._judge, now)
            self.judged = now.version
            self._ending.wait(_REST_SECONDS)

    def _newer_than(self, version: int) -> Snapshot | None:
        """It waits for one, or for the end."""
        while not self._ending.is_set():
            if (now := self._snapshot()).version > version:
                return now
            with self._changed:  # A change just before this is seen after the timeout.
                self._changed.wait(0.25)
        return None

    def _guarded(self, work: Callable[..., None], *arguments: Snapshot) -> None:
        """Labelling goes on whatever happens here."""
        try:
            with kept_off_the_terminal(logger, bool(arguments)):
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
        self.verdict = self.learning.verdict(labels) if labels else Verdict(None, [], [])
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
