"""Checks the estimate and `fill --target-error` against the labels that were blanked.

    python experiments/field.py FOLDER... --output FILE [--only NAME...] [--effort LEVEL]

Each FOLDER has a folder for each table, with a fully labelled `train.csv.gz` and `draws.json`,
which lists the rows that keep their label in each draw. Results already in FILE are kept.
"""

import argparse
import json
import logging
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

import ladder
from ladder.base import format_table
from ladder.devices import use_compilation_cache

TARGET_ERROR = 0.05
#: The true root mean square error may be so many times the estimate.
RMSE_RATIOS = (0.6, 1.5)


def measure(table: pd.DataFrame, kept: list[int], settings: dict[str, str]) -> dict[str, Any]:
    blank = ~table.index.isin(kept)
    truth = table["label"][blank].str.strip()
    with tempfile.TemporaryDirectory() as scratch:
        data, run = f"{scratch}/train.csv", f"{scratch}/run"
        table.assign(label=table["label"].mask(blank, "")).to_csv(data, index=False)
        result = ladder.train(data=data, run_dir=run, **settings)
        filled = pd.DataFrame(ladder.fill(run))[blank]
        if "lower" in filled:
            error = float(np.sqrt(np.square(filled["label"] - truth.astype(float)).mean()))
            estimate, (low, high) = result.estimated_rmse, RMSE_RATIOS
            holds = estimate and low <= error / estimate <= high
            lowest = float(filled[["label", "lower"]].min(axis=None))
            return {"error": error, "estimate": estimate, "holds": holds, "lowest": lowest}
        sure = pd.DataFrame(ladder.fill(run, target_error=TARGET_ERROR))[blank]
    wrong, is_filled = filled["label"].astype(str) != truth, sure["label_source"] == "predicted"
    error, interval = float(100 * wrong.mean()), result.estimated_error_interval
    return {
        "error": error,
        "estimate": result.estimated_error_percent,
        "interval": interval,
        "holds": interval and interval[0] <= error <= interval[1],
        "filled": float(is_filled.mean()),
        "filled_error": float(wrong[is_filled].sum() / max(is_filled.sum(), 1)),
    }


def summary(name: str, draws: list[dict[str, Any]]) -> dict[str, Any]:
    estimates = [draw["estimate"] for draw in draws if draw["estimate"] is not None]
    row = {
        "table": name,
        "true error": f"{fmean(draw['error'] for draw in draws):.4g}",
        "estimate": f"{fmean(estimates):.4g}" if estimates else "none",
        "given": f"{len(estimates)} of {len(draws)}",
        "holds": sum(bool(draw["holds"]) for draw in draws),
    }
    if not all("filled" in draw for draw in draws):
        return row | {"lowest": f"{min(draw.get('lowest', np.inf) for draw in draws):.4g}"}
    return row | {
        "filled": f"{fmean(draw['filled'] for draw in draws):.0%}",
        "within the target": sum(draw["filled_error"] <= TARGET_ERROR for draw in draws),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the tables' names")
    parser.add_argument("--effort")
    given = parser.parse_args()
    logging.getLogger("ladder").setLevel(logging.ERROR)
    use_compilation_cache()
    settings = {"effort": given.effort} if given.effort else {}
    results = json.loads(given.output.read_text()) if given.output.exists() else {}
    for path in (path for folder in given.folders for path in sorted(folder.glob("*/draws.json"))):
        if any(part in (name := path.parent.name) for part in given.only):
            table = pd.read_csv(path.with_name("train.csv.gz"), dtype=str, keep_default_na=False)
            for kept in json.loads(path.read_text())[len(results.setdefault(name, [])) :]:
                results[name].append(measure(table, kept, settings))
                given.output.write_text(json.dumps(results) + "\n")
    rows = [summary(name, draws) for name, draws in results.items()]
    for has_classes in (True, False):
        if own := [row for row in rows if ("filled" in row) == has_classes]:
            print(format_table(own), end="\n\n")


if __name__ == "__main__":
    main()
