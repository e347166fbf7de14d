"""Measures `suggest`, `doubt` and `explain` on a suite's tables of classes.

    python experiments/labelling.py SUITE --output FILE [--effort quick]

SUITE is as for `suite.py`. Results already in FILE are kept, so the script can be run again.
"""

import argparse
import json
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

import ladder
from ladder.base import format_table, only_messages_from

ROUNDS, NOISE_COLUMNS = 4, 5


def measure(folder: Path, draw: int, effort: str, scratch: Path) -> dict[str, float]:
    table = pd.read_csv(folder / "train.csv.gz", dtype=str, keep_default_na=False)
    kept = json.loads((folder / "draws.json").read_text())[draw]
    rng, data, run = np.random.RandomState(draw), scratch / "table.csv", scratch / "run"
    train = partial(
        ladder.train, data=data, run_dir=run, effort=effort, overwrite=True, verbose=False
    )
    scored = partial(train, test_data=folder / "test.csv.gz")

    def save(frame: pd.DataFrame, labels: pd.Series) -> None:
        frame.assign(label=labels).to_csv(data, index=False)

    save(table, table["label"][kept])
    found = {"random": scored().test_error_percent}

    labels = table["label"][kept].copy()
    flipped = rng.choice(kept, round(len(kept) / 10), replace=False)
    for row in flipped:
        labels[row] = rng.choice(sorted(set(table["label"]) - {labels[row]}))
    save(table, labels)
    train()
    top = [each["row"] - 1 for each in ladder.doubt(run)[: len(flipped)]]
    found["caught"] = float(np.isin(flipped, top).mean())

    noise = pd.DataFrame(rng.randn(len(table), NOISE_COLUMNS).round(4)).add_prefix("noise ")
    save(noise.join(table), table["label"][kept])
    train()
    found["noise_first"] = float(ladder.explain(run)[0]["column"] in noise)

    table, files = table.sample(frac=1, random_state=rng, ignore_index=True), []
    table.drop(columns="label").to_csv(data, index=False)
    for count in map(len, np.array_split(kept, ROUNDS)):
        asked = pd.DataFrame(
            ladder.suggest(run, count) if files else ladder.suggest(n=count, data=data)
        )
        files.append(scratch / f"round{len(files)}.csv")
        asked.assign(label=table["label"][asked["row"] - 1].to_numpy()).to_csv(
            files[-1], index=False
        )
        found["suggested"] = scored(labels=files).test_error_percent
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--effort", default="quick")
    given = parser.parse_args()
    results = json.loads(given.output.read_text()) if given.output.exists() else {}
    warnings.simplefilter("ignore", UserWarning)
    for folder in sorted(given.suite.glob("classes/*")):
        for draw in range(len(results.setdefault(folder.name, [])), 3):
            with tempfile.TemporaryDirectory() as scratch, only_messages_from(100):
                results[folder.name].append(measure(folder, draw, given.effort, Path(scratch)))
            given.output.write_text(json.dumps(results) + "\n")
    rows = [
        {"table": name} | {key: round(fmean(draw[key] for draw in draws), 2) for key in draws[0]}
        for name, draws in results.items()
    ]
    print(format_table(rows))
    ratio = geometric_mean(max(row["suggested"], 0.01) / row["random"] for row in rows)
    print(f"Suggested over random labels: {ratio:.2f}")
    for key in ("caught", "noise_first"):
        print(f"{key}: {fmean(row[key] for row in rows):.2f}")


if __name__ == "__main__":
    main()
