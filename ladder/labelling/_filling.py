"""The user's table, with its blank labels filled in."""

import numpy as np

from ladder.base import BadInput, Cell, logger
from ladder.data import subset
from ladder.io import cell_text, loosely
from ladder.labelling._labelled_run import LabelledRun, Listing, detail_cells
from ladder.labelling._reliability import CONFIDENCE, least_confidence
from ladder.tasks import Categorical, Classification, is_unlabeled


def fill_table(
    run: LabelledRun, min_confidence: float | None = None, target_error: float | None = None
) -> Listing:
    model, sheet, labeled = run.trained, run.sheet, run.labeled
    preprocessor, blank = model.preprocessor, np.flatnonzero(~labeled)
    features = subset(run.dataset.features, blank)
    answers, unusual = model.predictions(features)
    filled = _sure_enough(run, answers, unusual, min_confidence, target_error)
    filled &= ~np.isin(blank, run.dataset.unreadable)
    logger.info(
        f"{filled.sum():,} of {len(blank):,} blanks are filled, and {(~filled).sum():,} are left "
        f"blank as unsure or unreadable. {unusual.sum():,} rows are marked as unusual."
        + run.about_the_pool
    )
    more = detail_cells(model.task, answers)
    names = [
        *([] if sheet.label is not None else [preprocessor.label_column or "label"]),
        "label_source",
        *more,
        "unusual",
    ]
    taken = set(map(loosely, sheet.names))
    added: dict[int, list[Cell]] = {
        sheet.header: [f"{name} (ladder)" if name in taken else name for name in names]
    }
    labels: dict[int, Cell] = {}
    names_of: dict[Cell, Cell] = {str(name): name for name in preprocessor.classes}
    for row in np.flatnonzero(labeled).tolist():
        labels[line := sheet.data[row]] = run.label_of(row)
        added[line] = ["given", *[""] * len(more), ""]
    for at, cells in enumerate(model.task.output_rows(answers)):
        guess = names_of.get(cells[0], cells[0])
        labels[line := sheet.data[blank[at]]] = guess if filled[at] else ""
        source = "predicted" if filled[at] else ""
        added[line] = [source, *(own[at] for own in more.values()), "yes" if unusual[at] else "no"]
    for row in np.intersect1d(blank, run.dataset.unreadable):
        added[sheet.data[row]] = ["unreadable", *[""] * len(more), ""]

    relabelled = {sheet.data[row] for row in run.dataset.typed if row < len(sheet.data)}

    def spelt(cell: Cell) -> Cell:
        has_comma = preprocessor.decimal == "," and sheet.separator and isinstance(cell, float)
        return cell_text(cell).replace(".", ",") if has_comma else cell

    def completed(line: int) -> list[Cell]:
        if line not in added:
            return list(sheet.rows[line])
        cells, own = sheet.padded(sheet.rows[line]), list(map(spelt, added[line]))
        if line in labels and sheet.label is None:
            cells.append(spelt(labels[line]))
        elif line in labels and sheet.label is not None:
            was_blank = is_unlabeled(cell_text(cells[sheet.label]), run.options.unlabeled_value)
            is_kept = own[0] == "given" and line not in relabelled
            if not (labels[line] == "" if was_blank else is_kept):
                cells[sheet.label] = spelt(labels[line])
        return cells + own

    above = [completed(line) for line in sheet.rows if line < sheet.header]
    below = [completed(line) for line in sheet.rows if line > sheet.header]
    return Listing(completed(sheet.header), below, above, is_whole=True)


def _sure_enough(
    run: LabelledRun,
    answers: np.ndarray,
    unusual: np.ndarray,
    min_confidence: float | None,
    target_error: float | None,
) -> np.ndarray:
    task = run.trained.task
    for name, share in {"min_confidence": min_confidence, "target_error": target_error}.items():
        if share is not None and not isinstance(task, Categorical):
            raise BadInput(f"`{name}` needs classes. For numbers, filter on `lower` and `upper`.")
        if share is not None and not 0 <= share <= 1:
            raise BadInput(f"`{name}` is a share from 0 to 1, and not {share:g}. 5% is 0.05.")
    if not isinstance(task, Categorical):
        return np.ones(len(answers), bool)
    confidence = task.confidences(answers)
    sure = confidence >= (min_confidence or 0.0)
    if target_error is not None:
        held, sure = run.held_out(), sure & ~unusual
        judged, weights = held.answers[counts := held.weights > 0], held.weights[counts]
        wrong = task.are_wrong(judged, held.labels[counts])
        least = least_confidence(
            confidence[sure], task.confidences(judged), wrong, weights, target_error
        )
        sure &= confidence >= least
        promise = f"{CONFIDENCE:.0%} sure of an error of at most {target_error:.1%}"
        if not len(judged):
            logger.warning("No row is filled, as the labels give no estimate of the error on them.")
        elif not sure.any():
            logger.warning(f"No row is filled: the labels are too few or too hard to be {promise}.")
        else:
            logger.info(f"Among rows with a confidence of {least:.3f} or more, we are {promise}.")
    if isinstance(task, Classification):
        _warn_of_missed_classes(task, answers[sure])
    return sure


def _warn_of_missed_classes(task: Classification, answers: np.ndarray) -> None:
    """A low error may hide that most rows of a rare class are given another."""
    missed = answers * (task.decisions(answers)[:, None] != np.arange(task.num_outputs))
    expected, missing = answers.sum(axis=0), missed.sum(axis=0)
    for place in np.flatnonzero((missing > expected / 2) & (missing >= 3))[:3]:
        name = task.names[place]
        logger.warning(
            f"About {missing[place]:.0f} of the filled rows should be {name!r}, and are given "
            f"another class. To find them, train with `min_recall={name}=0.8`."
        )
