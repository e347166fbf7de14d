from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.support import ROOT


def table(rows, seed):
    rng = np.random.RandomState(seed)
    frame = pd.DataFrame(
        {
            "price (€)": rng.lognormal(size=rows).round(3),
            "colour": rng.choice(["red", "grün", "blue", ""], rows),
            "same": 1,
            "flag": rng.choice([0, 1, np.nan], rows),
            "ticked": rng.choice([7, np.nan], rows),
            "depth": np.where(rng.rand(rows) < 0.1, np.nan, rng.randn(rows).round(3)),
        }
    )
    return frame, np.log(frame["price (€)"]) + (frame.colour == "red") + frame.depth.fillna(0)


def by_onnxruntime(path, frame):
    session = onnxruntime.InferenceSession(path)
    inputs = {
        each.name: frame[[each.name]].to_numpy(object if "string" in each.type else np.float32)
        for each in session.get_inputs()
    }
    names = [each.name for each in session.get_outputs()]
    return list(inputs), dict(zip(names, session.run(None, inputs), strict=True))


@pytest.mark.parametrize(
    ("task", "flags"),
    [
        ("classes", ["--num-epochs", 3, "--class-prior", "1,2,3"]),
        ("numbers", ["--learners", "forest,boosting,linear,kernel,graph,propagation"]),
        (
            "classes",
            [
                "--encoder-layers",
                "5-4-3",
                "--act",
                "linear-leakyrelu-softplus-relu",
                "--denoising-cost-x",
                0,
            ],
        ),
    ],
)
def test_onnxruntime_predicts_from_raw_cells_as_we_do(ladder, task, flags):
    frame, amount = table(200, 0)
    label = amount if task == "numbers" else pd.cut(amount, [-9, -0.3, 0.9, 9], labels=list("abc"))
    frame.assign(label=label[:90]).to_csv("train.csv", index=False)
    new = table(300, 1)[0]
    new.loc[0, ["colour", "depth"]] = "pink", 1e6
    new.loc[1:2, "colour"] = " red", "BLUE"
    new.to_csv("new.csv", index=False)
    ladder("train", "--data", "train.csv", "--run-dir", "run", *flags)
    ladder("predict", "run", "new.csv", "-o", "ours.csv")
    ladder("export", "run/model.h5", "-o", "model.onnx")
    (inputs, theirs), ours = by_onnxruntime("model.onnx", new), pd.read_csv("ours.csv")
    assert inputs == ["price (€)", "colour", "flag", "ticked", "depth"]
    if task == "numbers":
        np.testing.assert_allclose(np.hstack([theirs[name] for name in ours]), ours, atol=1e-5)
    else:
        np.testing.assert_allclose(theirs["probabilities"], ours.iloc[:, 2:], atol=1e-5)
        assert theirs["label"].tolist() == ours.prediction.tolist()


def test_a_model_of_the_first_release_is_exported(ladder):
    ladder("export", ROOT / "tests/release/format_1/model.h5", "-o", "model.onnx")
    new, recorded = (
        pd.read_csv(ROOT / f"tests/release/format_1/{n}.csv") for n in ("new", "recorded")
    )
    found = by_onnxruntime("model.onnx", new)[1]["probabilities"]
    np.testing.assert_allclose(found, recorded.filter(like="p_"), atol=1e-4)


def test_what_cannot_be_exported_or_differs_is_refused(ladder, monkeypatch):
    frame, amount = table(60, 0)
    frame.assign(day=pd.date_range("2020-01-01", periods=60), label=amount).to_csv(
        "t.csv", index=False
    )
    words = "train", "--data", "t.csv", "--learners", "kernel", "--run-dir"
    ladder(*words, "dated")
    assert "'day' hold dates" in ladder("export", "dated", "-o", "model.onnx", status=2)
    ladder(*words, "plain", "--ignore-columns", "day")
    monkeypatch.setattr("ladder.artifacts._export._FARTHEST", 0.1)
    assert "differs from the model" in ladder("export", "plain", "-o", "model.onnx", status=2)
    assert not Path("model.onnx").exists()
