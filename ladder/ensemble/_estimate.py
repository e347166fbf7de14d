"""Held-out labels weigh the ladder against its supervised twin, and estimate the error."""

from collections.abc import Mapping

import numpy as np

from ladder.base import SavedState, StateDict

_LADDER_SHARES = np.linspace(0, 1, 21)


def judge(
    answers: Mapping[str, np.ndarray], labels: np.ndarray, folds: np.ndarray
) -> tuple[dict[str, float], StateDict]:
    """From each variant's probabilities for held-out rows, their weights and the findings."""
    from scipy.stats import binomtest

    supervised = answers["supervised"]
    ladder = answers.get("ladder", supervised)
    share = _ladder_share(ladder, supervised, labels) if "ladder" in answers else 0.0
    weights = {"ladder": share, "supervised": 1 - share}
    findings: StateDict = {"held_out_labels": len(labels), "ladder_weight": share}
    if not len(labels):
        return weights, findings | {"unlabeled_rows_helped": "cannot tell"}

    # Each fold is scored with a weight chosen without it, so choosing flatters nothing.
    wrong = 0
    for fold in np.unique(folds):
        own, rest = folds == fold, folds != fold
        weight = _ladder_share(ladder[rest], supervised[rest], labels[rest])
        mixed = weight * ladder[own] + (1 - weight) * supervised[own]
        wrong += int((mixed.argmax(1) != labels[own]).sum())
    interval = binomtest(wrong, len(labels)).proportion_ci(method="wilson")
    findings["estimated_error_percent"] = 100 * wrong / len(labels)
    findings["estimated_error_interval"] = [100 * float(end) for end in interval]
    if "ladder" not in answers:
        return weights, findings

    ladder_wrong, twin_wrong = ladder.argmax(1) != labels, supervised.argmax(1) != labels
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
        [np.square(w * ladder + (1 - w) * supervised - truth).sum() for w in _LADDER_SHARES]
    )
    return float(np.average(_LADDER_SHARES, weights=np.exp(losses.min() - losses)))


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
