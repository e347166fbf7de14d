"""Which labels may be wrong."""

from collections import defaultdict

import numpy as np

from ladder.active._labelled_run import LabelledRun
from ladder.base import BadInput, logger
from ladder.data import subset
from ladder.labels import label_listing
from ladder.table import Listing, series_of
from ladder.tasks import Task


def doubt_table(run: LabelledRun) -> Listing:
    """Return the labels, sorted by how unlikely each is to learners that never saw it."""
    dataset, model = run.dataset, run.trained
    rows = np.setdiff1d(np.flatnonzero(run.labeled), dataset.unreadable).astype(int)
    held = run.held_out(complete=True)
    places, keys = defaultdict(list), held.keys_of(dataset)
    for at, (key, label) in enumerate(zip(held.keys.tolist(), held.labels.tolist(), strict=True)):
        places[key].append((at, label))
    # The model itself has never seen a label that came after its training.
    answers, targets = model.answers(subset(dataset.features, rows)), dataset.labels[rows]
    for at, key in enumerate(keys[rows].tolist()):
        if copies := places[key]:  # Of several, one that was held out with this very label.
            held_row = next(
                (n for n, label in copies if label == targets[at].tolist()), copies[0][0]
            )
            answers[at] = held.answers[held_row]
    answers[_are_alone(model.task, targets)] = np.nan
    if np.isnan(answers[:, 0]).all():
        raise BadInput("No label can be held out to be judged. Give each class two or more.")
    if unjudged := np.isnan(answers[:, 0]).sum():
        logger.info(
            f"The last {unjudged} labels could not be checked, and have no prediction: each is the "
            "only one of its class, or was never held out."
        )

    order = by_doubt(task := model.task, answers, targets)
    rows, answers = rows[order], answers[order]
    names = (task.name_of(target) for target in targets[order])
    typed = run.labels.column.texts.gather(rows)
    labels = series_of("label", [t if n is None else n for n, t in zip(names, typed, strict=True)])
    records = {
        "replaced": labels.to_list(),
        "in_table": [run.labels.own_label(row) for row in rows.tolist()],
    }
    ours = [labels, task.predictions(answers), *task.details(answers)]
    return label_listing(run.table, rows.tolist(), ours, records)


def by_doubt(task: Task, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the order of some labels, the most doubtful first, and those with no answer last."""
    misfits = task.misfits(answers, targets)
    is_unchecked = np.isnan(answers[:, 0]) | _are_alone(task, targets)
    return np.argsort(np.where(is_unchecked, np.inf, -misfits), kind="stable")


def _are_alone(task: Task, targets: np.ndarray) -> np.ndarray:
    """Return which labels are the only one of their class, which no other label can vouch for."""
    if not task.classes:
        return np.zeros(len(targets), bool)
    return np.bincount(targets)[targets] == 1
