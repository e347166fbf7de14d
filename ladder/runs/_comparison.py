"""The mean and the spread of the runs of a grid that differ only in their seeds."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ladder.base import Settings
from ladder.config import SETTINGS, varying

CAPTION = "Mean ± standard deviation over the seeds of the runs that have finished"


def over_seeds(runs: Sequence[tuple[Settings, Mapping[str, float]]]) -> list[dict[str, str]]:
    """A row for each group, in the order given and not by merit: test rows choose nothing.

    Each run comes with its figures by name. There are no rows if no group has several runs.
    """
    names = [name for name in varying([settings for settings, _ in runs]) if "seed" not in name]
    groups = defaultdict(list)
    for settings, figures in runs:
        groups[tuple(SETTINGS[name].spell(settings.get(name)) for name in names)].append(figures)
    if len(groups) == len(runs):
        return []
    columns = dict.fromkeys(key for _, figures in runs for key in figures)
    return [
        dict(zip(names, values, strict=True))
        | {"seeds": str(len(members))}
        | {key: _spread([each[key] for each in members if key in each]) for key in columns}
        for values, members in groups.items()
    ]


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"
