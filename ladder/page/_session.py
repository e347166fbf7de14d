"""One person's labelling of one file. Every change is on disk before it counts."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

from ladder import storage
from ladder.automl import random_order
from ladder.base import BadInput, SavedState, Settings, StateDict
from ladder.config import Config
from ladder.page._advisor import Advisor, Snapshot
from ladder.page._finishing import Finishing
from ladder.page._items import Items
from ladder.page._labels import read_labels, write_labels
from ladder.page._question import SKIPPED, Question
from ladder.tasks import TASKS

_FORMAT = storage.Format("ladder-labelling", 1)
#: One label in so many is drawn at random.
_RANDOM_EVERY = 4
#: A row that one tab has been given goes to no other for so long.
_LEASE_SECONDS, _ALIKE = 600, 11


class Session(ExitStack):
    """It holds its folder's lock, and learns, until it is closed.

    Attributes:
        token: The secret in the page's address. It lasts, so an open tab outlives a restart.
        version: It grows with each change.
        private: A folder that only the user can read.
    """

    def __init__(self, folder: Path, settings: Settings, classes: Sequence[str] = ()) -> None:
        super().__init__()
        config, self._lock = Config.of(settings), threading.RLock()
        self.items = Items.read(Path(config.files.data or ""), config.reading)
        self.private, self._file = folder / "labelling", folder / "labels.csv"
        if self._file.exists() and self._file.samefile(self.items.path):
            raise BadInput(f"{self._file} is where the page keeps labels. Give another `run_dir`.")
        self._leases: dict[int, tuple[str, float]] = {}
        self._order, self.version = random_order(len(self.items)).tolist(), 0
        with ExitStack() as opening:
            with suppress(OSError):  # Windows heeds a mode only here. The lock reports a failure.
                self.private.mkdir(0o700, parents=True)
            opening.enter_context(storage.locked_folder(self.private))
            self.private.chmod(0o700)
            self._open(classes)
            self.push(opening.pop_all())
        self.finishing = Finishing(folder, self.private, settings)
        self.advisor = Advisor(self.items, settings, self._snapshot, self._record)
        self.callback(self.advisor.stop)
        self.callback(self.finishing.stop)

    def state(self) -> StateDict:
        with self._lock:
            advisor, labels, verdict = self.advisor, self._labels(), self.advisor.verdict
            counts = Counter[str]()
            for label, count in Counter(labels.values()).items():
                counts.update(dict.fromkeys(self._question.parts(label), count))
            return {
                "title": self.items.path.resolve().name,
                "kind": self._question.kind,
                "separator": self._question.separator,
                "classes": [{"name": n, "count": counts[n]} for n in self._question.names],
                "rows": len(self.items),
                "labelled": len(labels),
                "reading": advisor.learning is None and not advisor.failure,
                "learning": advisor.learning is not None and advisor.judged < self.version,
                "picking": advisor.picked < self.version,
                "failure": advisor.failure,
                "estimate": verdict.point,
                "history": self._history,
                "fillable": verdict.fillable,
                "finishing": self.finishing.state(),
            }

    def next_items(self, tab: str, held: Sequence[int], count: int) -> list[StateDict]:
        """For a tab that already has the rows `held`."""
        with self._lock:
            now = time.monotonic()
            self._leases = {
                row: (owner, since)
                for row, (owner, since) in self._leases.items()
                if owner != tab and now < since + _LEASE_SECONDS
            } | dict.fromkeys(held, (tab, now))
            found: list[StateDict] = []
            while len(found) < count and (item := self._next()):
                self._leases[item["row"]] = tab, now
                found.append(item)
            return found

    def alike(self, row: int) -> list[StateDict]:
        with self._lock:
            taken, learning = list(self._taken()), self.advisor.learning
        return list(map(self._item, learning.alike(row, taken, _ALIKE))) if learning else []

    def doubts(self) -> list[StateDict]:
        with self._lock:
            labels, doubts = self._labels(), self.advisor.verdict.doubts
            return [self._item(r, guess) for r, guess in doubts if labels.get(r, guess) != guess]

    def label(self, changes: Sequence[SavedState]) -> None:
        """Each has a `row`, its new `label`, and what that `was`. A blank takes a label back."""
        with self._lock:
            given = dict(self._given)
            for change in changes:
                if not 0 <= (row := change["row"]) < len(self.items):
                    raise BadInput(f"There is no row {row + 1}.")
                label, now = self._checked(change["label"]), self._label_of(row)
                is_free = now in (label, "", SKIPPED)
                if label == SKIPPED and not is_free:  # Another tab has labelled it meanwhile.
                    continue
                if not is_free and now != self._checked(change["was"]):
                    raise BadInput(f"Another tab has labelled row {row + 1} {now!r}, which stays.")
                given.pop(row, None)
                given |= {row: label} if label else {}
            self._store(given)

    def add_class(self, typed: str) -> str:
        with self._lock:
            name = self._question.known(typed) or self._question.new_name(typed, self._kept)
            self._ask(self._question.with_names([name]))
            return self._question.known(name) or name

    def rename_class(self, old: str, typed: str) -> None:
        """To another class's name, it joins the two. The user's own file is left as it is."""
        with self._lock:
            before, name = self._question, self._question.new_name(typed, self._kept)
            if old not in before.names:
                raise BadInput(f"There is no class {old!r}.")
            name = name if before.known(name) == old else before.known(name) or name
            names = dict.fromkeys(name if each == old else each for each in before.names)
            after, changed = replace(before, names=tuple(names)), {}
            for row, label in self._labels().items():
                if old in (parts := before.parts(label)):
                    renamed = (name if part == old else part for part in parts)
                    changed[row] = after.checked(after.separator.join(renamed))
            self._store(self._given | changed)
            self._ask(after)

    def ask_for(self, kind: str) -> None:
        with self._lock:
            if self._labels() or kind not in TASKS:
                raise BadInput("The kind of label can change only before the first one.")
            names = () if kind == "regression" else self._question.names
            self._ask(replace(self._question, kind=kind, names=names))

    def finish(self, target_error: float | None) -> None:
        with self._lock:
            texts = set(self._labels().values())
            names = self._question.task(texts).num_outputs if self._question.names else 2
            if min(len(texts), names) < 2:
                raise BadInput("A model needs labels with at least two classes, tags or numbers.")
            labels = self._file if set(self._given.values()) - {SKIPPED} else None
            self.finishing.start(self._question, labels, target_error)

    def _open(self, classes: Sequence[str]) -> None:
        stored: SavedState = {}
        with suppress(FileNotFoundError, storage.Damaged):  # The labels give most of it again.
            if (path := self.private / "state.h5").exists():
                stored = storage.load(path, _FORMAT)
        self.token: str = stored.get("token") or secrets.token_urlsafe(24)
        self._history: list[StateDict] = stored.get("history", [])
        self._given = read_labels(self._file, self.items)
        question = Question(**stored["question"]) if stored else Question.of(self.items)
        if (kind := self.items.options.task) and not self._given:
            question = replace(question, kind=kind)
        self._kept = self.items.options.keep_labels
        if question.kind != "regression":
            question = question.with_names(question.new_name(name, self._kept) for name in classes)
        current = {**self.items.labels, **self._given}
        used = {part for text in set(current.values()) for part in question.parts(text)}
        question = question.with_names(sorted(used))
        self._question, own = question, self.items.labels
        spelt = {text: self._as_in_the_file(text) for text in set(own.values())}
        self._own = {row: spelt[text] for row, text in own.items()}
        skipped = (row for row in stored.get("skipped", ()) if row < len(self.items))
        self._given = {row: SKIPPED for row in skipped if row not in own} | self._given
        self._save(question, self._given)

    def _checked(self, label: str) -> str:
        if label in ("", SKIPPED):
            return label
        return self._question.checked(label, self.items.options.decimal)

    def _as_in_the_file(self, label: str) -> str:
        """The file's reader has settled what typing would leave in doubt."""
        with suppress(BadInput):
            return self._checked(label)
        return label

    def _next(self) -> StateDict | None:
        """The random rows are the start of one shuffle, by which training knows them again."""
        taken = self._taken() | self._leases.keys()
        start = next((at for at, row in enumerate(self._order) if row not in taken), None)
        if start is None:
            return None
        ours = (self._given.keys() - self._own.keys()) | self._leases.keys()
        drawn, picks = sum(row in ours for row in self._order[:start]), self.advisor.picks
        row = next((row for row in picks if row not in taken), None)
        if row is None or _RANDOM_EVERY * drawn <= len(ours):
            return self._item(self._order[start]) | {"random": True}
        return self._item(row, picks[row])

    def _item(self, row: int, guess: str = "") -> StateDict:
        cells = self.items.card(row)
        if self._question.kind == "regression":
            guess = guess.replace(".", self.items.options.decimal or ".")
        return {"row": row, "cells": cells, "label": self._label_of(row), "guess": guess}

    def _label_of(self, row: int) -> str:
        return self._given.get(row) or self._own.get(row, "")

    def _labels(self) -> dict[int, str]:
        return self._own | _without_skips(self._given)

    def _taken(self) -> set[int]:
        return self._own.keys() | self._given.keys()

    def _store(self, given: Mapping[int, str]) -> None:
        now, before = (_without_skips(each) for each in (given, self._given))
        if given.keys() - now.keys() != self._given.keys() - before.keys():
            self._save(self._question, given)
        if now != before:
            write_labels(self._file, self.items, now)
        self._given = dict(given)
        self._changed()

    def _ask(self, question: Question) -> None:
        self._save(question, self._given)
        self._question = question
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self.advisor.wake()

    def _save(self, question: Question, given: Mapping[int, str]) -> None:
        skipped = [row for row, label in given.items() if label == SKIPPED]
        contents = {"token": self.token, "question": asdict(question), "history": self._history}
        storage.save(self.private / "state.h5", _FORMAT, contents | {"skipped": skipped})

    def _snapshot(self) -> Snapshot:
        with self._lock:
            labels, taken = self._labels(), list(self._taken())
            added = list(labels.keys() - self._own.keys())
            return Snapshot(self.version, self._question, labels, added, taken)

    def _record(self, point: StateDict) -> None:
        with self._lock, suppress(OSError):
            self._history = [*(p for p in self._history if p["labels"] < point["labels"]), point]
            self._save(self._question, self._given)


def _without_skips(given: Mapping[int, str]) -> dict[int, str]:
    return {row: label for row, label in given.items() if label != SKIPPED}
