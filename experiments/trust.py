"""Checks intervals, counts, coverage, drift and reasons against what is true.

    python experiments/trust.py TABLE... --output FILE [--draws N]

Each TABLE is a fully labelled CSV file of classes, with the column `label`. In each draw, 96 of up
to 3,000 rows are labelled twice over: at random, and in three rounds of `suggest`. Results already
in FILE are kept. With no TABLE, it checks the reasons on made-up tables.
"""

import argparse
import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import pandas as pd

import ladder
from ladder.active import LabelledRun, fill_table
from ladder.automl import HeldOut
from ladder.base import format_table, logger
from ladder.devices import use_compilation_cache
from ladder.tasks import wilson

MOST_ROWS, NEW_ROWS, ROUNDS, A_ROUND = 3000, 1000, 3, 32
SETTINGS = {"effort": "quick", "task": "classification", "overwrite": True}
Figures = dict[str, Any]


def scored(run: Path, table: pd.DataFrame, result: ladder.Result) -> Figures:
    """Return the true error on the unlabelled rows, and what the run says of it and of counts."""
    filling = fill_table(LabelledRun.of(run, {}))
    rows = pd.DataFrame(filling.edits.records())
    wrong = (rows["label"].astype(str) != table["label"])[rows["label_source"] == "predicted"]
    counts = table["label"].value_counts()
    return {
        "error": 100 * wrong.mean(),
        "interval": result.estimated_error_interval,
        "covered": result.covered_percent,
        "counts": [[int(counts[name]), *ends] for name, ends in filling.class_counts.items()],
    }


def at_random(table: pd.DataFrame, new: pd.DataFrame, folder: Path) -> Figures:
    figures: Figures = {}
    drawn = np.random.RandomState(0).permutation(len(table))
    for count in (A_ROUND, ROUNDS * A_ROUND):
        labels = table["label"].where(table.index.isin(drawn[:count]), "")
        table.assign(label=labels).to_csv(folder / "random.csv", index=False)
        result = ladder.train(data=folder / "random.csv", run_dir=folder / "random", **SETTINGS)
        earlier, figures = figures, scored(folder / "random", table, result)
    figures["error_of_a_third"] = earlier["error"]
    figures["false_drift"] = bool(drift_in(folder / "random", new))
    numbers = new.drop(columns="label").apply(pd.to_numeric, errors="coerce")
    if len(names := numbers.columns[numbers.nunique() > 10]):
        name = np.random.RandomState(0).choice(names)
        moved = new.assign(**{name: numbers[name] + numbers[name].std()})
        figures["found_drift"] = f"{name!r} " in drift_in(folder / "random", moved)
    return figures


def by_suggestion(table: pd.DataFrame, folder: Path) -> Figures:
    data, run, files = folder / "blank.csv", folder / "suggested", list[Path]()
    table.assign(label="").to_csv(data, index=False)
    for number in range(ROUNDS):
        asked = ladder.suggest(run, A_ROUND) if files else ladder.suggest(n=A_ROUND, data=data)
        lines = pd.DataFrame(asked)
        lines["label"] = table["label"].to_numpy()[lines["row"] - 1]
        lines.to_csv(path := folder / f"round{number}.csv", index=False)
        files.append(path)
        result = ladder.train(data=data, labels=files, run_dir=run, **SETTINGS)
    figures, held = scored(run, table, result), HeldOut.load(run / "held_out.h5")
    if held.weights.any():
        wrong = np.average(held.answers.argmax(axis=1) != held.labels, weights=held.weights)
        figures["quarter"] = wilson(wrong, held.weights.sum())
    return figures


def drift_in(run: Path, rows: pd.DataFrame) -> str:
    rows.to_csv(path := run.with_name("new.csv"), index=False)
    with warnings_logged() as messages:
        ladder.predict(run, path)
    return "".join(text for text in messages if "differ from those of training" in text)


@contextmanager
def warnings_logged() -> Iterator[list[str]]:
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    logger.addFilter(keep)
    logger.setLevel(logging.WARNING)
    yield messages
    logger.setLevel(logging.ERROR)
    logger.removeFilter(keep)


