"""Scores `ladder train` on series in long form and on recordings, beside their peers.

    python experiments/signals.py FOLDER

FOLDER holds `peers.json` with each set's peer's error, `truth.json` with the hidden labels,
and each set as NAME.csv.gz, with the columns `series` and `time`, or as NAME.tar.xz.
"""

import argparse
import json
import logging
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean

import ladder
from ladder.base import format_table, logger

#: In per cent. A lower error counts as this in the ratios.
LEAST_ERROR = 1.0


def error_of(folder: Path, name: str, truth: dict[str, str], scratch: Path) -> tuple[float, float]:
    """Return the error on the hidden labels, and the seconds that training took."""
    data, flags = folder / f"{name}.csv.gz", {"series_column": "series", "time_column": "time"}
    if not data.exists():
        with tarfile.open(folder / f"{name}.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        data, flags = scratch / name, {}
    started = time.monotonic()
    ladder.train(data=data, run_dir=scratch / "run", **flags)
    seconds = time.monotonic() - started
    rows = (list(row.values()) for row in ladder.predict(scratch / "run", data))
    predictions = {Path(key).name: str(prediction) for key, prediction, *_ in rows}
    return 100 * fmean(predictions[key] != str(label) for key, label in truth.items()), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder, rows = parser.parse_args().folder, []
    logger.setLevel(logging.ERROR)
    peers, truth = (json.loads((folder / f"{n}.json").read_text()) for n in ("peers", "truth"))
    for name, peer in peers.items():
        with tempfile.TemporaryDirectory() as scratch:
            error, seconds = error_of(folder, name, truth[name], Path(scratch))
        ratio = max(error, LEAST_ERROR) / max(peer, LEAST_ERROR)
        figures = {"error": error, "peer": peer, "ratio": ratio, "seconds": seconds}
        rows.append({"set": name} | {key: round(value, 2) for key, value in figures.items()})
    print(format_table(rows))
    print(f"geometric mean of the ratios: {geometric_mean(row['ratio'] for row in rows):.2f}")


if __name__ == "__main__":
    main()
