"""Which labels may be wrong."""

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import subset
from ladder.labelling._labelled_run import LabelledRun, Listing, detail_cells


def doubt_table(run: LabelledRun) -> Listing:
    """By how unlikely a label is to learners that never saw it."""
    dataset, model = run.dataset, run.trained
    rows = np.setdiff1d(np.flatnonzero(run.labeled), dataset.unreadable).astype(int)
    held = run.held_out(complete=True)
    places, keys = {k: at for at, k in enumerate(held.keys.tolist())}, held.keys_of(dataset)
    # The model itself has never seen a label that came after its training.
    answers, labels = model.answers(subset(dataset.features, rows)), dataset.labels[rows]
    for at, key in enumerate(keys[rows].tolist()):
        if key in places:
            answers[at] = held.answers[places[key]]
    if np.isnan(answers[:, 0]).all():
        raise BadInput("No label can be held out to be judged. Give each class two or more.")
    doubts = model.task.misfits(answers, labels)
    order = np.argsort(np.where(np.isnan(answers[:, 0]), np.inf, -doubts), kind="stable")
    if unjudged := np.isnan(answers[:, 0]).sum():
        logger.info(f"The last {unjudged} labels were never held out, so they are not judged.")
    task, answers = model.task, answers[order]
    ours = {
        "label": list(map(task.name_of, labels[order])),
        "prediction": [cells[0] for cells in task.output_rows(answers)],
        **detail_cells(task, answers),
    }
    return run.listing(rows[order].tolist(), ours)