def first_reasons(folder: Path) -> list[Figures]:
    """Return how often the first reason is the column that a known rule turns on, in clear rows."""
    rng, rows = np.random.RandomState(1), []
    x = pd.DataFrame(rng.randn(2000, 8).round(3), columns=list("abcdefgh"))
    x["site"] = rng.choice(["north", "south", "east", "west"], len(x))
    west, terms = x.site == "west", x[["a", "b"]].abs() * [2, 1]
    # For each rule: the labels, the deciding column, and the rows in which that is clear.
    rules = {
        "a > 0.5": (x.a > 0.5, "a", (x.a - 0.5).abs() > 1),
        "a > 1 or b > 1": (
            (x.a > 1) | (x.b > 1),
            x[["a", "b"]].idxmax(axis=1),
            (x[["a", "b"]].max(axis=1) > 1.3) & (x[["a", "b"]].min(axis=1).abs() < 0.7),
        ),
        "site is west or c < -1": (
            west | (x.c < -1),
            np.where(west, "site", "c"),
            (west & (x.c.abs() < 0.5)) | (~west & (x.c < -1.5)),
        ),
        "the number 2a - b": (
            2 * x.a - x.b,
            terms.idxmax(axis=1),
            terms.max(axis=1) > 2 * terms.min(axis=1) + 0.3,
        ),
    }
    for rule, (labels, deciding, is_clear) in rules.items():
        data = x.assign(label=labels.astype(str).where(x.index < 200, ""))
        ladder.train(data=data, run_dir=folder / "rule", overwrite=True)
        reasons = pd.DataFrame(ladder.predict(folder / "rule", x, reasons=1))["reason_1"]
        right = reasons.str.split(" = ").str[0] == deciding
        rows.append({"rule": rule, "first reason right": f"{right[is_clear].mean():.1%}"})
    return rows


def summarise(runs: list[dict[str, Figures]]) -> None:
    def holds(figures: Figures, key: str) -> bool:
        return figures[key][0] <= figures["error"] <= figures[key][1]

    def width(key: str) -> float:
        return fmean(figures[key][1] - figures[key][0] for figures in picked)

    drawn = [run["random"] for run in runs]
    picked = [run["suggested"] for run in runs if run["suggested"]["interval"]]
    print(f"{len(runs)} draws; after suggest, {len(picked)} have an estimate")
    for key in ("interval", "quarter"):
        print(f"{key}: holds in {sum(holds(f, key) for f in picked)}, {width(key):.1f} points wide")
    for way in ("random", "suggested"):
        tables = [np.array(run[way]["counts"]) for run in runs]
        true, _, low, high = np.vstack(tables).T
        is_rare = np.concatenate([counts[:, 0] < 0.05 * counts[:, 0].sum() for counts in tables])
        held = (low <= true) & (true <= high)
        alarms = sum(0 < run[way]["covered"] < 100 for run in runs)
        print(
            f"{way}: counts hold for {held.mean():.1%} of {len(held)} classes, and for "
            f"{held[is_rare].sum()} of {is_rare.sum()} rare ones; {alarms} alarms of coverage"
        )
    shifted = [figures["found_drift"] for figures in drawn if "found_drift" in figures]
    false_alarms = sum(figures["false_drift"] for figures in drawn)
    print(f"drift: found in {sum(shifted)} of {len(shifted)}; {false_alarms} false alarms")
    falls = [np.log(f["error_of_a_third"] / f["error"]) / np.log(3) for f in drawn if f["error"]]
    print(f"errors fall as the labels to the power of {median(falls):.2f}, in the median")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    given = parser.parse_args()
    logger.setLevel(logging.ERROR)
    use_compilation_cache()
    if not given.tables:
        with tempfile.TemporaryDirectory() as scratch:
            return print(format_table(first_reasons(Path(scratch))))
    results = json.loads(given.output.read_text()) if given.output.exists() else {}
    for draw in range(given.draws):
        for path in given.tables:
            name = path.parent.name if path.name.startswith(("train", "test")) else path.stem
            if len(results.setdefault(name, [])) > draw:
                continue
            rows = pd.read_csv(path, dtype=str, keep_default_na=False)
            rows = rows.assign(label=rows["label"].str.strip()).sample(frac=1, random_state=draw)
            split = min(NEW_ROWS, len(rows) // 3)
            new, table = rows[:split], rows[split:][:MOST_ROWS].reset_index(drop=True)
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    drawn = at_random(table, new, Path(scratch))
                    suggested = by_suggestion(table, Path(scratch))
            except ladder.BadInput as error:  # A first round may have found only one class.
                print(f"Draw {draw} of {name} is left out: {error}")
                continue
            results[name].append({"random": drawn, "suggested": suggested})
            given.output.write_text(json.dumps(results) + "\n")
    summarise([run for runs in results.values() for run in runs])


if __name__ == "__main__":
    main()
