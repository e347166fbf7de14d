"""Mixing the ladder with its supervised twin, by a weight that held-out labels choose."""

from collections.abc import Callable, Mapping

import numpy as np

from ladder.base import StateDict

LADDER_SHARES = np.linspace(0, 1, 21)

#: The ladder's weight, from its answers, its twin's, and the targets.
ShareRule = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


def mix(
    answers: Mapping[str, np.ndarray], targets: np.ndarray, folds: np.ndarray, share_of: ShareRule
) -> tuple[dict[str, float], StateDict, np.ndarray]:
    """The variants' weights, the findings that every task has, and the mixed answers to score."""
    twin = answers["supervised"]
    ladder = answers.get("ladder", twin)
    share = share_of(ladder, twin, targets) if "ladder" in answers else 0.0
    # Each fold is mixed by a weight chosen without it, so choosing flatters nothing.
    mixed = np.zeros(twin.shape)
    for fold in np.unique(folds):
        own, rest = folds == fold, folds != fold
        weight = share_of(ladder[rest], twin[rest], targets[rest])
        mixed[own] = weight * ladder[own] + (1 - weight) * twin[own]
    findings = {"held_out_labels": len(targets), "ladder_weight": share}
    return {"ladder": share, "supervised": 1 - share}, findings, mixed
