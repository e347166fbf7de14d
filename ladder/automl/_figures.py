"""Figures for each class or tag, and 95% intervals."""

import numpy as np

from ladder.automl._subjects import effective_count
from ladder.base import StateDict
from ladder.tasks import Classification, Tags, f1_percent

Z = 1.959964
_MOST_CLASSES_CONFUSED, _FEW_ROWS = 100, 50


def figures_by_class(
    task: Classification,
    answers: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    subjects: np.ndarray | None = None,
) -> StateDict:
    """`confusion` counts by true class and then by predicted one. New classes are left out."""
    width, named = task.num_outputs, task.decisions(answers)
    weights = np.ones(len(labels)) if weights is None else weights
    subjects = np.arange(len(labels)) if subjects is None else subjects
    rows: list[StateDict] = []
    confusion = None
    for place, name in enumerate(task.names):
        own, called = labels == place, named == place
        error = float(np.average(~called[own], weights=weights[own])) if own.any() else None
        right = np.average(own[called], weights=weights[called]) if called.any() else None
        rows.append(
            {
                "class": name,
                "labels": int(own.sum()),
                "error_percent": None if error is None else 100 * error,
                "interval": None
                if error is None
                else list(wilson(error, effective_count(subjects[own]))),
                "precision_percent": None if right is None else 100 * float(right),
                "auc": _auc(answers[own, place], answers[~own, place]),
            }
        )
    if width <= _MOST_CLASSES_CONFUSED:
        pairs = np.bincount(labels * width + named, minlength=width**2)
        confusion = pairs[: width**2].reshape(width, width).tolist()
    errors = [row["error_percent"] for row in rows if row["labels"]]
    balanced = float(np.mean(errors)) if errors else None
    return {"balanced_error_percent": balanced, "by_class": rows, "confusion": confusion}


def figures_by_tag(task: Tags, answers: np.ndarray, labels: np.ndarray) -> StateDict:
    rows = []
    for place, given in enumerate(task.decisions(answers).T):
        has, thresholds = labels[:, place] > 0, task.thresholds
        found = int((given & has).sum())
        rows.append(
            {
                "tag": task.names[place],
                "labels": int(has.sum()),
                "recall_percent": 100 * found / int(has.sum()) if has.any() else None,
                "precision_percent": 100 * found / int(given.sum()) if given.any() else None,
                "f1_percent": f1_percent(found, (given != has).sum()) if has.any() else None,
                "auc": _auc(answers[has, place], answers[~has, place]),
                "threshold": thresholds[place] if thresholds else 0.5,
            }
        )
    return {"by_tag": rows}


def f1_interval(counts: np.ndarray, subjects: np.ndarray) -> tuple[float, float]:
    """By the bootstrap of subjects. `counts` has each row's tags found, and its faults."""
    _, places = np.unique(subjects, return_inverse=True)
    totals = np.column_stack([np.bincount(places, column) for column in counts.T])
    # With half a row of each extreme, perfect answers leave some doubt too.
    totals = np.r_[totals, np.diag([0.5, 1]) * totals.sum(axis=1).mean()]
    rng = np.random.RandomState(0)
    drawn = [f1_percent(*rng.exponential(size=len(totals)) @ totals) for _ in range(1000)]
    low, high = np.quantile(drawn, [0.025, 0.975])
    found = f1_percent(*counts.sum(axis=0))
    return min(float(low), found), max(float(high), found)


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% interval, in percent.

    With few rows, Wilson's end that is nearer to 0 or 100 is too bold (Brown et al. 2001), and
    Clopper and Pearson's takes its place.
    """
    middle = share + Z**2 / (2 * count)
    half = Z * np.sqrt(max(share * (1 - share), 0) / count + Z**2 / (4 * count**2))
    low, high = (np.clip((middle + sign * half) / (1 + Z**2 / count), 0, 1) for sign in (-1, 1))
    if count < _FEW_ROWS and (rarer := min(share, 1 - share) * count) > 1e-9:
        from scipy.special import betaincinv

        end = betaincinv(rarer, count - rarer + 1, 0.025)
        low, high = (end, high) if share <= 0.5 else (low, 1 - end)
    return round(100 * float(low), 9), round(100 * float(high), 9)


def _auc(own: np.ndarray, others: np.ndarray) -> float | None:
    """How often a class's row ranks above another's."""
    if not len(own) or not len(others):
        return None
    others = np.sort(others)
    below = np.searchsorted(others, own) + np.searchsorted(others, own, "right")
    return float(below.mean() / 2 / len(others))
