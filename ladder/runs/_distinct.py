"""Which of a grid's combinations are runs of their own, and what their folders are called."""

import re
from collections.abc import Sequence

from ladder.base import BadInput, Settings, listed, logger, suggest
from ladder.config import (
    OPTION_PREFIX,
    MethodSettings,
    NetworkSettings,
    differences,
    group_of,
    options_by_name,
)
from ladder.learners import option_names, unused_settings


def distinct_runs(combinations: Sequence[Settings]) -> list[Settings]:
    """Drop the settings that each run's method ignores, and then the runs that are duplicates."""
    runs: dict[str, Settings] = {}
    for given in _with_their_own_options(combinations):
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
    labels = []
    for run, spelt in zip(runs, differences(runs), strict=True):
        own_options = {OPTION_PREFIX + name for name in options_by_name(run.get("option"))}
        others = {name for name in spelt if name.startswith(OPTION_PREFIX)} - own_options
        unused = _unused(run) | others
        labels.append("_".join(f"{k}={v}" for k, v in spelt.items() if k not in unused))
    safe = [re.sub(r"[^\w=.,+-]", "+", label) for label in labels]
    return [label if len(label) < 200 else f"run{n}" for n, label in enumerate(safe)]


def _with_their_own_options(combinations: Sequence[Settings]) -> Sequence[Settings]:
    """Leave each run only the options that it takes. Refuse an option that no run takes."""
    if not combinations[0].get("option"):
        return combinations
    runs, known = [], set()
    for given in combinations:
        taken = option_names(group_of(NetworkSettings, given), group_of(MethodSettings, given))
        options = tuple(word for word in given["option"] if word.partition("=")[0] in taken)
        runs.append({**given, "option": options})
        known |= taken
    for name in options_by_name(combinations[0]["option"]).keys() - known:
        fix = suggest(name, sorted(known)) if known else "Name one, with its `plugin`."
        raise BadInput(f"`option`: no method, layer or augmentation here takes {name!r}. {fix}")
    return runs


def _unused(given: Settings) -> set[str]:
    return unused_settings(group_of(MethodSettings, given))
