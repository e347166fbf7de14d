"""Held-out labels weigh the ladder against its supervised twin, and estimate the error."""

from collections.abc import Mapping

import numpy as np

from ladder.base import SavedState, StateDict
from ladder.ensemble._mixing import LADDER_SHARES, mix


def judge(
    answers: Mapping[str, np.ndarray], labels: np.ndarray, folds: np.ndarray
) -> tuple[dict[str, float], StateDict]:
    """From each variant's probabilities for held-out rows, their weights and the findings."""
    from scipy.stats import binomtest

    weights, findings, mixed = mix(answers, labels, folds, _ladder_share)
    if not len(labels):
        return weights, findings | {"unlabeled_rows_helped": "cannot tell"}

    wrong = int((mixed.argmax(1) != labels).sum())
    interval = binomtest(wrong, len(labels)).proportion_ci(method="wilson")
    findings["estimated_error_percent"] = 100 * wrong / len(labels)
    findings["estimated_error_interval"] = [100 * float(end) for end in interval]
    if "ladder" not in answers:
        return weights, findings

    ladder_wrong, twin_wrong = (answers[v].argmax(1) != labels for v in ("ladder", "supervised"))
    gained, lost = int((twin_wrong & ~ladder_wrong).sum()), int((ladder_wrong & ~twin_wrong).sum())
    clear = gained != lost and binomtest(gained, gained + lost).pvalue < 0.05
    return weights, findings | {
        "ladder_error_percent": 100 * float(ladder_wrong.mean()),
        "supervised_error_percent": 100 * float(twin_wrong.mean()),
        "unlabeled_rows_helped": ("yes" if gained > lost else "no") if clear else "cannot tell",
    }


def _ladder_share(ladder: np.ndarray, supervised: np.ndarray, labels: np.ndarray) -> float:
    """The posterior mean of the ladder's weight, scoring mixtures by their squared error.

    With few labels it stays near a half; with many it approaches the best mixture.
    """
    truth = np.eye(ladder.shape[1])[labels]
    losses = np.array(
        [np.square(w * ladder + (1 - w) * supervised - truth).sum() for w in LADDER_SHARES]
    )
    return float(np.average(LADDER_SHARES, weights=np.exp(losses.min() - losses)))


def describe_findings(findings: SavedState) -> str:
    if "estimated_rmse" in findings:
        return (
            f"Estimated error: {findings['estimated_rmse']:.4g} in root mean square, from "
            f"{findings['held_out_labels']} labels, each held out of the network that predicted it."
        )
    if "estimated_error_percent" not in findings:
        return (
            "The error cannot be estimated, nor whether the unlabelled rows helped: that takes "
            "a class with two labels or more."
        )
    low, high = findings["estimated_error_interval"]
    lines = [
        f"Estimated error: {findings['estimated_error_percent']:.1f}% (95% interval {low:.1f}% to "
        f"{high:.1f}%), from {findings['held_out_labels']} labels, each held out of the network "
        "that predicted it."
    ]
    if "ladder_error_percent" in findings:
        lines.append(
            f"Did the unlabelled rows help? {findings['unlabeled_rows_helped'].capitalize()}: "
            f"{findings['ladder_error_percent']:.1f}% error with them and "
            f"{findings['supervised_error_percent']:.1f}% without. The model combines both, with "
            f"weight {findings['ladder_weight']:.2f} on the ladder."
        )
    return "\n".join(lines)
