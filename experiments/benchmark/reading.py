"""From the bytes of a CSV file to scaled features, in a new process each time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

#: Rows and columns, about 300 MB each.
SHAPES = {"csv_tall": (1_300_000, 30), "csv_wide": (20_000, 2_000)}

_READ = """
import importlib.util, json, resource, sys, time
from ladder.base import tune_memory
from ladder.config import ReadOptions

# The commit that is compared may have the function in another package.
package = "ladder.features" if importlib.util.find_spec("ladder.features") else "ladder.datasets"
read_dataset = importlib.import_module(package).read_dataset
tune_memory()
started = time.perf_counter()
read_dataset(sys.argv[1], ReadOptions()).features
seconds = time.perf_counter() - started
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""


def write_table(path: Path, rows: int, columns: int) -> Path:
    """Numbers of four decimals, a column of categories, and a few labels."""
    import polars as pl

    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(10):
            size = rows // 10
            table = pl.DataFrame(random.normal(size=(size, columns))).with_columns(
                site=random.choice(["north", "south", "west"], size),
                label=random.choice(["yes", "no", ""], size, p=[0.01, 0.01, 0.98]),
            )
            table.write_csv(file, include_header=not part, float_precision=4, quote_style="never")
    return path


def seconds_to_read(checkout: Path, table: Path, peaks_mb: list[int]) -> float:
    done = subprocess.run(
        [sys.executable, "-c", _READ, table], cwd=checkout, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak_kb = json.loads(done.stdout)
    peaks_mb.append(peak_kb // 1024)
    return float(seconds)
