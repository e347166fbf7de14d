"""Frames serve for files, fitted estimators for runs, and any estimator for a learner."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier

import ladder as library


@pytest.fixture
def frame(ladder):
    rng = np.random.RandomState(0)
    frame = pd.DataFrame(rng.randn(300, 3).round(3), columns=["a", "b", "c"])
    return frame.assign(kind=pd.Series(np.where(frame.a > 0, "up", "down")).where(frame.index < 60))


class Broken(BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("planned failure")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_trains_as_its_file_does(frame, kind):
    frame.to_csv("table.csv", index=False)
    data = kind(frame.astype(object).where(frame.notna(), None).to_dict("list"))
    settings = {"label_column": "kind", "learners": "kernel", "verbose": False}
    one = library.train(data=data, run_dir="a", **settings)
    other = library.train(data="table.csv", run_dir="b", **settings)
    assert one.estimated_error_percent == other.estimated_error_percent < 15
    assert library.doubt("a", data=data)[0]["row"] == library.doubt("b")[0]["row"]


def test_a_fitted_estimator_serves_for_a_run(frame):
    learners = ["kernel", "graph", HistGradientBoostingClassifier(), Broken()]
    with pytest.warns(UserWarning, match="Broken is left out.*planned failure"):
        model = library.LadderClassifier(learners=learners).fit(frame[["a", "b", "c"]], frame.kind)
    assert list(model.estimate_["learners"]) == [
        "kernel",
        "graph",
        "HistGradientBoostingClassifier",
    ]
    assert model.classes_.tolist() == ["down", "up"] and list(model.feature_names_in_) == [*"abc"]
    rows = {"data": frame, "label_column": "kind"}
    assert min(row["row"] for row in library.suggest(model, n=25, **rows)) > 60
    assert len(library.doubt(model, **rows)) == 60
    assert library.explain(model, **rows)[0]["column"] == "a"
    assert (pd.DataFrame(library.fill(model, **rows)).kind.eq("up") == (frame.a > 0)).mean() > 0.9
    library.export(model, "model.onnx")
    assert Path("model.onnx").stat().st_size > 1000


def test_a_plugin_names_a_learner(frame, ladder, monkeypatch):
    monkeypatch.setattr("ladder.learners._registry._registered", {})
    monkeypatch.setattr(sys, "path", [".", *sys.path])
    frame.to_csv("table.csv", index=False)
    Path("my_learners.py").write_text(
        "import ladder\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "ladder.register_learner('logistic', LogisticRegression())\n"
    )
    flags = "--label-column", "kind", "--learners", "logistic,kernel", "--plugin", "my_learners"
    assert ladder.json("train", "--data", "table.csv", *flags)["learners"]["logistic"]["weight"]


def test_weights_and_groups_count(frame):
    x, y = frame[["b", "c"]], np.where(np.arange(300) % 2, "odd", "even")
    model = library.LadderClassifier(learners=["boosting"])
    model.fit(x, y, sample_weight=np.where(y == "odd", 20, 1), groups=np.arange(300) // 15)
    assert (model.predict(x + 0.05) == "odd").mean() > 0.7
    assert np.ptp(model.estimate_["estimated_error_interval"]) > 15
