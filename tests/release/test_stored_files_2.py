"""What format 2 stored opens, whole: blends, numbers, texts, a data set with dates, paused runs."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).with_name("format_2")


@pytest.fixture(autouse=True)
def _copies(ladder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_predicts_as_recorded(ladder, model, name, tolerance, *flags):
    ladder("predict", model, "table.csv", "--flag-unusual", "-o", "found.csv", *flags)
    found, recorded = pd.read_csv("found.csv"), pd.read_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(found[: len(recorded)], recorded, atol=tolerance)


@pytest.mark.parametrize("name", ["classes", "numbers", "packed"])
def test_each_model_predicts_as_it_did(ladder, name):
    assert_predicts_as_recorded(ladder, f"{name}.h5", name, 1e-4)
    assert "Estimated error" in ladder("describe", f"{name}.h5")


def test_the_paused_blend_ends_as_it_would_have(ladder, monkeypatch):
    monkeypatch.delattr("ladder.learners._kernel.KernelLearner.fit_once")
    assert ladder.json("resume", "paused")["status"] == "finished"
    assert "Resuming from" in ladder.err
    assert_predicts_as_recorded(ladder, "paused", "paused", 2e-3)


def test_the_run_paused_in_self_training_ends_as_it_would_have(ladder):
    assert ladder.json("resume", "self_training")["status"] == "finished"
    assert "Resuming from" in ladder.err and "now learns its own answers" not in ladder.err
    assert_predicts_as_recorded(ladder, "self_training", "self_training", 2e-3)


def test_the_data_set_trains_as_its_table_does(ladder):
    words = "train", "--learners", "kernel", "--data"
    from_table = ladder.json(*words, "table.csv", "--ignore-columns", "note,amount")
    assert ladder.json(*words, "table.hdf5")["parameters_sha256"] == from_table["parameters_sha256"]
