"""The share of each class among new rows, where it is not that among the labels."""

from collections.abc import Sequence

import numpy as np

from ladder.base import BadInput, listed, suggest
from ladder.ensemble._blend import corrected


def stated_shares(prior: Sequence[str], classes: Sequence[str | int]) -> np.ndarray | None:
    """From the setting `class_prior`; None if that is unset or `auto`."""
    names = list(map(str, classes))
    if prior and not names:
        raise BadInput("`class_prior` needs classes, and the labels are numbers. Leave it out.")
    if list(prior) in ([], ["auto"]):
        return None
    given = {}
    for place, entry in enumerate(prior):
        name, named, share = entry.rpartition("=")
        name = name.strip() if named else names[min(place, len(names) - 1)]
        if name not in names:
            raise BadInput(f"`class_prior`: there is no class {name!r}. {suggest(name, names)}")
        given[name] = share
    if len(given) != len(names) or len(prior) != len(names) or "auto" in prior:
        raise BadInput(f"`class_prior` needs one share for each of the classes {listed(names)}.")
    shares = np.array([float(given[name]) for name in names])
    return shares / shares.sum()


def likeliest_shares(answers: np.ndarray, label_shares: np.ndarray) -> np.ndarray:
    """From the probabilities of unlabelled rows, by the EM of Saerens et al. (2002)."""
    shares = label_shares
    for _ in range(100):
        counts = corrected(answers, shares / label_shares).sum(axis=0) + 1
        shares = counts / counts.sum()
    return shares
