"""What a user does, by documented commands and names alone, on `$DEVICE`. It prints its figures.

python experiments/users_path.py table|estimators|photos|texts [EFFORT]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
sys.path.insert(1, str(ROOT))
EFFORT = sys.argv[2] if len(sys.argv) > 2 else "normal"

Figures = dict[str, object]


def ladder(*words: object) -> str:
    command = [sys.executable, ROOT / "run.py", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def train(data: object, *flags: object) -> Figures:
    words = "--data", data, "--effort", EFFORT, "--run-dir", "run", "--json"
    result = json.loads(ladder("train", *words, *flags))
    assert result["status"] == "finished" and result["device"].startswith(os.environ["DEVICE"])
    return {key: result[key] for key in ("device", "estimated_error_percent")}


def predict(data: object, *flags: object) -> pd.DataFrame:
    ladder("predict", "run", data, "-o", "predictions.csv", *flags)
    return pd.read_csv("predictions.csv")


def table() -> Figures:
    figures = train(ROOT / "data" / "sample_train.csv", "--id-column", "id")
    new = ROOT / "data" / "sample_new.csv"
    here, on_cpu = (predict(new, *flags).filter(regex="^p_") for flags in ([], ["--device", "cpu"]))
    difference = float(abs(here - on_cpu).to_numpy().max())
    assert len(here) == len(pd.read_csv(new)) and difference < 0.02, difference
    ladder("export", "run", "-o", "model.onnx")  # It compares its answers with the model's.
    size = Path("model.onnx").stat().st_size
    return figures | {"largest_difference_from_cpu": difference, "onnx_bytes": size}


def estimators() -> Figures:
    from sklearn.datasets import load_wine, make_regression
    from sklearn.model_selection import cross_val_score

    from ladder import LadderClassifier, LadderRegressor

    wine = load_wine(return_X_y=True)
    classifier = LadderClassifier(effort=EFFORT, random_state=0)
    accuracy = cross_val_score(classifier, *wine, cv=2, n_jobs=2, error_score="raise").mean()
    x, y = make_regression(400, 5, n_informative=5, random_state=0)
    regressor = LadderRegressor(effort=EFFORT, random_state=0)
    r2 = regressor.fit(x, np.where(np.arange(400) < 100, y, np.nan)).score(x[100:], y[100:])
    assert accuracy > 0.85 and r2 > 0.8, (accuracy, r2)
    return {"accuracy_in_two_workers": accuracy, "r2": r2}


def photos() -> Figures:
    from tests.tiny_networks import save_network, save_photos

    save_photos(Path("photos"), 10)
    save_photos(Path("new"), 10, seed=1)
    figures = train("photos", "--pretrained", save_network(Path("network").absolute(), "dinov2"))
    found = predict("new")  # Its first column has the files' names, whose even numbers are red.
    is_red = found.iloc[:, 0].str.extract(r"(\d+)\.png")[0].astype(int) % 2 == 0
    accuracy = ((found["prediction"] == "red") == is_red).mean()
    assert accuracy > 0.8, accuracy
    return figures | {"accuracy": accuracy}


def texts() -> Figures:
    from tests.tiny_networks import save_network, sentences

    topics = np.arange(200) % 2
    names = np.array(["fruit", "car"])[topics]
    labels = np.where(np.arange(200) < 60, names, "")
    pd.DataFrame({"text": sentences(topics), "label": labels}).to_csv("texts.csv", index=False)
    pd.DataFrame({"text": sentences(topics, seed=1)}).to_csv("new.csv", index=False)
    figures = train("texts.csv", "--pretrained", save_network(Path("network").absolute(), "bert"))
    accuracy = (predict("new.csv")["prediction"] == names).mean()
    assert accuracy > 0.8, accuracy
    return figures | {"accuracy": accuracy}


JOBS = {job.__name__: job for job in (table, estimators, photos, texts)}

if __name__ == "__main__":
    os.environ.setdefault("DEVICE", "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(json.dumps(JOBS[sys.argv[1]]()))
