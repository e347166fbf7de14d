"""The user's table, with its blank labels filled in."""

import numpy as np

from ladder.base import BadInput, Cell, logger
from ladder.data import subset
from ladder.io import cell_text, loosely
from ladder.labelling._doubting import held_out_of
from ladder.labelling._study import Listing, Study
from ladder.tasks import is_unlabeled


def fill_table(
    study: Study, min_confidence: float | None = None, target_error: float | None = None
) -> Listing:
    model, sheet, labeled = study.trained, study.sheet, study.labeled
    codec, blank = model.codec, np.flatnonzero(~labeled)
    features = subset(study.examples.features, blank)
    answers, unusual = model.answers(features), model.unusual(features)
    filled = _sure_enough(study, answers, min_confidence, target_error)
    filled &= ~np.isin(blank, study.examples.unreadable)
    logger.info(
        f"{filled.sum():,} of {len(blank):,} blanks are filled, and {(~filled).sum():,} are left "
        f"blank as unsure or unreadable. {unusual.sum():,} rows are marked as unusual."
        + study.about_the_pool
    )
    more = ["confidence"] if codec.classes else ["lower", "upper"]
    names = [
        *([] if sheet.label is not None else [codec.label_column or "label"]),
        "label_source",
        *more,
        "unusual",
    ]
    taken = set(map(loosely, sheet.names))
    added: dict[int, list[Cell]] = {
        sheet.header: [f"{name} (ladder)" if name in taken else name for name in names]
    }
    labels: dict[int, Cell] = {}
    for row in np.flatnonzero(labeled):
        labels[line := sheet.data[row]] = study.name_of(study.examples.labels[row])
        added[line] = ["given", *[""] * len(more), ""]
    for at, cells in enumerate(codec.task.output_rows(answers)):
        guess = codec.classes[answers[at].argmax()] if codec.classes else cells[0]
        labels[line := sheet.data[blank[at]]] = guess if filled[at] else ""
        source = "predicted" if filled[at] else ""
        added[line] = [source, *cells[1 : 1 + len(more)], "yes" if unusual[at] else "no"]
    for row in np.intersect1d(blank, study.examples.unreadable):
        added[sheet.data[row]] = ["unreadable", *[""] * len(more), ""]

    def spelt(cell: Cell) -> Cell:
        has_comma = codec.decimal == "," and sheet.separator and isinstance(cell, float)
        return cell_text(cell).replace(".", ",") if has_comma else cell

    def completed(line: int) -> list[Cell]:
        if line not in added:
            return list(sheet.rows[line])
        cells, own = sheet.padded(sheet.rows[line]), list(map(spelt, added[line]))
        if line in labels and sheet.label is None:
            cells.append(spelt(labels[line]))
        elif line in labels and sheet.label is not None:
            was_blank = is_unlabeled(cell_text(cells[sheet.label]), study.options.unlabeled_value)
            if was_blank or own[0] != "given":
                cells[sheet.label] = spelt(labels[line])
        return cells + own

    above = [completed(line) for line in sheet.rows if line < sheet.header]
    below = [completed(line) for line in sheet.rows if line > sheet.header]
    return Listing(completed(sheet.header), below, sheet.separator or ",", above)


def _sure_enough(
    study: Study, answers: np.ndarray, min_confidence: float | None, target_error: float | None
) -> np.ndarray:
    for name, share in {"min_confidence": min_confidence, "target_error": target_error}.items():
        if share is not None and not study.examples.codec.classes:
            raise BadInput(f"`{name}` needs classes. For numbers, filter on `lower` and `upper`.")
        if share is not None and not 0 <= share <= 1:
            raise BadInput(f"`{name}` is a share from 0 to 1, and not {share:g}. 5% is 0.05.")
    if not study.examples.codec.classes:
        return np.ones(len(answers), bool)
    confidence, least = answers.max(axis=1), min_confidence or 0.0
    if target_error is not None:
        _, targets, held = held_out_of(study.trained)
        # By the model's own confidence and by its held-out errors, whichever is stricter.
        expected = _least_confidence(confidence, 1 - confidence, target_error)
        seen = _least_confidence(held.max(axis=1), held.argmax(axis=1) != targets, target_error)
        least = max(least, expected, seen)
        logger.info(
            f"An error of {target_error:.1%} takes a confidence of {min(least, 1):.3f} or more."
        )
    return confidence >= least


def _least_confidence(confidence: np.ndarray, errors: np.ndarray, target: float) -> float:
    """The lowest above which the mean error meets the target."""
    order = np.argsort(-confidence, kind="stable")
    meets = np.flatnonzero(errors[order].cumsum() <= target * np.arange(1, len(order) + 1))
    if len(meets) and meets[-1] < len(order) - 1:
        return float(confidence[order[meets[-1]]])
    return 0.0 if len(meets) or not len(order) else np.inf
