"""Which labels may be wrong."""

import numpy as np

from ladder.artifacts import Model
from ladder.base import BadInput, logger
from ladder.ensemble import HeldOut
from ladder.labelling._study import Listing, Study


def held_out_of(model: Model) -> HeldOut:
    if not len((stored := model.training.get("held_out", {})).get("rows", ())):
        raise BadInput(
            "This run kept no predictions for held-out labels. Train again with `folds=5`, and "
            "with two labels or more in a class."
        )
    return HeldOut(**stored)


def doubt_table(study: Study) -> Listing:
    """By how unlikely a label is to learners that never saw it."""
    rows, targets, answers = held_out_of(study.trained)
    task = study.examples.codec.task
    if study.examples.codec.classes:
        doubts, shown = -answers[np.arange(len(rows)), targets], 2
    else:
        doubts, shown = abs(answers[:, 0] - targets) / (answers[:, 2] - answers[:, 1] + 1e-12), 3
    order = np.argsort(-doubts, kind="stable")
    cells = [row[:shown] for row in task.output_rows(answers[order])]
    if len(others := np.setdiff1d(np.flatnonzero(study.labeled), rows)):
        logger.info(f"The last {len(others)} labels were never held out, so they are not judged.")
    listed, cells = np.r_[rows[order], others], cells + [[""] * shown] * len(others)
    ours = {"label": [study.name_of(target) for target in study.examples.labels[listed]]}
    ours |= dict(zip(task.output_columns(), map(list, zip(*cells, strict=True)), strict=False))
    return study.listing(listed.tolist(), ours)
