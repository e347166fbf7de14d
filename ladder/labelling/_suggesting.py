"""Which rows to label next."""

import math
from collections.abc import Sequence

import numpy as np

from ladder.automl import random_order
from ladder.base import BadInput, Cell, logger, suggest, whole_number
from ladder.data import subset, take
from ladder.labelling._labelled_run import LabelledRun, Listing
from ladder.labelling._picks import covering, for_each_name, points_of, unsure_and_unlike
from ladder.learners import one_thread

_MOST_ROWS, _MOST_VALUES = 10_000, 20_000_000
MOST_SUGGESTED = 2000


def suggest_table(
    run: LabelledRun,
    count: int,
    *,
    random: bool = False,
    find: Cell = None,
    classes: Sequence[str] = (),
) -> Listing:
    """Every fourth row is drawn at random, for an estimate without bias; with `random`, all are."""
    if whole_number("The number of rows", count, 1) > MOST_SUGGESTED:
        raise BadInput(f"At most {MOST_SUGGESTED:,} rows are suggested at once. Ask for fewer.")
    drawn = _random_rows(run, count if random else max(count // 4, min(3, count // 2)))
    if random and len(drawn):
        rows = drawn
    else:
        picked = rows_to_label(run, count - len(drawn), drawn, find, classes)
        rows = np.insert(picked, np.linspace(0, len(picked), len(drawn) + 1)[1:].astype(int), drawn)
    if len(rows) < count:
        logger.warning(f"Only {len(rows)} different rows lack a label.")
    sheet = run.sheet
    name = run.options.label_column or "label" if sheet.label is None else sheet.names[sheet.label]
    return run.listing(rows.tolist(), {name: [""] * len(rows)})


def rows_to_label(
    run: LabelledRun, count: int, drawn: np.ndarray, find: Cell = None, classes: Sequence[str] = ()
) -> np.ndarray:
    """The best first. A copy of a labelled or of a chosen row is never among them."""
    features, labeled = run.dataset.features, run.labeled.copy()
    labeled[drawn] = True
    most = max(2 * count, min(_MOST_ROWS, _MOST_VALUES // math.prod(features.shape[1:])))
    order = np.random.RandomState(0).permutation(len(labeled))
    order = order[~np.isin(order, run.dataset.unreadable)]
    rows = np.r_[order[labeled[order]][:most], order[~labeled[order]][:most]]
    x = take(features, rows).reshape(len(rows), -1)
    firsts = sorted({row.tobytes(): at for at, row in reversed(list(enumerate(x)))}.values())
    rows, x = rows[firsts], x[firsts]
    if not (count := min(count, int((free := ~labeled[rows]).sum()))):
        if len(drawn):
            return rows[:0]
        raise BadInput(f"Every row has a label, or is a copy of one that has.{run.about_the_pool}")
    if find is not None:
        names = list(map(str, run.dataset.preprocessor.outcomes)) if run.model else []
        if str(find) not in names:
            advice = suggest(str(find), names) if names else "It needs a run with classes."
            raise BadInput(f"`find`: there is no class {find!r}. {advice}")
        chances = run.trained.answers(subset(features, rows[free]))[:, names.index(str(find))]
        return rows[free][np.argsort(-chances, kind="stable")[:count]]
    with one_thread():
        points = points_of(x.astype(float), whiten=run.dataset.preprocessor.is_table)
        if run.model is None:
            named = for_each_name(run.dataset.preprocessor, x, points, ~free, count, classes)
            return rows[list(dict.fromkeys([*named, *covering(points, ~free, count)]))[:count]]
        doubts = run.model.task.uncertainties(run.model.answers(subset(features, rows[free])))
        return rows[free][unsure_and_unlike(points[free], doubts, count)]


def _random_rows(run: LabelledRun, count: int) -> np.ndarray:
    """The next without a label, in the order by which training will know them. Copies count too."""
    order = random_order(len(run.labeled))
    return order[~run.labeled[order] & ~np.isin(order, run.dataset.unreadable)][:count]
