"""Whether labels that are many different whole numbers name classes or measure something."""

from collections.abc import Sequence

import numpy as np

from ladder.base import logger
from ladder.data import Rows, sketch
from ladder.io import RawChunk, cell_text, distinct
from ladder.tasks._labels import is_unlabeled, says_no_label, whole_label

#: Up to so many are classes, such as digits or grades.
_FEW = 12
_MOST_COMPARED = 2000


def whole_labels(chunks: Sequence[RawChunk]) -> np.ndarray | None:
    """Each row's label or NaN, if they are more than a few different whole numbers."""
    parts = []
    for chunk in chunks:
        values, places = distinct(np.full(len(chunk), "") if chunk.labels is None else chunk.labels)
        numbers = [
            np.nan
            if is_unlabeled(text, chunk.options.unlabeled_value) or says_no_label(text)
            else whole_label(text)
            for text in map(cell_text, values)
        ]
        if None in numbers:
            return None
        parts.append(np.array(numbers, float)[places])
    labels = np.concatenate(parts)
    return labels if len(np.unique(labels[~np.isnan(labels)])) > _FEW else None


def are_quantities(labels: np.ndarray, features: Rows) -> bool:
    """Neighbouring rows often have the same class, but not the next one; quantities are close."""
    from sklearn.neighbors import NearestNeighbors

    rows = np.random.RandomState(0).permutation(np.flatnonzero(~np.isnan(labels)))[:_MOST_COMPARED]
    _, ranks, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    nearest = NearestNeighbors(n_neighbors=3).fit(sketch(features, rows)).kneighbors()[1]
    gaps = abs(ranks[nearest] - ranks[:, None])
    by_chance = (counts * (counts - 1)).sum() / len(rows) / (len(rows) - 1)
    same = (gaps == 0).mean()
    cluster = same > 2 * by_chance + 0.02 and same > (gaps == 1).mean()
    values = np.unique(labels[~np.isnan(labels)])
    are_codes = values[0] in (0, 1) and values[-1] - values[0] < len(values)
    by_design = counts.min() == counts.max() and (counts[0] > 1 or are_codes)
    are_classes = by_design or (cluster and (gaps == 1).sum() <= (gaps > 1).sum())
    what, other = ("classes", "regression") if are_classes else ("numbers", "classification")
    logger.info(f"The labels' many whole numbers are taken as {what}. If not, give `task={other}`.")
    return not are_classes
