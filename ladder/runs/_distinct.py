"""Which of a grid's combinations are runs of their own, and what their folders are called."""

import re
from collections.abc import Sequence

from ladder.base import Settings, listed, logger
from ladder.config import SETTINGS, MethodSettings, group_of, varying
from ladder.learners import unused_settings


def distinct_runs(combinations: Sequence[Settings]) -> list[Settings]:
    """Without the settings that a run's method does not read, or the runs that then repeat."""
    runs: dict[str, Settings] = {}
    for given in combinations:
        unused = _unused(given)
        # The costs stay, as they also say how many layers every method's network has.
        dropped = unused - {"denoising_cost_x"}
        used = {name: value for name, value in given.items() if name not in unused}
        runs.setdefault(repr(used), {k: v for k, v in given.items() if k not in dropped})
    if idle := [
        f"`{name}`" for name in combinations[0] if not any(name in r for r in runs.values())
    ]:
        logger.info(f"Left out, as no run's `method` uses them: {listed(idle)}.")
    return list(runs.values())


def folder_names(runs: Sequence[Settings]) -> list[str]:
    names = varying(runs)
    labels = [
        "_".join(f"{n}={SETTINGS[n].spell(run.get(n))}" for n in names if n not in unused)
        for run, unused in zip(runs, map(_unused, runs), strict=True)
    ]
    safe = [re.sub(r"[^\w=.,+-]", "+", label) for label in labels]
    return [label if len(label) < 200 else f"run{n}" for n, label in enumerate(safe)]


def _unused(given: Settings) -> set[str]:
    return unused_settings(group_of(MethodSettings, given))
