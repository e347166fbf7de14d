"""As for classes, held-out numbers weigh the ladder against its twin, and estimate the error."""

from collections.abc import Mapping

import numpy as np

from ladder.base import StateDict
from ladder.ensemble._mixing import LADDER_SHARES, mix
from ladder.tasks import Regression


def judge_numbers(
    answers: Mapping[str, np.ndarray], targets: np.ndarray, folds: np.ndarray, task: Regression
) -> tuple[dict[str, float], StateDict]:
    """From each variant's answers for held-out rows, their weights and the findings."""
    weights, findings, mixed = mix(answers, targets, folds, _ladder_share)
    if len(targets):
        for name, found in {"estimated": mixed, **answers}.items():
            findings[f"{name}_rmse"] = task.scores(found, targets)["rmse"]
    return weights, findings


def _ladder_share(ladder: np.ndarray, twin: np.ndarray, targets: np.ndarray) -> float:
    """The posterior mean of the ladder's weight, for normal errors of unknown spread."""
    mixtures = LADDER_SHARES * ladder + (1 - LADDER_SHARES) * twin
    log_losses = np.log(np.square(mixtures - targets[:, None]).sum(axis=0) + 1e-12)
    likelihoods = np.exp(len(targets) / 2 * (log_losses.min() - log_losses))
    return float(np.average(LADDER_SHARES, weights=likelihoods))
