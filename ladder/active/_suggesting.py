"""Which rows to label next."""

import math
from collections.abc import Sequence

import numpy as np

from ladder.active._labelled_run import LabelledRun
from ladder.active._picks import Picker
from ladder.base import BadInput, Cell, logger, suggest, whole_number
from ladder.labels import CHOSEN, RANDOM, label_listing, random_order
from ladder.table import DropDown, Listing, series_of

MOST_SUGGESTED = 2000
#: One row in so many is drawn at random, for an estimate without bias.
RANDOM_EVERY = 4
_MOST_ROWS, _MOST_VALUES = 10_000, 20_000_000


def suggest_table(
    run: LabelledRun,
    count: int,
    *,
    random: bool = False,
    find: Cell = None,
    classes: Sequence[str] = (),
) -> Listing:
    """Return the rows to label next, as a file of labels. With `random`, all are drawn."""
    if whole_number("The number of rows", count, 1) > MOST_SUGGESTED:
        raise BadInput(f"At most {MOST_SUGGESTED:,} rows are suggested at once. Ask for fewer.")
    order = random_order(run.table)
    order = order[~np.isin(order, run.dataset.unreadable)]
    wanted = count if random else max(count // RANDOM_EVERY, min(3, count // 2))
    rows = drawn = order[~run.labeled[order]][:wanted]
    if not (random and len(drawn)):
        chosen = _chosen_rows(run, order, count - len(drawn), drawn, find, classes)
        rows = np.insert(chosen, np.linspace(0, len(chosen), len(drawn) + 1)[1:].astype(int), drawn)
    if len(rows) < count:
        logger.warning(f"Only {len(rows)} different rows lack a label.")

    blanks = series_of(run.labels.in_table.name, [None] * len(rows))
    picked = np.where(np.isin(rows, drawn), RANDOM, CHOSEN).tolist()
    listing = label_listing(run.table, rows.tolist(), [blanks], {"picked": picked})
    choices = DropDown(1 + (run.table.id is not None), _choices(run, classes))
    return listing._replace(drop_down=choices)


def _choices(run: LabelledRun, classes: Sequence[str]) -> list[str]:
    """The classes or tags so far, for a workbook to offer."""
    if run.model:
        return list(dict.fromkeys([*map(str, run.model.task.names), *classes]))
    typed = run.labels.column.take(np.flatnonzero(run.labeled)).distinct.counts()
    recur = len(typed) <= max(typed.total() / 2, len(classes), 5)
    return list(dict.fromkeys([*classes, *(typed if recur else ())]))


def _chosen_rows(
    run: LabelledRun,
    order: np.ndarray,
    count: int,
    drawn: np.ndarray,
    find: Cell,
    classes: Sequence[str],
) -> np.ndarray:
    """Return up to `count` rows that are worth labelling, the best first.

    A copy of a labelled or of a randomly drawn row is never among them.
    """
    taken = run.labeled.copy()
    taken[drawn] = True
    most = max(
        2 * count, min(_MOST_ROWS, _MOST_VALUES // math.prod(run.dataset.features.shape[1:]))
    )
    # Candidates come from the end of `order`, which leaves its start for the rows drawn at random.
    order = order[::-1]
    picker = Picker(run.dataset, np.r_[order[taken[order]][:most], order[~taken[order]][:most]])
    if not len(free := picker.free(taken_rows := np.flatnonzero(taken))):
        if len(drawn):
            return free
        raise BadInput(f"Every row has a label, or is a copy of one that has.{run.about_the_pool}")
    if find is not None:
        names = list(map(str, run.model.task.names)) if run.model else []
        if str(find) not in names:
            advice = suggest(str(find), names) if names else "It needs a run with classes."
            raise BadInput(f"`find`: there is no class {find!r}. {advice}")
        chances = run.trained.answers(picker.features(free))[:, names.index(str(find))]
        return free[np.argsort(-chances, kind="stable")[:count]]
    if run.model is None:
        return picker.typical(taken_rows, count, classes)
    first = _uncovered_rows(run, free, count)
    if len(first) == count or len(first) == len(free):
        return first
    taken_rows = np.r_[taken_rows, first]
    unsure = picker.unsure(taken_rows, count - len(first), run.model.task, run.model.answers)[0]
    return np.r_[first, unsure]


def _uncovered_rows(run: LabelledRun, free: np.ndarray, count: int) -> np.ndarray:
    """Return typical rows of the regions that have no label, for half of the picks."""
    held = run.trained.held_out
    if held is None or not len(free := free[held.uncovered.contain(run.dataset.features, free)]):
        return free[:0]
    return Picker(run.dataset, free).typical([], math.ceil(count / 2), ())
