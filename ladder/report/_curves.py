"""Learning curves: a record of the runs' logs, as its mean and its spread over their seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ladder.base import SavedState

Log = Sequence[SavedState]


class Curve(NamedTuple):
    """A learning curve. `values` has a row for each seed, and a column for each iteration."""

    label: str
    iterations: list[int]
    values: np.ndarray


def curves_of(label: str, logs: Sequence[Log], record: str) -> list[Curve]:
    """The curve of some seeds' logs, or none if they lack the record.

    It ends where the shortest does, as its mean would jump if a seed dropped out.
    """
    by_seed = [
        {row["iteration"]: row[record] for row in log if _is_number(row.get(record))}
        for log in logs
    ]
    by_seed = [values for values in by_seed if values]
    if not by_seed or not (shared := sorted(set.intersection(*map(set, by_seed)))):
        return []
    table = np.array([[values[iteration] for iteration in shared] for values in by_seed])
    if len(by_seed) > 1:
        label = ", ".join(filter(None, [label, f"{len(by_seed)} seeds"]))
    return [Curve(label, shared, table)]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and bool(np.isfinite(value))
