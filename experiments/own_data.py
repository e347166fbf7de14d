"""Scores `ladder train --data`, with no model flags, beside scikit-learn's classifiers.

    python experiments/own_data.py DATASETS [--only NAME...] [--output FILE]

DATASETS holds tables/satellite and tables/dna (train1.csv to train3.csv, and test.csv) and vowels
(train.npz and test.npz). The files for digits and fashion-mnist are made here; prepare the latter
first. Results already in the output file are kept, so the script can be stopped and run again.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

from ladder.base import format_table
from ladder.datasets import split_rows
from ladder.datasets._named import load_named

NAMES = ("satellite", "dna", "vowels", "digits", "fashion-mnist")
LABELS_AND_DRAWS = {"digits": (50, 3), "fashion-mnist": (100, 1)}
# The graph and self-training peers would take hours on more rows.
PEER_POOL = 10_000


def draws(name: str, datasets: Path, scratch: Path) -> Iterator[tuple[Path, Path]]:
    """The training and the test file of each draw of labels."""
    if name == "vowels":
        yield datasets / name / "train.npz", datasets / name / "test.npz"
    elif name in LABELS_AND_DRAWS:
        data, (labels, count) = load_named(name), LABELS_AND_DRAWS[name]
        np.savez(scratch / "test.npz", x=data.test_x, y=data.test_y)
        for seed in range(1, count + 1):
            sizes = {"labeled_samples": labels, "unlabeled_samples": len(data.train_y)}
            rows = split_rows(data.train_y, 10, dseed=seed, valid_set_size=0, **sizes).labeled
            y = np.full_like(data.train_y, -1)
            y[rows] = data.train_y[rows]
            np.savez(scratch / "train.npz", x=data.train_x, y=y)
            yield scratch / "train.npz", scratch / "test.npz"
    else:
        folder = datasets / "tables" / name
        yield from ((folder / f"train{n}.csv", folder / "test.csv") for n in (1, 2, 3))


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Flat features, and labels as text with "" for none."""
    if path.suffix == ".npz":
        with np.load(path) as file:
            x, y = file["x"], file["y"]
        return x.reshape(len(x), -1), np.where(y == -1, "", y.astype(str))
    table = pd.read_csv(path, dtype={"label": str})
    y = table.pop("label").fillna("").to_numpy(str)
    return table.to_numpy(float), y


def peers(train: Path, test: Path) -> dict[str, float]:
    (x, names), (test_x, test_names) = read(train), read(test)
    classes = np.unique(names[names != ""])
    y = np.where(names == "", -1, np.searchsorted(classes, names))
    scaler = StandardScaler().fit(x)
    labeled = np.flatnonzero(y >= 0)
    pool = np.union1d(labeled, np.arange(min(PEER_POOL, len(y))))
    models = {
        "logistic": (LogisticRegression(max_iter=2000), labeled),
        "SVM": (SVC(), labeled),
        "random forest": (RandomForestClassifier(500, random_state=0), labeled),
        "LabelSpreading": (LabelSpreading("knn", n_neighbors=10), pool),
        "SelfTraining": (SelfTrainingClassifier(LogisticRegression(max_iter=2000)), pool),
    }
    errors = {}
    for name, (model, rows) in models.items():
        with warnings.catch_warnings(action="ignore"):
            predicted = model.fit(scaler.transform(x[rows]), y[rows]).predict(
                scaler.transform(test_x)
            )
        errors[name] = 100 * float((classes[predicted] != test_names).mean())
    return errors


def ours(train: Path, test: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        flags = "--data", train, "--test-data", test, "--run-dir", folder, "--json"
        started = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "ladder", "train", *map(str, flags)],
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    kept = ("estimated_error_percent", "estimated_error_interval", "unlabeled_rows_helped")
    return {"ladder": result["test_error_percent"], "seconds": time.monotonic() - started} | {
        key: result[key] for key in kept
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--output", type=Path, default=Path("results/own_data.json"))
    args = parser.parse_args()
    args.output.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(args.output.read_text()) if args.output.exists() else {}
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            for number, files in enumerate(draws(name, args.datasets, Path(scratch))):
                if number >= len(results.setdefault(name, [])):
                    results[name].append(ours(*files) | peers(*files))
                    args.output.write_text(json.dumps(results, indent=1) + "\n")

    def means(runs: list[dict[str, Any]]) -> dict[str, float]:
        keys = (key for key, value in runs[0].items() if isinstance(value, float))
        return {key: round(statistics.mean(run[key] for run in runs), 1) for key in keys}

    print(format_table([{"data": name, **means(runs)} for name, runs in results.items()]))


if __name__ == "__main__":
    main()
