"""Trains each of the paper's 18 presets for a few iterations, then saves and evaluates it.

    python experiments/paper_presets.py [--random-data] [PRESET...]

Networks and batches have their full size. With --random-data, a thousand random images stand in
for the data sets, so that nothing needs preparing and evaluation is quick.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ladder.data import write_hdf5
from ladder.datasets import named_shape

PAPER_PRESETS = [
    *(
        f"mnist_{n}_{kind}"
        for n in ("all", 100, 1000)
        for kind in ("full", "bottom", "gamma", "baseline")
    ),
    *("mnist_50_full", "mnist_100_conv_fc", "mnist_100_conv_gamma", "mnist_100_conv_baseline"),
    *("cifar_4k_gamma", "cifar_4k_baseline"),
]


def write_random_images(name: str, folder: Path, rows: int) -> None:
    shape, classes = named_shape(name)
    total = rows + min(rows, 100)
    sources = {
        "features": np.random.RandomState(0).randint(256, size=(total, *shape), dtype=np.uint8),
        "targets": (np.arange(total) % classes).astype(np.uint8)[:, None],
    }
    write_hdf5(folder / f"{name}.hdf5", sources, {"train": slice(rows), "test": slice(rows, total)})


def ladder(*words: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "ladder", *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=PAPER_PRESETS)
    parser.add_argument("--random-data", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        if args.random_data:
            os.environ["LADDER_DATA_PATH"] = root
            for name in ("mnist", "cifar10"):
                write_random_images(name, Path(root), 1000)
        for preset in args.presets:
            labels = 50 if "_50_" in preset else 100
            rows = ("--labeled-samples", labels, "--unlabeled-samples", 1000) * args.random_data
            folder = Path(root) / preset
            run = ladder(
                "train", "--preset", preset, *rows, "--max-iterations", 3, "--run-dir", folder
            )
            error = ladder("evaluate", folder)["error_percent"]
            if (run["iterations"], run["test_error_percent"]) != (3, error):
                sys.exit(f"{preset}: training reported {run}, but evaluate gives {error}")
            print(f"{preset}: 3 iterations, saved, and evaluated to the same error", flush=True)


if __name__ == "__main__":
    main()
