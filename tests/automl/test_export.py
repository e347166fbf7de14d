from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

TYPES = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(double)": float}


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
        each.name: frame[[each.name]].to_numpy(TYPES[each.type]) for each in session.get_inputs()
    }
    names = [each.name for each in session.get_outputs()]
    return list(inputs), dict(zip(names, session.run(None, inputs), strict=True))


@pytest.mark.parametrize(
    ("task", "flags"),
    [
        ("classes", ["--num-epochs", 3, "--class-prior", "1,2,3"]),
        ("numbers", ["--learners", "boosting,kernel"]),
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


def test_dates_and_a_skewed_number_are_exported(ladder):
    frame, amount = table(200, 0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(200) * 37 % 700 * 25, "h")
    frame = frame.assign(day=days.where(np.arange(200) != 5))
    frame.assign(label=np.exp(amount[:90])).to_csv("t.csv", index=False)
    assert "logarithms" in ladder(
        "train", "--data", "t.csv", "--learners", "kernel", "--run-dir", "r"
    )
    ladder("predict", "r", "t.csv", "-o", "ours.csv")
    ladder("export", "r", "-o", "model.onnx")
    seconds = (frame.day - pd.Timestamp(0)).dt.total_seconds()
    inputs, theirs = by_onnxruntime("model.onnx", frame.assign(day=seconds))
    ours = pd.read_csv("ours.csv")
    assert "day" in inputs and ours.lower.min() >= 0
    np.testing.assert_allclose(np.hstack([theirs[name] for name in ours]), ours, rtol=1e-4)


def test_what_cannot_be_exported_or_differs_is_refused(ladder, monkeypatch):
    frame, amount = table(60, 0)
    frame.assign(code=1e12 + np.arange(60) * 7 % 60 // 2, label=amount).to_csv("t.csv", index=False)
    words = "train", "--data", "t.csv", "--learners", "kernel", "--run-dir"
    ladder(*words, "fine")
    assert "'code' have more digits" in ladder("export", "fine", "-o", "model.onnx", status=2)
    ladder(*words, "plain", "--ignore-columns", "code")
    monkeypatch.setattr("ladder.columns._scaler.FARTHEST", 0.1)
    assert "differs from the model" in ladder("export", "plain", "-o", "model.onnx", status=2)
    assert not Path("model.onnx").exists()
