"""A real table to try the commands on, from the copy that comes with scikit-learn."""

from pathlib import Path

import numpy as np

from ladder.base import BadInput
from ladder.storage import make_writable_folder, replacing
from ladder.table import Listing, Source, series_of, write_csv

_LABELS, _NEW_ROWS = 40, 150


def write_example(folder: Path) -> list[Path]:
    """Write the Wisconsin breast cancer data as two CSV files, and return their paths.

    The first has most of the rows and few labels. The second has the rest, all labelled.
    """
    from sklearn.datasets import load_breast_cancer

    paths = [folder / "biopsies.csv", folder / "new_biopsies.csv"]
    for path in filter(Path.exists, paths):
        raise BadInput(f"{path} exists, and may hold your labels. Name another folder.")
    data, rng = load_breast_cancer(), np.random.RandomState(0)
    order = rng.permutation(len(data.target))
    labeled = {*order[:_NEW_ROWS], *rng.choice(order[_NEW_ROWS:], _LABELS, replace=False)}
    names = [str(data.target_names[c]) if n in labeled else "" for n, c in enumerate(data.target)]
    make_writable_folder(folder)
    for path, rows in zip(paths, (order[_NEW_ROWS:], order[:_NEW_ROWS]), strict=True):
        columns = [
            series_of("id", [f"B{n + 1:03}" for n in rows]),
            *map(series_of, data.feature_names.tolist(), data.data[rows].T.tolist()),
            series_of("diagnosis", [names[n] for n in rows]),
        ]
        with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, Listing.of(columns), Source())
    return paths
