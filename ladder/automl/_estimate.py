"""What held-out labels say of a model's error on the rows that have no label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ladder.automl._blend import Blend
from ladder.automl._folds import Folds
from ladder.automl._subjects import effective_count
from ladder.base import StateDict
from ladder.tasks import Classification, Task

_Z = 1.959964
_MOST_CLASSES_CONFUSED = 100


@dataclass(frozen=True)
class Estimate:
    """Errors are in per cent, or for numbers are root mean squares. It is stored with the model.

    Attributes:
        metric: `error_percent` or `rmse`.
        labels: How many there are, and `held_out_labels` how many the figures are from.
        learners: The held-out error and the weight of each.
        error: None where the labels cannot speak for the other rows, for some `reason`.
        baseline: The error of always giving the commonest class, or the mean.
        without_unlabeled: The error of the same learners without the unlabelled rows.
        classes: What `figures_by_class` gives.
        class_shares: Those of new rows, if they are not the labels'.
        lag: What the network adds to the blend's error, as judged on rows that it was not taught.
        notes: Sentences on the labels and the columns.
    """

    metric: str
    labels: int
    held_out_labels: int = 0
    learners: dict[str, dict[str, float]] = field(default_factory=dict)
    error: float | None = None
    interval: tuple[float, float] | None = None
    reason: str = ""
    baseline: float | None = None
    unlabeled_rows_helped: str = "cannot tell"
    without_unlabeled: float | None = None
    classes: StateDict = field(default_factory=dict)
    class_shares: list[float] | None = None
    lag: float = 0.0
    notes: tuple[str, ...] = ()

    def with_lag(self, lag: float) -> Self:
        """For the network that the blend has taught."""
        if self.error is None or self.interval is None:
            return self

        def moved(error: float, sign: int = 1) -> float:
            if self.metric == "rmse":
                return max(error**2 + sign * lag**2, 0) ** 0.5
            return float(np.clip(error + sign * lag, 0, 100))

        # Where it departs from the blend it is mostly worse, but a smoother answer can be better.
        low, high = self.interval
        without = self.without_unlabeled and moved(self.without_unlabeled)
        return replace(
            self,
            error=moved(self.error),
            interval=(moved(low, -1), moved(high)),
            without_unlabeled=without,
            lag=lag,
        )

    def to_json(self) -> StateDict:
        """Under the names that the command's JSON has."""
        interval = (
            "estimated_rmse_interval" if self.metric == "rmse" else "estimated_error_interval"
        )
        return {
            f"estimated_{self.metric}": self.error,
            interval: self.interval and list(self.interval),
            "unlabeled_rows_helped": self.unlabeled_rows_helped,
            "held_out_labels": self.held_out_labels,
            "learners": self.learners,
            **self.classes,
        }


def estimate_of(
    blend: Blend, task: Task, labels: np.ndarray, weights: np.ndarray, folds: Folds
) -> Estimate:
    """`labels` and `weights` are those of the labelled rows. A weight of 0 leaves one out."""
    scored = weights[folds.held] > 0
    labels, weights, subjects = (a[folds.held][scored] for a in (labels, weights, folds.subjects))
    plain = Estimate(task.headline, len(folds.rows), len(labels), notes=folds.notes)
    if not len(labels):
        return plain
    count = effective_count(subjects, weights)

    def losses(answers: np.ndarray) -> np.ndarray:
        if isinstance(task, Classification):
            return 100.0 * (task.decisions(answers[scored]) != labels)
        return np.square(task.answers(answers[scored])[:, 0] - labels)

    def error(answers: np.ndarray) -> float:
        mean = float(np.average(losses(answers), weights=weights))
        return mean if isinstance(task, Classification) else mean**0.5

    shares, found = (blend.weights / blend.weights.sum()).tolist(), error(blend.held_out)
    learners = {
        member.name: {task.headline: error(member.held_out), "weight": share}
        for member, share in zip(blend.members, shares, strict=True)
    }
    estimate = replace(plain, learners=learners, error=found)
    if any(member.without_unlabeled is not member.held_out for member in blend.members):
        gains = weights * (losses(blend.without_unlabeled) - losses(blend.held_out))
        estimate = replace(
            estimate,
            without_unlabeled=error(blend.without_unlabeled),
            unlabeled_rows_helped=_verdict(np.bincount(subjects, gains)),
        )
    if isinstance(task, Classification):
        common = np.bincount(labels, weights, task.num_outputs) / weights.sum()
        return replace(
            estimate,
            interval=wilson(found / 100, count),
            baseline=100 * float(1 - common.max()),
            classes=figures_by_class(task, blend.held_out[scored], labels, weights, subjects),
            class_shares=None if blend.odds is None else common.tolist(),
        )
    # On the scale of logarithms, the skew of squared errors matters least.
    squares = losses(blend.held_out)
    factor = float(np.exp(_Z * squares.std() / (squares.mean() + 1e-300) / count**0.5 / 2))
    baseline = float(np.sqrt(np.cov(labels, aweights=weights, ddof=0)))
    return replace(estimate, interval=(found / factor, found * factor), baseline=baseline)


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


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% interval, in percent."""
    middle = share + _Z**2 / (2 * count)
    half = _Z * np.sqrt(max(share * (1 - share), 0) / count + _Z**2 / (4 * count**2))
    low, high = (np.clip((middle + sign * half) / (1 + _Z**2 / count), 0, 1) for sign in (-1, 1))
    return round(100 * float(low), 9), round(100 * float(high), 9)


def _auc(own: np.ndarray, others: np.ndarray) -> float | None:
    """How often a class's row ranks above another's."""
    if not len(own) or not len(others):
        return None
    others = np.sort(others)
    below = np.searchsorted(others, own) + np.searchsorted(others, own, "right")
    return float(below.mean() / 2 / len(others))


def _verdict(gains: Sequence[float] | np.ndarray) -> str:
    """By a sign test at 5%."""
    from scipy.special import bdtr

    better, worse = int(np.greater(gains, 0).sum()), int(np.less(gains, 0).sum())
    clear = better != worse and 2 * bdtr(min(better, worse), better + worse, 0.5) < 0.05
    return ("yes" if better > worse else "no") if clear else "cannot tell"
