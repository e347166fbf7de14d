"""Which rows to label next."""

import math
from collections.abc import Sequence

import numpy as np

from ladder.automl import random_order
from ladder.base import BadInput, Cell, logger, suggest, whole_number
from ladder.data import subset, take
from ladder.labelling._labelled_run import LabelledRun, Listing
from ladder.learners import local_whitening, one_thread, principal_axes
from ladder.tasks import Classification

_MOST_ROWS, _MOST_VALUES, _COMPONENTS = 10_000, 20_000_000, 100
#: So many of the least sure rows are candidates, for each one that is wanted.
_CANDIDATES = 5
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
        points = _points(x.astype(float), whiten=run.dataset.preprocessor.is_table)
        if run.model is None:
            named = _for_each_name(run, x, points, ~free, count, classes) if classes else []
            return rows[list(dict.fromkeys([*named, *covering(points, ~free, count)]))[:count]]
        doubts = run.model.task.uncertainties(run.model.answers(subset(features, rows[free])))
        return rows[free][unsure_and_unlike(points[free], doubts, count)]


def _for_each_name(
    run: LabelledRun,
    x: np.ndarray,
    points: np.ndarray,
    labeled: np.ndarray,
    count: int,
    classes: Sequence[str],
) -> list[int]:
    """In turn for each class, typical rows among the texts that are nearest to its name."""
    preprocessor, task = run.dataset.preprocessor, Classification(tuple(classes))
    named = [(each.column, each.name_vectors(task)) for each in preprocessor.embeddings]
    parts = [x[:, slice(*preprocessor.spans[c])] @ own.T for c, own in named if own is not None]
    if not parts:
        raise BadInput("`classes` guides the picks only among texts, and must be words.")
    scores, each, picks = np.sum(parts, axis=0), math.ceil(count / len(classes)), []
    for own in (scores - np.sort(scores, axis=1)[:, -2:].mean(axis=1, keepdims=True)).T:
        near = np.argsort(np.where(labeled, np.inf, -own))[: min(3 * each, (~labeled).sum())]
        picks.append(near[covering(points[near], labeled[near], each)])
    return np.transpose(picks).ravel().tolist()


def _random_rows(run: LabelledRun, count: int) -> np.ndarray:
    """The next without a label, in the order by which training will know them."""
    keys, order = run.dataset.keys, random_order(len(run.labeled))
    known = np.isin(keys[order], keys[np.flatnonzero(run.labeled)])
    order = order[~known & ~np.isin(order, run.dataset.unreadable)]
    return order[np.sort(np.unique(keys[order], return_index=True)[1])][:count]


def covering(points: np.ndarray, labeled: np.ndarray, count: int) -> np.ndarray:
    """The middle rows of the largest clusters without a label (after Hacohen et al. 2022)."""
    clusters, nearness = _clusters(points, min(len(points), count + labeled.sum()), None)
    sizes = np.bincount(clusters) * np.where(np.bincount(clusters, labeled) > 0, 1e-6, 1)
    return _middles(clusters, np.where(labeled, np.inf, nearness), sizes, count)


def unsure_and_unlike(points: np.ndarray, doubts: np.ndarray, count: int) -> np.ndarray:
    """The middle rows of the clusters among the least sure (after Zhdanov 2019)."""
    unsure = np.argsort(-doubts, kind="stable")[: _CANDIDATES * count]
    weights = doubts[unsure] + 1e-9
    clusters, nearness = _clusters(points[unsure], count, weights)
    return unsure[_middles(clusters, nearness, np.bincount(clusters, weights), count)]


def _points(x: np.ndarray, *, whiten: bool) -> np.ndarray:
    x -= x.mean(axis=0)
    points = x @ principal_axes(x, _COMPONENTS)
    parts = [(points, 1.0), *([(points @ local_whitening(points), 0.5)] if whiten else [])]
    return np.hstack(
        [weight * part / (np.sqrt(part.var(axis=0).sum()) or 1) for part, weight in parts]
    )


def _clusters(
    points: np.ndarray, count: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster, and its distance from that one's centre."""
    from sklearn.cluster import KMeans

    found = KMeans(count, n_init=3 if count < 200 else 1, random_state=0).fit(points, None, weights)
    return found.labels_, np.linalg.norm(points - found.cluster_centers_[found.labels_], axis=1)


def _middles(
    clusters: np.ndarray, distance: np.ndarray, merit: np.ndarray, count: int
) -> np.ndarray:
    """One row of each cluster, in order of merit; and then second ones, if that is too few."""
    order = np.lexsort((distance, clusters))
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    ranks[np.isinf(distance[order])] = len(order)
    return order[np.lexsort((-merit[clusters[order]], ranks))][:count]
