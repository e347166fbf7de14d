"""Weeks of work on one table, played at random. `LADDER_STEPS` sets how many steps in all."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import ladder
from ladder.config import ReadOptions
from ladder.labels import PAGE, History, Label, LabelBook, gather_labels
from ladder.table import ReadRequest, read_table

CLASSES = ("keep", "scrap", "redo")
STEPS_A_TABLE = 25
QUICKLY = {"learners": "kernel", "num_epochs": 1, "teaching_rounds": 1, "folds": 0}
picks, classes = st.integers(0, 10_000), st.sampled_from(CLASSES)


class WeeksOfWork(RuleBasedStateMachine):
    """A row is told here by its `width`, which nobody changes.

    Attributes:
        expected: The newest label of each row.
        changed: The rows that were labelled since the last training. A second label in another
            place could not be told to be the newer, so these rows are left alone.
    """

    @initialize(has_ids=st.booleans(), seed=picks)
    def begin(self, has_ids, seed):
        self.folder = Path(tempfile.mkdtemp())
        self.path, self.run = self.folder / "table.csv", self.folder / "run"
        self.page = self.folder / "labels.csv"
        self.rng, self.options = np.random.RandomState(seed), {"id_column": "id"} if has_ids else {}
        self.count, self.rounds, self.changed, self.dialect = 0, [], set(), {}
        self.table = self.new_rows(60)
        self.table.loc[:11, "label"] = CLASSES * 4
        self.first = set(self.table.width[:12])
        self.expected = dict(zip(self.table.width[:12], CLASSES * 4, strict=True))
        self.save()
        self.train()

    def teardown(self):
        if hasattr(self, "folder"):
            shutil.rmtree(self.folder)

    def new_rows(self, count):
        numbers = np.arange(self.count, self.count + count)
        self.count += count
        rows = pd.DataFrame(self.rng.randn(count, 3).round(3), columns=["depth", "mass", "gloss"])
        rows = rows.assign(width=numbers * 7 % 1009 + 0.25, note="plain", label="")
        return rows.assign(id=[f"{n:04}" for n in numbers]) if self.options else rows

    def save(self):
        self.table = self.table.reset_index(drop=True)
        self.table.to_csv(self.path, index=False, **self.dialect)

    def files(self):
        return [str(path) for path in [*self.rounds, self.page] if self.holds_labels(path)]

    @staticmethod
    def holds_labels(path):
        return path.exists() and (read_file(path)[0].label != "").any()

    def read(self):
        return read_table(self.path, ReadRequest(ReadOptions(**self.options), keeps_spelling=True))

    def free_row(self, pick):
        """Return a row whose label may be changed now. The first keep every class in use."""
        rows = np.flatnonzero(~self.table.width.isin(self.changed | self.first))
        return int(rows[pick % len(rows)])

    def label(self, width, label):
        self.expected[width] = label
        self.changed.add(width)

    @rule(pick=picks, label=classes)
    def label_in_the_table(self, pick, label):
        if self.table.label[row := self.free_row(pick)] != label:
            self.table.loc[row, "label"] = label
            self.label(self.table.width[row], label)
            self.save()

    @rule(pick=picks, label=classes)
    def label_in_the_page(self, pick, label):
        row, book = self.free_row(pick), LabelBook(self.page, self.read())
        if row not in book.labels or book.labels[row].text != label:
            book.save({**book.labels, row: Label(label, PAGE, in_table=self.table.label[row])})
            self.label(self.table.width[row], label)

    @precondition(lambda self: len(self.rounds) < 4)
    @rule(labels=st.lists(classes, min_size=4, max_size=4))
    def label_a_round(self, labels):
        path = self.folder / f"round{len(self.rounds)}.csv"
        ladder.suggest(self.run, n=4, output=path, labels=self.files())
        lines, dialect = read_file(path)
        for width, label in zip(widths_in(lines), labels, strict=True):
            assert width not in self.expected
            self.label(width, label)
        lines.assign(label=labels).to_csv(path, index=False, **dialect)
        self.rounds.append(path)

    @precondition(lambda self: self.rounds)
    @rule(pick=picks, label=classes)
    def correct_a_round(self, pick, label):
        lines, dialect = read_file(path := self.rounds[pick % len(self.rounds)])
        width = widths_in(lines)[line := pick // 7 % len(lines)]
        is_there = width in set(self.table.width)
        if is_there and width not in self.changed and lines.label[line] != label:
            lines.loc[line, "label"] = label
            lines[::-1].to_csv(path, index=False, **dialect)
            self.label(width, label)

    @rule(column=st.sampled_from(["depth", "mass", "label"]), ascending=st.booleans())
    def sort(self, column, ascending):
        self.table = self.table.sort_values(column, ascending=ascending)
        self.save()

    @rule(at_the_top=st.booleans())
    def append(self, at_the_top):
        parts = [self.new_rows(5), self.table]
        self.table = pd.concat(parts if at_the_top else parts[::-1])
        self.save()

    @rule(pick=picks)
    def delete_a_labelled_row(self, pick):
        if widths := sorted(self.expected.keys() - self.first):
            del self.expected[width := widths[pick % len(widths)]]
            self.table = self.table[self.table.width != width]
            self.save()

    @rule(pick=picks)
    def mend_a_labelled_row(self, pick):
        width = sorted(self.expected)[pick % len(self.expected)]
        self.table.loc[self.table.width == width, "mass"] = round(self.rng.randn(), 3)
        self.save()

    @rule(marks=st.sampled_from([",.", ";,", "\t."]), digits=st.sampled_from([None, "%.5f"]))
    def save_in_another_program(self, marks, digits):
        self.dialect = {"sep": marks[0], "decimal": marks[1], "float_format": digits}
        self.table = self.table[self.rng.permutation(self.table.columns)]
        self.save()

    @rule()
    def train(self):
        files = {"data": self.path, "labels": self.files(), "run_dir": self.run}
        ladder.train(**files, **self.options, **QUICKLY, overwrite=True)
        self.changed = set()

    @rule()
    def fill(self):
        try:
            rows = pd.DataFrame(ladder.fill(self.run, labels=self.files()))
        except ladder.BadInput as error:
            assert "changed too much" in str(error) and self.changed
            return
        labels = dict(zip(widths_in(rows), rows.label, strict=True))
        assert list(labels) == list(self.table.width) and all(labels.values())
        given = widths_in(rows[rows.label_source == "given"])
        assert {width: labels[width] for width in given} == self.expected

    @invariant()
    def every_label_is_on_its_row(self):
        """Everything is read from the files again, as after a restart."""
        history = History.load(self.run / "label_history.h5")
        texts = gather_labels(self.read(), self.files(), history).column.texts
        labels = zip(self.table.width, texts, strict=True)
        assert {width: label for width, label in labels if label} == self.expected


def read_file(path):
    header = path.read_text("utf-8-sig").partition("\n")[0]
    dialect = {"sep": max(",;\t", key=header.count)}
    return pd.read_csv(path, dtype=str, keep_default_na=False, **dialect), dialect


def widths_in(lines):
    return [float(str(width).replace(",", ".")) for width in lines.width]


TestWeeksOfWork = WeeksOfWork.TestCase
TestWeeksOfWork.settings = settings(
    max_examples=int(os.getenv("LADDER_STEPS", "100")) // STEPS_A_TABLE,
    stateful_step_count=STEPS_A_TABLE,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
