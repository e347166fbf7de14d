"""What the held-out labels settle besides the weights: a number's scale, and a class's odds."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ladder import learners
from ladder.automl._blend import Blend, conformal_quantile
from ladder.automl._folds import Folds
from ladder.automl._members import Predict
from ladder.automl._shift import (
    are_first_rows,
    by_class,
    likeliest_shares,
    shares_differ,
    stated_shares,
)
from ladder.automl._subjects import effective_count
from ladder.automl._tag_blend import with_thresholds
from ladder.base import BadInput, logger
from ladder.config import BlendSettings
from ladder.data import sketch, subset
from ladder.features import Dataset
from ladder.learners import Sample, TrainingData, one_thread
from ladder.tasks import Categorical, Classification, Regression, Tags, Task

_LABELS_FOR_SCALE, _ROWS_FOR_SHARES = 300, 1500
#: In nats: how much likelier the labels must be on another scale than their own.
_EVIDENCE = 4.0
_LEAST_RECALL = 0.5
_SCALES = {1.0: "", 0.5: "square roots", 0.0: "logarithms"}


def check_blend_settings(settings: BlendSettings, task: Task) -> None:
    classes = task.names if isinstance(task, Categorical) else ()
    stated_shares(settings.class_prior, classes * isinstance(task, Classification))
    by_class("error_costs", settings.error_costs, classes)
    if max(by_class("min_recall", settings.min_recall, classes).values(), default=0) > 1:
        raise BadInput("`min_recall` takes a share from 0 to 1, as in fraud=0.9.")


def on_best_scale(dataset: Dataset, folds: Folds) -> Task:
    """For skewed numbers, the scale on which a kernel finds them likeliest (Box and Cox 1964)."""
    task, labels = dataset.task, dataset.labels[folds.rows]
    if not isinstance(task, Regression):
        return task
    some = np.random.RandomState(0).permutation(len(labels))[:_LABELS_FOR_SCALE]
    y, assigned, held = labels[some], folds.assigned[some], folds.held[some]
    if labels.min() < 0 or held.sum() < 10 or np.mean((y - y.mean()) ** 3) <= 0.5 * y.std() ** 3:
        return task.fitted(labels)
    x = sketch(dataset.features, folds.rows[some]).astype(float)
    kernel = learners.LEARNERS["kernel"].build(Sample(x, np.arange(len(x)), 0), len(x), 1)

    def log_loss(power: float) -> float:
        scale = task.fitted(labels, power)
        z, found = scale.scaled(y), np.zeros(len(y))
        for own in (assigned == fold for fold in np.unique(assigned[held])):
            found[own] = kernel.fit(x[~own], z[~own]).predict(x[own])
        # The density of a label counts the width of its neighbourhood on that scale.
        step = np.diff(np.unique(labels)).min() / 2 if labels.min() == 0 else 1e-3 * y
        widths = scale.scaled(y + step).astype(float) - scale.scaled((y - step).clip(0))
        errors = (found - z)[held]
        return held.sum() * np.log(errors.std() + 1e-9) - np.log(widths[held] + 1e-30).sum()

    with one_thread():
        power = min(_SCALES, key=lambda power: log_loss(power) + _EVIDENCE * (power != 1))
    if power != 1:
        logger.info(f"The labels are learnt as their {_SCALES[power]}, which suit them better.")
    return task.fitted(labels, power)


def with_class_shares(
    blend: Blend, data: TrainingData, dataset: Dataset, folds: Folds, prior: tuple[str, ...]
) -> Blend:
    """Corrected for the classes' shares of new rows, where those are not the labels' shares."""
    unlabeled = cache(partial(unlabeled_answers, blend.predict, data))
    if not prior:
        labels, count = data.y[folds.rows], effective_count(folds.subjects[folds.held])
        if not (dataset.preprocessor.classes and count and folds.scored.all()):
            return blend
        # The first rows of a table differ from the rest in more than their classes.
        if np.ptp(np.bincount(labels)) > 1 and are_first_rows(dataset, folds.rows):
            return blend
        if not _tells_classes_apart(labels[folds.held], blend.held_out):
            return blend
        if not len(unlabeled()) or not shares_differ(labels, blend.held_out, unlabeled(), count):
            return blend
    return blend.with_odds(class_odds(unlabeled, data, dataset, prior))


def class_odds(
    unlabeled: Callable[[], np.ndarray],
    data: TrainingData,
    dataset: Dataset,
    prior: tuple[str, ...],
) -> np.ndarray:
    """How much commoner each class is among new rows than among the labels."""
    rows, classes = data.split.labeled, dataset.preprocessor.classes
    weights = None if dataset.weights is None else dataset.weights[rows]
    counts = np.bincount(data.y[rows], weights, len(classes)).clip(1e-3)
    if (wanted := stated_shares(prior, classes)) is None:
        if not len(answers := unlabeled()):
            return np.ones(len(classes))
        wanted = likeliest_shares(answers, counts / counts.sum())
    return wanted * counts.sum() / counts


def _tells_classes_apart(labels: np.ndarray, answers: np.ndarray) -> bool:
    """Shares cannot be read off poor answers: they would run to whichever class is least known."""
    recalls = [np.mean(answers[labels == c].argmax(axis=1) == c) for c in np.unique(labels)]
    return bool(np.quantile(recalls, 0.1) >= _LEAST_RECALL)


def unlabeled_answers(predict: Predict, data: TrainingData) -> np.ndarray:
    pool = np.setdiff1d(data.split.train, data.split.labeled)
    rows = np.sort(np.random.RandomState(0).permutation(pool)[:_ROWS_FOR_SHARES])
    return predict(subset(data.x, rows)) if len(rows) else np.empty(0)


def calibrated(
    task: Task, held_out: np.ndarray, labels: np.ndarray, settings: BlendSettings
) -> Task:
    """With what gives the wanted recall, or the factor that makes a number a mean."""
    if isinstance(task, Regression):
        if task.power == 1:
            return task
        ratio = (labels + task.shift).sum() / (task.answers(held_out)[:, 0] + task.shift).sum()
        return replace(task, smearing=float(np.clip(ratio, 1, 3)))
    if isinstance(task, Tags):
        return with_thresholds(task, held_out, labels, settings)
    assert isinstance(task, Classification)
    costs = np.ones(task.num_outputs)
    for place, cost in by_class("error_costs", settings.error_costs, task.names).items():
        costs[place] = cost
    for place, recall in by_class("min_recall", settings.min_recall, task.names).items():
        if not len(own := held_out[labels == place]):
            raise BadInput(
                f"`min_recall` needs held-out labels of {task.names[place]!r}. Add some."
            )
        needed = np.delete(own * costs, place, 1).max(axis=1) / (own[:, place] + 1e-12)
        costs[place] = max(costs[place], 1.001 * conformal_quantile(needed, recall))
    return replace(task, costs=tuple(costs.tolist())) if np.ptp(costs) else task
