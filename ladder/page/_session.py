"""One person's labelling of one file. Every change is on disk before it counts."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ladder import migrations, storage
from ladder.active import RANDOM_EVERY
from ladder.automl import pretrained_for
from ladder.base import BadInput, SavedState, Settings, StateDict, only_messages_from
from ladder.config import Config
from ladder.data import fingerprint_rows
from ladder.labels import (
    CHOSEN,
    PAGE,
    RANDOM,
    Label,
    LabelBook,
    gather_labels,
    random_order,
    says_no_label,
)
from ladder.page._advisor import Advisor, Snapshot
from ladder.page._cards import Cards
from ladder.page._finishing import Finishing
from ladder.page._question import SKIPPED, Question
from ladder.schema import infer_task
from ladder.table import Notices, ReadRequest, read_table
from ladder.tasks import TASKS, AnyLabel, Task

_FORMAT = storage.Format("ladder-labelling", 2)
#: A row that one tab has been given goes to no other for so long.
_LEASE_SECONDS, _ALIKE = 600, 11


class Session(ExitStack):
    """It holds its folder's lock, and learns, until it is closed.

    A tab names a row by its number and its key, so a tab that outlives a change of the table, and a
    restart, still labels the row that it shows.

    Attributes:
        token: The secret in the page's address. It lasts, so an open tab outlives a restart.
        version: It grows with each change.
        private: A folder that only the user can read.
    """

    def __init__(self, folder: Path, settings: Settings, classes: Sequence[str] = ()) -> None:
        super().__init__()
        config, self._lock = (
            Config.of({"pretrained": pretrained_for(settings), **settings}),
            threading.RLock(),
        )
        with only_messages_from(logging.ERROR):
            table = read_table(
                config.files.data or "", ReadRequest(config.reading, keeps_spelling=True)
            )
            self._in_table = gather_labels(table)
        if table.array:
            raise BadInput(
                f"The page shows tables, texts and photos, and {table.origin} holds arrays."
            )
        self.table, self.cards = table, Cards(table)
        self.private, file = folder / "labelling", folder / "labels.csv"
        if file.exists() and file.samefile(table.source.path or ""):
            raise BadInput(f"{file} is where the page keeps labels. Give another `run_dir`.")
        self._leases: dict[int, tuple[str, float]] = {}
        self._picked: dict[int, str] = {}
        self._order, self.version = random_order(table).tolist(), 0
        self._table_digest = fingerprint_rows(table.keys)
        with ExitStack() as opening:
            with suppress(OSError):  # Windows heeds a mode only here. The lock reports a failure.
                self.private.mkdir(0o700, parents=True)
            opening.enter_context(storage.locked_folder(self.private))
            self.private.chmod(0o700)
            self._open(file, classes)
            self.push(opening.pop_all())
        self.finishing = Finishing(folder, self.private, settings)
        self.advisor = Advisor(self._in_table, settings, self._snapshot, self._record)
        self.callback(self.advisor.stop)
        self.callback(self.finishing.stop)

    def state(self) -> StateDict:
        with self._lock:
            trouble = ""
            try:
                self._refresh()
            except BadInput as error:  # It is said until the person has mended the file.
                trouble = str(error)
            advisor, labels, verdict = self.advisor, self._labels(), self.advisor.verdict
            counts = Counter[str]()
            for label, count in Counter(labels.values()).items():
                counts.update(dict.fromkeys(self._question.parts(label), count))
            return {
                "title": Path(self.table.source.path or "").resolve().name,
                "table": self._table_digest,
                "kind": self._question.kind,
                "separator": self._question.separator,
                "classes": [{"name": n, "count": counts[n]} for n in self._question.names],
                "rows": len(self.table),
                "labelled": len(labels),
                "reading": advisor.learning is None and not advisor.failure,
                "learning": advisor.learning is not None and advisor.judged < self.version,
                "picking": advisor.picked < self.version,
                "failure": trouble or advisor.failure,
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
                self._picked[item["row"]] = item["picked"]
                found.append(item)
            return found

    def alike(self, item: SavedState) -> list[StateDict]:
        """Return free rows that are like the one with this `row` and `key`."""
        with self._lock:
            row, taken, learning = self._row_of(item), list(self._taken()), self.advisor.learning
        rows = learning.picker.alike(row, taken, _ALIKE).tolist() if learning else []
        return [self._item(other, picked=CHOSEN) for other in rows]

    def doubts(self) -> list[StateDict]:
        with self._lock:
            labels, doubts = self._labels(), self.advisor.verdict.doubts
            return [self._item(r, guess) for r, guess in doubts if labels.get(r, guess) != guess]

    def label(self, changes: Sequence[SavedState]) -> None:
        """Save labels. A blank takes one back.

        Args:
            changes: Each has an item's `row`, `key` and `picked`, its new `label`, and what that
            `was`.
        """
        with self._lock:
            self._refresh()
            given, skipped = dict(self._book.labels), set(self._skipped)
            for change in changes:
                row, label = self._row_of(change), self._checked(change["label"])
                is_free = (now := self._label_of(row)) in (label, "", SKIPPED)
                if label == SKIPPED and not is_free:  # Another tab has labelled it meanwhile.
                    continue
                if not is_free and now != self._checked(change["was"]):
                    raise BadInput(
                        f"Another tab or an edit has labelled row {row + 1} {now!r}, which stays."
                    )
                earlier = given.pop(row, None)
                skipped.discard(row)
                if label == SKIPPED:
                    skipped.add(row)
                elif label:
                    picked = (
                        change.get("picked") if change.get("picked") in (RANDOM, CHOSEN) else None
                    )
                    picked = earlier.picked if earlier else picked or self._picked.get(row, "")
                    given[row] = self._new_label(row, label, picked)
            self._store(given, skipped)

    def add_class(self, typed: str) -> str:
        with self._lock:
            name = self._question.known(typed) or self._question.new_name(typed, self._kept)
            self._ask(self._question.with_names([name]))
            return self._question.known(name) or name

    def rename_class(self, old: str, typed: str) -> None:
        """To another class's name, it joins the two. The user's own file is left as it is."""
        with self._lock:
            self._refresh()
            before, name = self._question, self._question.new_name(typed, self._kept)
            if old not in before.names:
                raise BadInput(f"There is no class {old!r}.")
            name = name if before.known(name) == old else before.known(name) or name
            names = dict.fromkeys(name if each == old else each for each in before.names)
            after, changed = replace(before, names=tuple(names)), {}
            for row, label in self._labels().items():
                if old in (parts := before.parts(label)):
                    renamed = (name if part == old else part for part in parts)
                    picked = self._book.labels[row].picked if row in self._book.labels else ""
                    text = after.checked(after.separator.join(renamed))
                    changed[row] = self._new_label(row, text, picked)
            self._store(self._book.labels | changed, self._skipped)
            self._ask(after)

    def ask_for(self, kind: str) -> None:
        with self._lock:
            if self._labels() or kind not in TASKS:
                raise BadInput("The kind of label can change only before the first one.")
            names = self._question.names if TASKS[kind].most_names else ()
            self._ask(replace(self._question, kind=kind, names=names))

    def finish(self, target_error: float | None) -> None:
        with self._lock:
            self._refresh()
            if not self._question.can_be_learnt(texts := self._labels().values()):
                raise BadInput("A model needs labels with at least two classes, tags or numbers.")
            labels = self._book.path if self._book.labels else None
            self.finishing.start(self._question.task(texts), labels, target_error)

    def _open(self, file: Path, classes: Sequence[str]) -> None:
        stored: SavedState = {}
        with suppress(FileNotFoundError, storage.Damaged):  # The labels give most of it again.
            if (path := self.private / "state.h5").exists():
                stored = migrations.upgraded_labelling(storage.load(path, _FORMAT), self.table)
        self.token: str = stored.get("token") or secrets.token_urlsafe(24)
        self._history: list[StateDict] = stored.get("history", [])
        self._book, own, options = (
            LabelBook(file, self.table),
            self._own_labels(),
            self.table.options,
        )
        question = (
            Question(**stored["question"]) if stored else Question.of(self._in_table, own.values())
        )
        if options.task and not self._book.labels:
            question = replace(question, kind=options.task)
        self._kept = options.keep_labels
        if question.most_names:
            question = question.with_names(question.new_name(name, self._kept) for name in classes)
        self._question, self._own = question, own
        self._adopt_labels()
        skipped = np.isin(self.table.keys, np.array(stored.get("skipped_keys", ()), np.uint64))
        self._skipped = set(np.flatnonzero(skipped).tolist()) - self._labels().keys()
        self._save(self._question, self._skipped)
        if file.exists():
            with suppress(
                storage.InUse
            ):  # The rows' numbers are brought up to date with the next label.
                self._book.save(self._book.labels)

    def _own_labels(self) -> dict[int, str]:
        """The table's own labels, by row."""
        column = self._in_table.column
        task: Task = AnyLabel()
        with suppress(BadInput), only_messages_from(logging.ERROR):  # There may be too few yet.
            task = infer_task(self._in_table)
        targets = task.targets(column, self.table.options.unlabeled_value, Notices(silent=True))
        rows = np.flatnonzero(task.has_label(targets))
        texts = column.take(rows).texts_with_mark(self.table.decimal)
        return dict(zip(rows.tolist(), texts, strict=True))

    def _adopt_labels(self) -> None:
        """Take in the classes of labels that were typed elsewhere, and their usual spelling."""
        question, texts = self._question, set(self._labels(as_typed=True).values())
        self._question = question.with_names(sorted({n for t in texts for n in question.parts(t)}))
        self._spellings = {text: self._as_in_the_file(text) for text in texts}

    def _refresh(self) -> None:
        """Take in any edit that a person has made to `labels.csv`."""
        if self._book.refresh():
            self._adopt_labels()
            self._changed()

    def _row_of(self, item: SavedState) -> int:
        """Return the row that a tab means, wherever it is now."""
        row, keys = item["row"], self.table.keys
        key = np.uint64(int(item["key"], 16))
        if 0 <= row < len(keys) and key == keys[row]:
            return row
        if not len(copies := np.flatnonzero(keys == key).tolist()):
            raise BadInput("That row has been changed or deleted since this tab showed it.")
        return next((copy for copy in copies if self._label_of(copy) == item.get("was")), copies[0])

    def _new_label(self, row: int, text: str, picked: str) -> Label:
        before = self._label_of(row)
        replaced = "" if before in (SKIPPED, text) else before
        return Label(text, PAGE, picked, replaced, self._in_table.own_label(row))

    def _checked(self, label: str) -> str:
        if label in ("", SKIPPED):
            return label
        return self._question.checked(label, self.table.decimal)

    def _as_in_the_file(self, label: str) -> str:
        """The file's reader has settled what typing would leave in doubt."""
        with suppress(BadInput):
            return self._checked(label)
        return label

    def _next(self) -> StateDict | None:
        taken = self._taken() | self._leases.keys()
        drawn = next((row for row in self._order if row not in taken), None)
        if drawn is None:
            return None
        picked = {row: self._picked.get(row, "") for row in self._skipped | self._leases.keys()}
        picked |= {row: label.picked for row, label in self._book.labels.items() if label.picked}
        picks, count = self.advisor.picks, sum(how == RANDOM for how in picked.values())
        row = next((row for row in picks if row not in taken), None)
        if row is None or RANDOM_EVERY * count <= sum(map(bool, picked.values())):
            return self._item(drawn, picked=RANDOM)
        return self._item(row, picks[row], CHOSEN)

    def _item(self, row: int, guess: str = "", picked: str = "") -> StateDict:
        if not self._question.most_names:
            guess = guess.replace(".", self.table.decimal or ".")
        return {
            "row": row,
            "key": f"{self.table.keys[row]:x}",
            "table": self._table_digest,
            "cells": self.cards.cells(row),
            "label": self._label_of(row),
            "guess": guess,
            "picked": picked,
            "random": picked == RANDOM,
        }

    def _label_of(self, row: int) -> str:
        label = self._book.labels.get(row)
        text = label.text if label else self._own.get(row, "")
        return self._spellings.get(text, text) or SKIPPED * (row in self._skipped)

    def _labels(self, *, as_typed: bool = False) -> dict[int, str]:
        labels = self._own | {row: label.text for row, label in self._book.labels.items()}
        kept = {
            row: text
            for row, text in labels.items()
            if text in self._kept or not says_no_label(text)
        }
        return kept if as_typed else {row: self._spellings.get(t, t) for row, t in kept.items()}

    def _taken(self) -> set[int]:
        return self._own.keys() | self._book.labels.keys() | self._skipped

    def _store(self, given: Mapping[int, Label], skipped: set[int]) -> None:
        if skipped != self._skipped:
            self._save(self._question, skipped)
            self._skipped = skipped
        if given != self._book.labels:
            self._book.save(given)
        self._changed()

    def _ask(self, question: Question) -> None:
        self._save(question, self._skipped)
        self._question = question
        self._adopt_labels()
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self.advisor.wake()

    def _save(self, question: Question, skipped: set[int]) -> None:
        contents = {"token": self.token, "question": asdict(question), "history": self._history}
        keys = self.table.keys[sorted(skipped)].tolist()
        storage.save(self.private / "state.h5", _FORMAT, contents | {"skipped_keys": keys})

    def _snapshot(self) -> Snapshot:
        with self._lock:
            picked = {row: label.picked for row, label in self._book.labels.items() if label.picked}
            return Snapshot(
                self.version, self._question, self._labels(), picked, list(self._taken())
            )

    def _record(self, point: StateDict) -> None:
        with self._lock, suppress(OSError):
            self._history = [*(p for p in self._history if p["labels"] < point["labels"]), point]
            self._save(self._question, self._skipped)
