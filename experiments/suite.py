"""Scores `ladder train --data` on a suite of tables, beside each table's best scikit-learn method.

    python experiments/suite.py SUITE --output FILE [--only NAME...] [--checkout DIR] [-- FLAGS...]

SUITE holds `peers.json` and a folder for each table that it names, with `train.csv.gz`,
`test.csv.gz` and `draws.json`, which lists the rows that keep their label in each draw. A table's
first draw starts with a cold cache, and its time is the one shown. Results already in FILE are
kept, so the script can be run again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from ladder.base import format_table

CALIBRATION_BINS = 10


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def measure(
    folder: Path, draw: int, checkout: Path, flags: list[str], cache: str
) -> dict[str, Any]:
    train, test = read(folder / "train.csv.gz"), folder / "test.csv.gz"
    kept = json.loads((folder / "draws.json").read_text())[draw]
    train.loc[~train.index.isin(kept), "label"] = ""
    with tempfile.TemporaryDirectory() as scratch:
        data, run, answers = (f"{scratch}/{name}" for name in ("train.csv", "run", "answers.csv"))
        train.to_csv(data, index=False)

        def ladder(*words: object) -> str:
            command = [sys.executable, "run.py", *map(str, words)]
            variables = os.environ | {"XDG_CACHE_HOME": cache}
            done = subprocess.run(
                command, cwd=checkout, env=variables, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(done.stderr)
            return done.stdout

        task = ["--task", "regression"] if folder.parent.name == "numbers" else []
        started = time.monotonic()
        result = json.loads(
            ladder("train", "--data", data, "--run-dir", run, "--json", *task, *flags)
        )
        seconds = round(time.monotonic() - started, 1)
        ladder("predict", run, test, "-o", answers)
        found, truth = read(Path(answers)), read(test)["label"].str.strip()
    scores = score_numbers(found, truth) if task else score_classes(found, truth)
    if interval := result.get("estimated_error_interval"):
        scores["held"] = interval[0] <= scores["error"] <= interval[1]
        scores["width"] = interval[1] - interval[0]
    return scores | {"seconds": seconds}


def score_classes(found: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    right, confidence = (found["prediction"] == truth), found["confidence"].astype(float)
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bins, right - confidence)
    return {"error": float(100 - 100 * right.mean()), "calibration": abs(gaps).sum() / len(truth)}


def score_numbers(found: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    found, truth = found.astype(float), truth.astype(float)
    return {
        "error": float(np.sqrt(np.square(found["prediction"] - truth).mean())),
        "covered": float(truth.between(found["lower"], found["upper"]).mean()),
    }


def summarise(results: dict[str, list[dict[str, Any]]], peers: dict[str, Any]) -> None:
    rows, ratios = [], {}
    for name, draws in results.items():
        error, seconds = fmean(draw["error"] for draw in draws), draws[0]["seconds"]
        best, peer = min((fmean(own[: len(draws)]), peer) for peer, own in peers[name].items())
        ratios.setdefault(name.split("/")[0], []).append(error / best)
        figures = {"error": error, "best_peer": best, "ratio": error / best, "seconds": seconds}
        rows.append({"table": name} | {k: round(v, 2) for k, v in figures.items()} | {"peer": peer})
    print(format_table(rows))
    for kind, own in ratios.items():
        print(f"{kind}: geometric mean of the ratios {geometric_mean(own):.3f}")
    every = [draw for draws in results.values() for draw in draws]
    for key in ("held", "width", "calibration", "covered"):
        if values := [draw[key] for draw in every if key in draw]:
            print(f"{key}: mean {fmean(values):.3f} of {len(values)} runs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the tables' names")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--draws", type=int, default=3)
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    arguments, flags = parser.parse_args(words[:split]), words[split + 1 :]
    suite, output = arguments.suite.resolve(), arguments.output
    peers = json.loads((suite / "peers.json").read_text())
    results = json.loads(output.read_text()) if output.exists() else {}
    for name in (name for name in peers if any(part in name for part in arguments.only)):
        with tempfile.TemporaryDirectory() as cache:
            for draw in range(len(results.setdefault(name, [])), arguments.draws):
                results[name].append(measure(suite / name, draw, arguments.checkout, flags, cache))
                output.write_text(json.dumps(results) + "\n")
    summarise(results, peers)


if __name__ == "__main__":
    main()
