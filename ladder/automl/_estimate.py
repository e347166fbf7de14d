"""What held-out labels say of a model's error on the rows that have no label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ladder.automl._blend import Blend
from ladder.automl._figures import Z, f1_interval, figures_by_class, figures_by_tag, wilson
from ladder.automl._folds import Folds
from ladder.automl._subjects import effective_count
from ladder.base import StateDict
from ladder.tasks import Classification, Tags, Task, f1_percent


@dataclass(frozen=True)
class Estimate:
    """Errors are in per cent, or for numbers are root mean squares. It is stored with the model.

    Attributes:
        metric: `error_percent` or `rmse`; or for tags `f1_percent`, of which more is better.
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
            sign = -sign if self.metric == "f1_percent" else sign
            return float(np.clip(error + sign * lag, 0, 100))

        # Where it departs from the blend it is mostly worse, but a smoother answer can be better.
        ends = [moved(end, sign) for end in self.interval for sign in (-1, 1)]
        without = self.without_unlabeled and moved(self.without_unlabeled)
        return replace(
            self,
            error=moved(self.error),
            interval=(min(ends), max(ends)),
            without_unlabeled=without,
            lag=lag,
        )

    def to_json(self) -> StateDict:
        """Under the names that the command's JSON has."""
        interval = self.interval and list(self.interval)
        return {
            f"estimated_{self.metric}": self.error,
            f"estimated_{self.metric.removesuffix('_percent')}_interval": interval,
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
        if isinstance(task, Tags):
            return task.counts(answers[scored], labels)[:, 1]
        if isinstance(task, Classification):
            return 100.0 * task.are_wrong(answers[scored], labels)
        return np.square(task.answers(answers[scored])[:, 0] - labels)

    def error(answers: np.ndarray) -> float:
        if isinstance(task, Tags):
            return f1_percent(*weights @ task.counts(answers[scored], labels))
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
    if isinstance(task, Tags):
        answers, common = blend.held_out[scored], np.sort(weights @ labels[:, :-1])[::-1]
        given = weights.sum() * np.arange(1, len(common) + 1)
        return replace(
            estimate,
            interval=f1_interval(task.counts(answers, labels) * weights[:, None], subjects),
            baseline=float((200 * common.cumsum() / (common.sum() + given)).max()),
            classes=figures_by_tag(task, answers, labels),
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
    factor = float(np.exp(Z * squares.std() / (squares.mean() + 1e-300) / count**0.5 / 2))
    baseline = float(np.sqrt(np.cov(labels, aweights=weights, ddof=0)))
    return replace(estimate, interval=(found / factor, found * factor), baseline=baseline)


def _verdict(gains: Sequence[float] | np.ndarray) -> str:
    """By a sign test at 5%."""
    from scipy.special import bdtr

    better, worse = int(np.greater(gains, 0).sum()), int(np.less(gains, 0).sum())
    clear = better != worse and 2 * bdtr(min(better, worse), better + worse, 0.5) < 0.05
    return ("yes" if better > worse else "no") if clear else "cannot tell"
