"""Which rows to label next."""

import math
from os import PathLike
from pathlib import Path

import numpy as np

from ladder.base import BadInput, logger, whole_number
from ladder.data import subset, take
from ladder.features import holds_labels
from ladder.io import check_output
from ladder.labelling._study import Listing, Study
from ladder.learners import local_whitening, one_thread, principal_axes

_MOST_ROWS, _MOST_VALUES, _COMPONENTS = 10_000, 20_000_000, 100
#: So many of the least sure rows are candidates, for each one that is wanted.
_CANDIDATES = 5
MOST_SUGGESTED = 2000


def suggest_table(study: Study, count: int) -> Listing:
    rows = rows_to_label(study, whole_number("The number of rows", count, 1))
    if len(rows) < count:
        logger.warning(f"Only {len(rows)} different rows lack a label.")
    sheet = study.sheet
    name = (
        study.options.label_column or "label" if sheet.label is None else sheet.names[sheet.label]
    )
    return study.listing(rows.tolist(), {name: [""] * len(rows)})


def refuse_to_lose_labels(output: str | PathLike[str] | None, study: Study) -> None:
    """The last round's file has the same name, and someone's work in it."""
    check_output(Path(output) if output else None, study.inputs)
    if output and Path(output).is_file() and holds_labels(Path(output), study.options):
        raise BadInput(f"{output} has labels in it, which would be lost. Name another file.")


def rows_to_label(study: Study, count: int) -> np.ndarray:
    """The best first. A copy of a labelled or of a chosen row is never among them."""
    if count > MOST_SUGGESTED:
        raise BadInput(f"At most {MOST_SUGGESTED:,} rows are suggested at once. Ask for fewer.")
    features, labeled = study.examples.features, study.labeled
    most = max(2 * count, min(_MOST_ROWS, _MOST_VALUES // math.prod(features.shape[1:])))
    order = np.random.RandomState(0).permutation(len(labeled))
    order = order[~np.isin(order, study.examples.unreadable)]
    rows = np.r_[order[labeled[order]][:most], order[~labeled[order]][:most]]
    x = take(features, rows).reshape(len(rows), -1)
    firsts = sorted({row.tobytes(): at for at, row in reversed(list(enumerate(x)))}.values())
    rows, x = rows[firsts], x[firsts]
    if not (count := min(count, int((free := ~labeled[rows]).sum()))):
        raise BadInput(
            f"Every row has a label, or is a copy of one that has.{study.about_the_pool}"
        )
    with one_thread():
        points = _points(x.astype(float), whiten=study.examples.codec.is_table)
        if study.model is None:
            return rows[covering(points, ~free, count)]
        doubts = _doubts(study.model.answers(subset(features, rows[free])), study)
        return rows[free][unsure_and_unlike(points[free], doubts, count)]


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


def _doubts(answers: np.ndarray, study: Study) -> np.ndarray:
    """How close the two likeliest classes are, or how wide a number's interval is."""
    if not study.examples.codec.classes:
        return np.nan_to_num(answers[:, 2] - answers[:, 1], nan=1)
    second, first = np.sort(answers, axis=1)[:, -2:].T
    return 1 - (first - second)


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
