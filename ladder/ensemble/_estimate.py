"""What held-out answers say of a model's error."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from ladder.base import StateDict
from ladder.tasks import Classification, Regression, Task

_Z = 1.959964
_MOST_CLASSES_CONFUSED = 100


class Trial(NamedTuple):
    """Held-out answers: the blend's, those of its supervised learners alone, and each one's."""

    targets: np.ndarray
    answers: np.ndarray
    supervised: np.ndarray | None
    learners: Mapping[str, np.ndarray]
    weights: np.ndarray
    #: How much more common each class is among new rows than among the labels.
    odds: np.ndarray | None = None


def findings_of(trial: Trial, task: Task) -> StateDict:
    weights = dict(zip(trial.learners, trial.weights.tolist(), strict=True))
    findings: StateDict = {
        "held_out_labels": len(trial.targets),
        "ladder_weight": weights.get("ladder", 0.0),
    }
    if not len(trial.targets):
        return findings | {"unlabeled_rows_helped": "cannot tell"}
    has_classes, score = isinstance(task, Classification), task.headline
    importance = np.ones(len(trial.targets)) if trial.odds is None else trial.odds[trial.targets]

    def losses(answers: np.ndarray) -> np.ndarray:
        if has_classes:
            return 100.0 * (answers.argmax(axis=1) != trial.targets)
        return np.square(cast(Regression, task).spread * (answers[:, 0] - trial.targets))

    def error(answers: np.ndarray) -> float:
        return float(np.average(losses(answers), weights=importance) ** (1 if has_classes else 0.5))

    findings[f"estimated_{score}"] = error(trial.answers)
    findings["learners"] = {
        name: {score: error(answers), "weight": weights[name]}
        for name, answers in trial.learners.items()
    }
    if "ladder" in trial.learners:
        findings[f"ladder_{score}"] = error(trial.learners["ladder"])
    findings["unlabeled_rows_helped"] = "cannot tell"
    if trial.supervised is not None:
        findings[f"supervised_{score}"] = error(trial.supervised)
        findings["unlabeled_rows_helped"] = _verdict(
            losses(trial.supervised) - losses(trial.answers)
        )
    if isinstance(task, Regression):
        squares = losses(trial.answers)
        # On the scale of logarithms, the skew of squared errors matters least.
        factor = np.exp(_Z * squares.std() / (squares.mean() + 1e-300) / len(squares) ** 0.5 / 2)
        return findings | {
            "estimated_rmse_interval": [float(error(trial.answers) * factor**k) for k in (-1, 1)],
            "mean_rmse": task.spread * float(trial.targets.std()),
        }
    names, effective = (
        cast(Classification, task).names,
        importance.sum() ** 2 / (importance**2).sum(),
    )
    shares = np.bincount(trial.targets, importance, len(names)) / importance.sum()
    findings["estimated_error_interval"] = _wilson(error(trial.answers) / 100, effective)
    findings["commonest_class_error_percent"] = 100 * float(1 - shares.max())
    if trial.odds is not None:
        findings["class_shares"] = shares.tolist()
    return findings | figures_by_class(trial.answers, trial.targets, names)


def figures_by_class(
    answers: np.ndarray, targets: np.ndarray, names: Sequence[str | int]
) -> StateDict:
    """`confusion` counts by true class and then by predicted one. New classes are left out."""
    known = targets < len(names)
    true, found, size = targets[known], answers.argmax(axis=1)[known], len(names)
    counts, right = (np.bincount(rows, minlength=size) for rows in (true, true[true == found]))
    confusion = None
    if size <= _MOST_CLASSES_CONFUSED:
        confusion = np.bincount(true * size + found, minlength=size**2).reshape(size, -1).tolist()
    errors = 1 - right / np.maximum(counts, 1)
    return {
        "balanced_error_percent": 100 * float(errors[counts > 0].mean()) if known.any() else None,
        "by_class": [
            {
                "class": name,
                "labels": count,
                "error_percent": 100 * share if count else None,
                "interval": _wilson(share, count) if count else None,
            }
            for name, count, share in zip(names, counts.tolist(), errors.tolist(), strict=True)
        ],
        "confusion": confusion,
    }


def _wilson(share: float, count: float) -> list[float]:
    """The 95% interval, in percent."""
    middle = share + _Z**2 / (2 * count)
    half = _Z * np.sqrt(max(share * (1 - share), 0) / count + _Z**2 / (4 * count**2))
    ends = ((middle + sign * half) / (1 + _Z**2 / count) for sign in (-1, 1))
    return [round(100 * float(np.clip(end, 0, 1)), 9) for end in ends]


def _verdict(gains: np.ndarray) -> str:
    """By a sign test at 5%."""
    from scipy.special import bdtr

    better, worse = int((gains > 0).sum()), int((gains < 0).sum())
    clear = better != worse and 2 * bdtr(min(better, worse), better + worse, 0.5) < 0.05
    return ("yes" if better > worse else "no") if clear else "cannot tell"
