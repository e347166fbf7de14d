"""Scores `ladder train` with all of the suite's labels, beside boosting and extra-trees.

    python experiments/all_labels.py SUITE [--only NAME...]

The peers are scikit-learn's, with their defaults, on one-hot categories.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn import ensemble

import ladder
from ladder.devices import use_compilation_cache


def best_peer(folder: Path, kind: str) -> float:
    train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    x = pd.get_dummies(pd.concat([train, test]).drop(columns="label")).to_numpy(float)
    errors = []
    for name in ("HistGradientBoosting", "ExtraTrees"):
        model = getattr(ensemble, name + kind)(random_state=0).fit(x[: len(train)], train["label"])
        found, truth = model.predict(x[len(train) :]), test["label"].to_numpy()
        if kind == "Regressor":
            errors.append(np.sqrt(np.square(found - truth).mean()))
        else:
            errors.append(100 * np.mean(found != truth))
    return float(min(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the tables' names")
    given, ratios = parser.parse_args(), []
    use_compilation_cache()
    for task, kind in {"classes": "Classifier", "numbers": "Regressor"}.items():
        for folder in sorted((given.suite / task).iterdir()):
            if any(part in folder.name for part in given.only):
                with tempfile.TemporaryDirectory() as run:
                    files = {"data": folder / "train.csv.gz", "test_data": folder / "test.csv.gz"}
                    result = ladder.train(**files, run_dir=run, verbose=False)
                ours, peer = result.test_rmse or result.test_error_percent, best_peer(folder, kind)
                # No error at all counts as one row's.
                ratios.append((ours or 100 / len(pd.read_csv(files["test_data"]))) / peer)
                print(f"{folder.name}: {ours:.3f} against {peer:.3f}")
    print(f"The ratios' geometric mean is {geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
