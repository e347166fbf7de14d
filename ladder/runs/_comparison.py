"""The mean and the spread of the runs of a grid that differ only in their seeds."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ladder.base import Settings
from ladder.config import differences

CAPTION = "Mean ± standard deviation over the seeds of the runs that have finished"
_SEEDS = ("seed", "dseed")

#: A run's settings, and its figures by name.
Scored = tuple[Settings, Mapping[str, float]]


def seed_groups(runs: Sequence[Settings]) -> list[tuple[dict[str, str], list[int]]]:
    """Group the runs that differ only by seed, and return each group's settings and run indices.

    Runs with the same settings and seed differ in their data or code, and so are kept apart.
    """
    groups, repeats = defaultdict(list), Counter[object]()
    for place, spelt in enumerate(differences(runs)):
        repeats[whole := tuple(spelt.items())] += 1
        groups[tuple(pair for pair in whole if pair[0] not in _SEEDS), repeats[whole]].append(place)
    return [(dict(settings), places) for (settings, _), places in groups.items()]


def seed_table(runs: Sequence[Scored]) -> list[dict[str, str]]:
    """Return a row of means and standard deviations for each group of seeds.

    The rows keep the given order. Ranking them would invite choosing by the test error.
    """
    columns = dict.fromkeys(key for _, figures in runs for key in figures)
    rows = []
    for settings, places in seed_groups([settings for settings, _ in runs]):
        members = [runs[place][1] for place in places]
        spreads = {
            key: _spread([member[key] for member in members if key in member]) for key in columns
        }
        rows.append(settings | {"seeds": str(len(members))} | spreads)
    return rows


def over_seeds(runs: Sequence[Scored]) -> list[dict[str, str]]:
    """Return the `seed_table` of the runs, or no rows if no group has more than one seed."""
    rows = seed_table(runs)
    return rows if len(rows) < len(runs) else []


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"
