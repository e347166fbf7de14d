"""Shows that a change alters no result: short runs must end on an earlier commit's parameters.

    python experiments/same_results.py --against HEAD

Rounding depends on the processor, so both commits run here.
"""

import argparse
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

ROOT = Path(__file__).parents[1]

DIGITS = "--preset digits --num-epochs 3"
RUNS = {
    "preset": DIGITS,
    "convolutional": f"{DIGITS} --encoder-layers convf:8:3:1-maxpool:2:2-convv:10:2:2-"
    "globalmeanpool --denoising-cost-x 10,1,1,0.1,0.1 --decoder-spec sig",
    "images": "--data images.npz --num-epochs 6",
    "signals": "--data signals.npz --num-epochs 2 --folds 2",
    "additions": f"{DIGITS} --unit-norm --pseudo-labels 1 --shift 1 --warp 0.5 --flip "
    "--weights average --lr 0.05",
    "propagation": f"{DIGITS} --encoder-layers convv:8:4:2-20-10 --decoder-spec 0 "
    "--denoising-cost-x 0 --propagation-rounds 3",
    "bfloat16": f"{DIGITS} --precision bfloat16",
}


def write_inputs(folder: Path) -> None:
    x, y = load_digits(return_X_y=True)
    x, few = x[:600], np.where(np.arange(600) < 60, y[:600], -1)
    for name, shape in {"images": (1, 8, 8), "signals": (16, 4)}.items():
        np.savez(folder / f"{name}.npz", x=x.reshape(-1, *shape), y=few)


def hashes(checkout: Path, folder: Path) -> dict[str, str]:
    found = {}
    for name, flags in RUNS.items():
        words = flags.split()
        command = [sys.executable, checkout / "run.py", "train", *words, "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"The run {name!r} of {checkout} failed:\n{done.stderr}")
        found[name] = json.loads(done.stdout)["parameters_sha256"]
    return found


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(folder := Path(scratch))
        expected = hashes(unpack(args.against, folder / "earlier"), folder)
        found = hashes(ROOT, folder)
    for name in RUNS:
        print(f"{name}: {'same' if found[name] == expected[name] else 'DIFFERENT'}")
    return int(found != expected)


if __name__ == "__main__":
    sys.exit(main())
