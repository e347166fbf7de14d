"""Changes to a table or to its files of labels between two rounds."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladder.config import ReadOptions
from ladder.labels import gather_labels
from ladder.table import ReadRequest, read_table

pytestmark = pytest.mark.usefixtures("ladder")


def rows(seed=0, count=100):
    rng = np.random.RandomState(seed)
    table = pd.DataFrame(rng.randn(count, 3).round(3), columns=["a", "b", "c"])
    table = table.assign(site=rng.choice(["x", "y"], count), country="DE", label="")
    return table.assign(id=np.arange(count) + 1)


def truth(table):
    return np.where(table.a > 0, "good", "bad")


def gathered(table, *files, history=None, **options):
    table.to_csv("table.csv", index=False)
    request = ReadRequest(ReadOptions(id_column="id", **options))
    return gather_labels(read_table("table.csv", request), files, history)


def first_round(table, name="round.csv"):
    table[:20].assign(label=truth(table[:20])).to_csv(name, index=False)


@pytest.mark.parametrize("change", ["sort", "delete", "all new"])
def test_labels_follow_the_cells_when_ids_are_given_out_again(change):
    first_round(table := rows())
    changed = {"sort": table.sort_values("b"), "delete": table.drop(3), "all new": rows(1)}[change]
    changed = changed.assign(id=np.arange(len(changed)) + 1)
    labels = gathered(changed, "round.csv").column.texts.to_numpy()
    expected = np.where((changed.index < 20) & (change != "all new"), truth(changed), "")
    assert labels.tolist() == expected.tolist()


def test_an_id_holds_though_some_columns_are_put_in_new_units():
    first_round(table := rows())
    labels = gathered(table.assign(a=table.a * 100, b=table.b + 5), "round.csv").column.texts
    assert labels[:20].to_list() == truth(table[:20]).tolist()


@pytest.mark.parametrize(
    ("typed", "options", "expected"),
    [("unsure", {}, "unsure"), ("NA", {}, "bad"), ("NA", {"keep_labels": ("NA",)}, "NA")],
)
def test_what_is_typed_in_the_table_is_newer_unless_it_is_a_blank(typed, options, expected):
    Path("round.csv").write_text("id,label\n1,bad\n")
    history = gathered(table := rows(), "round.csv", **options).history
    table.loc[0, "label"] = typed
    for _ in range(2):
        labels = gathered(table, "round.csv", history=history, **options)
        history = labels.history
        assert labels.column.texts[0] == expected


def test_a_renamed_file_is_no_newer_than_it_was():
    Path("one.csv").write_text("id,label\n1,good\n2,good\n")
    Path("two.csv").write_text("id,label\n1,bad\n")
    history = gathered(rows(), "one.csv", "two.csv").history
    Path("one.csv").rename("first.csv")
    assert gathered(rows(), "first.csv", "two.csv", history=history).column.texts[0] == "bad"


def test_guesses_are_never_labels_and_a_run_s_own_files_are_not_dropped(ladder):
    table = rows()
    table.assign(label=np.where(table.id > 95, truth(table), "")).to_csv("t.csv", index=False)
    first_round(table)
    train = "train", "--data", "t.csv", "--id-column", "id", "--learners", "kernel"
    ladder(*train, "--effort", "quick", "--labels", "round.csv", "--run-dir", "run")
    ladder("fill", "run", "-o", "filled.csv")
    assert ladder.json("evaluate", "run", "--data", "filled.csv")["examples"] == 25
    assert gathered(table, "filled.csv").column.is_filled.sum() == 25

    def given(*words):
        ladder("fill", "run", *words)
        return pd.read_csv(io.StringIO(ladder.out)).label_source.eq("given").sum()

    Path("more.csv").write_text("id,label\n50,good\n")
    assert given("--labels", "more.csv") == 26
    ladder("doubt", "run", "-o", "doubts.csv")
    table.assign(label=np.where(table.id > 96, truth(table), "")).to_csv("t.csv", index=False)
    assert given("--labels", "doubts.csv") == 24  # Its unchanged line does not bring one back.

    table.assign(label=truth(table)).to_csv("whole.csv", index=False)
    assert given("--data", "whole.csv", "--reasons", 1, "--target-error", "5%") == 100
    rows(1).assign(a=lambda new: new.a / 3 + 1.5).to_csv("moved.csv", index=False)
    assert "'a' is higher" in ladder("fill", "run", "--data", "moved.csv", "--target-error", "20%")
    assert pd.read_csv(io.StringIO(ladder.out)).label.isna().all()
