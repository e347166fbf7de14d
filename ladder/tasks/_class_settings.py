"""Settings that give a number for some classes, such as `cat=9,dog=1`."""

from collections.abc import Sequence

import numpy as np

from ladder.base import BadInput, listed, suggest


def by_class(
    setting: str, entries: Sequence[str], classes: Sequence[str | int]
) -> dict[int, float]:
    """The numbers of a setting such as `cat=9,dog=1`, by the class's place."""
    names, given = list(map(str, classes)), {}
    if entries and not names:
        raise BadInput(f"`{setting}` needs classes, which these labels are not. Leave it out.")
    for place, entry in enumerate(entries):
        name, named, number = entry.rpartition("=")
        name = name.strip() if named else names[min(place, len(names) - 1)]
        if name not in names or number == "auto":
            raise BadInput(f"`{setting}`: there is no class {name!r}. {suggest(name, names)}")
        given[names.index(name)] = float(number)
    return given


def stated_shares(prior: Sequence[str], classes: Sequence[str | int]) -> np.ndarray | None:
    """Return the classes' shares that `class_prior` states, or None if it is unset or `auto`."""
    if not prior or (classes and list(prior) == ["auto"]):
        return None
    given = {} if classes and "auto" in prior else by_class("class_prior", prior, classes)
    if len(given) != len(classes) or len(prior) != len(classes):
        raise BadInput(f"`class_prior` needs one share for each of the classes {listed(classes)}.")
    shares = np.array([given[place] for place in range(len(classes))])
    return shares / shares.sum()
