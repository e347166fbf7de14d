"""Trains on large made-up inputs, and reports the time and the peak memory of each run.

python experiments/large_inputs.py [hdf5] [table] [sparse] [scaling]

It needs 5 GB of scratch space. Settings are chosen as for any user's data.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from ladder.data import ComputedRows, write_hdf5

CLASSES, LABELS = 4, 200


def labels(rows: int) -> np.ndarray:
    return np.where(np.arange(rows) < LABELS, np.arange(rows) % CLASSES, -1)


def clusters(rows: int, columns: int) -> ComputedRows:
    centres = np.random.default_rng(0).normal(0, 0.2, (CLASSES, columns)).astype(np.float32)

    def read(numbers: np.ndarray) -> np.ndarray:
        noise = np.random.default_rng(numbers[:1]).standard_normal(
            (len(numbers), columns), np.float32
        )
        return centres[numbers % CLASSES] + noise

    return ComputedRows((rows, columns), read)


def write(path: Path, rows: int, columns: int) -> None:
    y = labels(rows)
    if path.suffix == ".hdf5":
        write_hdf5(
            path, {"features": clusters(rows, columns), "targets": y}, {"train": slice(rows)}
        )
    elif path.suffix == ".csv":
        with path.open("w") as file:
            print(*(f"c{n}" for n in range(columns)), "label", sep=",", file=file)
            table = np.column_stack([100 * clusters(rows, columns)[np.arange(rows)], y])
            np.savetxt(file, table.astype(int), "%d", ",")
    else:
        rng, filled = np.random.default_rng(0), columns // 1000
        at = rng.integers(1000, columns, (rows, filled))
        at[:, :10] = 20 * (np.arange(rows) % CLASSES)[:, None] + rng.integers(20, size=(rows, 10))
        cells = (np.repeat(np.arange(rows), filled), at.ravel().astype(np.int32))
        matrix = scipy.sparse.csr_matrix((np.ones(at.size), cells), (rows, columns))
        dump_svmlight_file(matrix, y, str(path))


def train(name: str, rows: int, columns: int, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, run = Path(scratch) / name, Path(scratch) / "run"
        # A child inherits its parent's peak memory, so the file is made elsewhere.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write, (path, rows, columns))
        words = sys.executable, "-m", "ladder", "train", "--data", path, "--run-dir", run, "--json"
        started = time.monotonic()
        child = subprocess.Popen([*map(str, words), *flags], stdout=subprocess.PIPE)
        _, status, usage = os.wait4(child.pid, 0)
        assert child.stdout is not None
        if status:
            sys.exit(f"Training on {name} failed.")
        result, log = json.load(child.stdout), (run / "log.jsonl").read_text().splitlines()
        step = f", {json.loads(log[-1])['time_per_step_ms']:.1f} ms a step" if log else ""
        print(
            f"{name}, {rows:,} x {columns:,}, {path.stat().st_size / 1e9:.2f} GB: "
            f"{result['iterations']} iterations in {time.monotonic() - started:.0f} s{step}, "
            f"peak memory {usage.ru_maxrss * 1024 / 1e9:.2f} GB, "
            f"estimated error {result['estimated_error_percent']:.1f}%",
            flush=True,
        )


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["hdf5", "table", "sparse", "scaling"]
    if "hdf5" in wanted:
        train("large.hdf5", 1_000_000, 1000)
    if "table" in wanted:
        train("wide.csv", 40_000, 2000)
    if "sparse" in wanted:
        train("sparse.svm", 100_000, 50_000, "--max-iterations", "200")
    if "scaling" in wanted:
        for count in (20_000, 200_000):
            train("rows.hdf5", count, 50, "--num-epochs", "2")
