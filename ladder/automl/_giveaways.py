"""Columns that alone tell the label, as one that was filled in after the fact does."""

import numpy as np

from ladder.automl._folds import Folds
from ladder.base import listed
from ladder.data import take
from ladder.features import Dataset

_MOST_LABELS, _MOST_FEATURES = 2000, 2000


def giveaways(dataset: Dataset, folds: Folds) -> tuple[str, ...]:
    """A sentence that names them, if there are any."""
    preprocessor, firsts = dataset.preprocessor, np.unique(folds.subjects, return_index=True)[1]
    if (
        not preprocessor.is_table
        or dataset.labels.ndim > 1
        or preprocessor.input_shape[0] > _MOST_FEATURES
        or len(firsts) < 20
    ):
        return ()
    rows = np.random.RandomState(0).permutation(folds.rows[firsts])[:_MOST_LABELS]
    x, y = take(dataset.features, rows), dataset.labels[rows]
    tells = _tells_class if preprocessor.classes else _tells_number
    names = [
        repr(name)
        for name, own in preprocessor.features_by_column().items()
        if len(own) and name not in preprocessor.spans and tells(x[:, own], y)
    ]
    return (
        f"One column alone gives the label away: {listed(names, 3)}. If it is known only once the "
        "label is, name it in `ignore_columns`.",
    ) * bool(names)


def _tells_class(x: np.ndarray, y: np.ndarray) -> bool:
    """Sorted by the column, the label changes no more often than it must."""
    changes = (np.diff(y[np.lexsort(x.T[::-1])]) != 0).sum()
    allowed = max(len(np.unique(y)), x.shape[1]) - 1 + len(y) // 50
    return bool(changes <= allowed and (np.diff(y) != 0).sum() >= 3 * allowed + 5)


def _tells_number(x: np.ndarray, y: np.ndarray) -> bool:
    ranks = [np.searchsorted(np.sort(values), values) for values in (x[:, 0], y)]
    return all(map(np.ptp, ranks)) and abs(np.asarray(np.corrcoef(ranks))[0, 1]) > 0.998
