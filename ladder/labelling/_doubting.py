"""Which labels may be wrong."""

from collections import defaultdict

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import subset
from ladder.labelling._labelled_run import LabelledRun, Listing, detail_cells


def doubt_table(run: LabelledRun) -> Listing:
    """By how unlikely a label is to learners that never saw it."""
    dataset, model = run.dataset, run.trained
    rows = np.setdiff1d(np.flatnonzero(run.labeled), dataset.unreadable).astype(int)
    held = run.held_out(complete=True)
    places, keys = defaultdict(list), held.keys_of(dataset)
    for at, (key, label) in enumerate(zip(held.keys.tolist(), held.labels.tolist(), strict=True)):
        places[key].append((at, label))
    # The model itself has never seen a label that came after its training.
    answers, labels = model.answers(subset(dataset.features, rows)), dataset.labels[rows]
    for at, key in enumerate(keys[rows].tolist()):
        if copies := places[key]:  # Of several, one that was held out with this very label.
            own = next((n for n, label in copies if label == labels[at].tolist()), copies[0][0])
            answers[at] = held.answers[own]
    if np.isnan(answers[:, 0]).all():
        raise BadInput("No label can be held out to be judged. Give each class two or more.")
    doubts = model.task.misfits(answers, labels)
    order = np.argsort(np.where(np.isnan(answers[:, 0]), np.inf, -doubts), kind="stable")
    if unjudged := np.isnan(answers[:, 0]).sum():
        logger.info(f"The last {unjudged} labels were never held out, so they are not judged.")
    task, answers = model.task, answers[order]
    ours = {
        "label": list(map(run.label_of, rows[order])),
        "prediction": [cells[0] for cells in task.output_rows(answers)],
        **detail_cells(task, answers),
    }
    return run.listing(rows[order].tolist(), ours)
