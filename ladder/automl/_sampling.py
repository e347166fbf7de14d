"""Which labels were drawn at random.

`suggest` takes its random rows from the start of one fixed shuffle of the table. However the labels
come back, a start of that shuffle that is all labelled shows them, so nothing has to be stored.
"""

import numpy as np

from ladder.features import Dataset

_SEED = 0x1ADDE2
#: The share of the random rows that a person is taken to label, and not skip.
_LABELLED = 0.9
#: In nats. By chance, one table in some thousands has such a start.
_EVIDENCE = 8.0


def random_order(count: int) -> np.ndarray:
    """Rows that are added at the end of the table do not change the order of the others."""
    return np.argsort(np.random.RandomState(_SEED).rand(count), kind="stable")


def drawn_at_random(dataset: Dataset, rows: np.ndarray) -> tuple[np.ndarray, str]:
    """Which of the labelled `rows` may be taken as drawn at random; if not all, a sentence too."""
    order, share = random_order(dataset.own_rows), len(rows) / max(dataset.own_rows, 1)
    if share >= _LABELLED:
        return np.ones(len(rows), bool), ""
    odds = np.log([(1 - _LABELLED) / (1 - share), _LABELLED / share])
    evidence = odds[np.isin(order, rows).astype(int)].cumsum()
    scored = np.isin(rows, order[: evidence.argmax() + 1])
    if evidence.max() < _EVIDENCE or scored.all():
        return np.ones(len(rows), bool), ""
    return scored, (
        f"The estimate is from the {scored.sum()} rows that `suggest` drew at random. The other "
        "labels teach the model, but may be harder or easier than the rest."
    )
