"""As for classes, held-out numbers weigh the ladder against its twin, and estimate the error."""

from collections.abc import Mapping

import numpy as np

from ladder.base import StateDict
from ladder.tasks import Regression

_LADDER_SHARES = np.linspace(0, 1, 21)


def judge_numbers(
    answers: Mapping[str, np.ndarray], targets: np.ndarray, folds: np.ndarray, task: Regression
) -> tuple[dict[str, float], StateDict]:
    """From each variant's answers for held-out rows, their weights and the findings."""
    twin = answers["supervised"]
    ladder = answers.get("ladder", twin)
    share = _ladder_share(ladder, twin, targets) if "ladder" in answers else 0.0
    findings: StateDict = {"held_out_labels": len(targets), "ladder_weight": share}
    if len(targets):
        # Each fold is scored with a weight chosen without it, so choosing flatters nothing.
        mixed = np.zeros_like(twin)
        for fold in np.unique(folds):
            own, rest = folds == fold, folds != fold
            weight = _ladder_share(ladder[rest], twin[rest], targets[rest])
            mixed[own] = weight * ladder[own] + (1 - weight) * twin[own]
        for name, found in {"estimated": mixed, **answers}.items():
            findings[f"{name}_rmse"] = task.scores(found, targets)["rmse"]
    return {"ladder": share, "supervised": 1 - share}, findings


def _ladder_share(ladder: np.ndarray, twin: np.ndarray, targets: np.ndarray) -> float:
    """The posterior mean of the ladder's weight, for normal errors of unknown spread."""
    mixtures = _LADDER_SHARES * ladder + (1 - _LADDER_SHARES) * twin
    log_losses = np.log(np.square(mixtures - targets[:, None]).sum(axis=0) + 1e-12)
    likelihoods = np.exp(len(targets) / 2 * (log_losses.min() - log_losses))
    return float(np.average(_LADDER_SHARES, weights=likelihoods))
