"""Which of the user's columns the model depends on."""

import numpy as np

from ladder.base import BadInput
from ladder.data import take
from ladder.labelling._labelled_run import LabelledRun, Listing

_MOST_COLUMNS, _PREDICTIONS, _ROWS = 2000, 30_000, (50, 1000)


def explain_table(run: LabelledRun) -> Listing:
    """How far the answers move when a column is shuffled among the rows. It needs no label.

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
    width, importance = model.task.num_outputs, dict.fromkeys(columns, 0.0)
    unit = (
        2
        if width > 1
        else float(np.nanstd(np.r_[run.dataset.labels, model.answers(x)[:2, 0]])) or 1
    )
    usual = model.answers(x)[:, :width]
    for name, own in columns.items():
        if len(own):
            shuffled = x.copy()
            shuffled[:, own] = np.roll(x[:, own], 1, axis=0)
            moved = abs(model.answers(shuffled)[:, :width] - usual).sum(axis=1).mean()
            importance[name] = float(f"{moved / unit:.4g}")
    ranked = sorted(importance.items(), key=lambda pair: -pair[1])
    return Listing(["column", "importance"], [list(pair) for pair in ranked])
