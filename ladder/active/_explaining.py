"""Which of the user's columns the model depends on."""

import numpy as np

from ladder.active._labelled_run import LabelledRun
from ladder.base import BadInput
from ladder.data import take
from ladder.table import Listing, series_of

_MOST_COLUMNS, _PREDICTIONS, _ROWS = 2000, 30_000, (50, 1000)


def explain_table(run: LabelledRun) -> Listing:
    """Rank the columns by how far the answers move when each is shuffled. No label is needed.

    For classes, that is the share of the probability that moves; for a number, the mean change in
    standard deviations of the labels.
    """
    model, features = run.trained, run.dataset.features
    if not model.preprocessor.is_table or model.preprocessor.layout.shape[0] > _MOST_COLUMNS:
        raise BadInput(
            f"Only a table's model can be explained, of up to {_MOST_COLUMNS:,} columns."
        )
    columns = model.preprocessor.features_by_column()
    count = int(np.clip(_PREDICTIONS // len(columns), *_ROWS))
    x = take(features, np.random.RandomState(0).permutation(features.shape[0])[:count])
    usual, importance = model.answers(x), dict.fromkeys(columns, 0.0)
    for name, places in columns.items():
        if len(places):
            shuffled = x.copy()
            shuffled[:, places] = np.roll(x[:, places], 1, axis=0)
            moved = model.task.distances(usual, model.answers(shuffled), run.dataset.labels)
            importance[name] = float(f"{moved.mean():.4g}")
    names = sorted(importance, key=lambda name: -importance[name])
    return Listing.of(
        [series_of("column", names), series_of("importance", [importance[n] for n in names])]
    )
