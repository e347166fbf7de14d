"""Columns that alone tell the label, as one that was filled in after the fact does."""

import numpy as np

from ladder.automl._folds import Folds
from ladder.base import listed
from ladder.data import take
from ladder.datasets import Dataset

_MOST_LABELS, _MOST_FEATURES = 2000, 2000


def giveaways(dataset: Dataset, folds: Folds) -> tuple[str, ...]:
    """A sentence that names them, if there are any."""
    preprocessor, firsts = dataset.preprocessor, np.unique(folds.subjects, return_index=True)[1]
    if (
        not preprocessor.is_table
        or preprocessor.input_shape[0] > _MOST_FEATURES
        or len(firsts) < 20
    ):
        return ()
    rows = np.random.RandomState(0).permutation(folds.rows[firsts])[:_MOST_LABELS]
    x, y = take(dataset.features, rows), dataset.labels[rows]
    names = [
        repr(name)
        for name, own in preprocessor.features_by_column().items()
        if len(own) and name not in preprocessor.spans and dataset.task.is_leaked_by(x[:, own], y)
    ]
    return (
        f"One column alone gives the label away: {listed(names, 3)}. If it is known only once the "
        "label is, name it in `ignore_columns`.",
    ) * bool(names)
