"""What format 1 stored opens, whole: a data set, paused runs, and a finished model."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ladder import LadderClassifier
from ladder.data import H5PYDataset
from tests.support import logged_metrics

STORED = Path(__file__).with_name("format_1")


@pytest.fixture(autouse=True)
def _copies(ladder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_predicts_as_recorded(ladder, model, tolerance):
    ladder("predict", model, "new.csv", "-o", "found.csv")
    found, recorded = pd.read_csv("found.csv"), pd.read_csv("recorded.csv")
    pd.testing.assert_frame_equal(found, recorded, atol=tolerance)


def test_the_model_predicts_as_it_did(ladder):
    assert_predicts_as_recorded(ladder, "model.h5", 1e-4)
    classes = [name[2:] for name in pd.read_csv("recorded.csv") if name.startswith("p_")]
    assert list(LadderClassifier.load("model.h5").classes_) == classes


def test_the_paused_run_resumes_to_that_model(ladder):
    before = logged_metrics(Path("paused"))
    assert ladder.json("resume", "paused")["status"] == "finished"
    assert before and logged_metrics(Path("paused"))[: len(before)] == before
    assert_predicts_as_recorded(ladder, "paused", 2e-3)


def test_the_data_set_holds_its_rows():
    with H5PYDataset("table.hdf5", ("train",)) as table:
        rows = table.get_data(np.arange(table.num_examples))
    assert rows["features"].shape == (200, 9)
    assert np.bincount(rows["targets"].ravel() + 1).tolist() == [160, 10, 10, 10, 10]


@pytest.mark.parametrize(
    ("run", "data"),
    [
        ("folds", "table.csv"),
        ("pseudo_labels", "images.npz"),
        ("propagation", "sparse.svm"),
        ("patience", "signals.npz"),
    ],
)
def test_each_kind_of_paused_run_ends_as_it_would_have(ladder, monkeypatch, run, data):
    monkeypatch.chdir("runs")
    assert ladder.json("resume", run)["status"] == "finished"
    assert "Resuming from" in ladder.err and "is unused" not in ladder.err
    ladder("predict", run, data, "-o", "found.csv")
    recorded = pd.read_csv(f"{run}.csv")
    pd.testing.assert_frame_equal(pd.read_csv("found.csv")[: len(recorded)], recorded, atol=2e-3)
