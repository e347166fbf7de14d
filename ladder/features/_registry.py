"""The featurizers, and what reads texts and photos."""

from collections.abc import Sequence

import numpy as np

from ladder.base import logger
from ladder.data import Rows
from ladder.features._competition import best_of
from ladder.features._contents import Content
from ladder.features._embeddings import Embedding
from ladder.features._featurizer import Featurizer
from ladder.features._images import ImageFeaturizer
from ladder.features._markup import plain_text
from ladder.features._ngrams import NGrams
from ladder.features._robust import RobustTableFeaturizer
from ladder.features._signals import SignalFeaturizer
from ladder.features._sparse import SparseFeaturizer
from ladder.io import Columns
from ladder.pretrained import PretrainedNetworks
from ladder.tasks import Task

#: The first that suits the data is used.
_FEATURIZERS: tuple[type[Featurizer], ...] = (
    SparseFeaturizer,
    RobustTableFeaturizer,
    SignalFeaturizer,
    ImageFeaturizer,
)
FEATURIZERS = {each.kind: each for each in _FEATURIZERS}
CONTENTS: dict[str, type[Content]] = {Embedding.kind: Embedding, NGrams.kind: NGrams}


def fit_featurizer(x: Rows, columns: Columns | None) -> Featurizer:
    return next(kind for kind in _FEATURIZERS if kind.suits(x, columns)).fit(x, columns)


def fit_content(
    column: str,
    reads: str,
    cells: Sequence[str],
    networks: PretrainedNetworks,
    task: Task,
    targets: np.ndarray,
) -> tuple[Content, np.ndarray]:
    """What reads such a column, and the features of its cells."""
    sample = cells[:: 1 + len(cells) // 1000] if reads == "text" else ()
    candidates = networks.candidates(reads, list(map(plain_text, sample)))
    if not candidates:
        logger.info(f"The column {column!r} is read by n-grams.")
        return NGrams.fit(column, cells).fitted(cells)
    best = best_of([Embedding.by(column, each) for each in candidates], cells, task, targets)
    logger.info(f"The column {column!r} is read by {best.network.files.name}.")
    return best.fitted(cells)
