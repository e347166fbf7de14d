"""Scores `ladder train` on texts and photos, beside logistic regression on the same embeddings.

    python experiments/pretrained.py --output FILE [--texts FOLDER...] [--photos FOLDER]

A folder of texts has `train.csv.gz`, `test.csv.gz` and `draws.json`, as the suite's tables have.
The photos' has `train/` and `test/`, with a folder for each class. Results in FILE are kept.
For tags, the figure is F1 and not the error.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

import ladder
from ladder.devices import use_compilation_cache
from ladder.pretrained import NetworkFiles, network_from
from ladder.runs import open_model

#: Labels in each class, and draws.
PHOTO_TASKS = ((4, 3), (100, 1))


def baseline(kind: str, known: pd.DataFrame, test: pd.DataFrame, name: str) -> float:
    network = network_from(NetworkFiles.fetch(name))
    x, test_x = (network.embed(part[kind].str.strip().tolist()) for part in (known, test))
    if known["label"].str.contains(";").any():
        tags = known["label"].str.get_dummies(";")
        model = OneVsRestClassifier(LogisticRegression(class_weight="balanced")).fit(10 * x, tags)
        truth = test["label"].str.get_dummies(";").reindex(columns=tags.columns, fill_value=0)
        return 100 * f1_score(truth, model.predict(10 * test_x), average="micro")
    model = LogisticRegression(max_iter=2000).fit(x, known["label"], 100)  # That is, C = 100.
    return 100 * (1 - model.score(test_x, test["label"]))


def on_texts(folder: Path, kept: Sequence[int], scratch: Path) -> dict[str, Any]:
    train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    train.assign(label=train["label"][kept]).to_csv(scratch / "train.csv", index=False)
    found = trained(scratch, scratch / "train.csv", folder / "test.csv.gz")
    return found | {"baseline": baseline("text", train.loc[kept], test, found["network"])}


def on_photos(folder: Path, each: int, seed: int, scratch: Path) -> dict[str, Any]:
    train, test = (
        pd.DataFrame(
            [(str(f), f.parent.name) for f in sorted(folder.glob(f"{part}/*/*"))],
            columns=["image", "label"],
        )
        for part in ("train", "test")
    )
    known = train.groupby("label").sample(each, random_state=np.random.RandomState(seed))
    for row, (file, label) in train.iterrows():
        place = scratch / "photos" / (label if row in known.index else "unlabeled")
        place.mkdir(parents=True, exist_ok=True)
        (place / f"{row}{Path(file).suffix}").symlink_to(file)
    found = trained(scratch, scratch / "photos", folder / "test")
    return found | {"baseline": baseline("image", known, test, found["network"])}


def trained(scratch: Path, data: Path, test: Path) -> dict[str, Any]:
    result = ladder.train(data=data, test_data=test, run_dir=scratch / "run")
    return {
        "error": result.test_f1_percent or result.test_error_percent,
        "interval": result.estimated_error_interval,
        "network": open_model(scratch / "run").preprocessor.embeddings[0].name,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--texts", type=Path, nargs="+", default=[])
    for name in ("photos", "output"):
        parser.add_argument(f"--{name}", type=Path, required=name == "output")
    given = parser.parse_args()
    use_compilation_cache()
    jobs = {}
    for folder in given.texts:
        draws = json.loads((folder / "draws.json").read_text())
        jobs[folder.name] = [(on_texts, folder, kept) for kept in draws]
    for each, draws in PHOTO_TASKS if given.photos else ():
        own = [(on_photos, given.photos.resolve(), each, seed) for seed in range(1, draws + 1)]
        jobs[f"photos, {each} labels a class"] = own
    results = json.loads(given.output.read_text()) if given.output.exists() else {}
    for name, draws in jobs.items():
        for function, *arguments in draws[len(results.setdefault(name, [])) :]:
            with tempfile.TemporaryDirectory() as scratch:
                results[name].append(function(*arguments, Path(scratch)))
            given.output.write_text(json.dumps(results) + "\n")
    for name, draws in results.items():
        ours, theirs = (fmean(draw[key] for draw in draws) for key in ("error", "baseline"))
        print(f"{name}: {ours:.2f}% against {theirs:.2f}%, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
