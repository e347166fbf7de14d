"""The featurizers, and what reads texts and photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import Rows
from ladder.features._contents import Content
from ladder.features._embeddings import Embedding
from ladder.features._featurizer import Featurizer
from ladder.features._images import ImageFeaturizer
from ladder.features._ngrams import NGrams
from ladder.features._robust import RobustTableFeaturizer
from ladder.features._signals import SignalFeaturizer
from ladder.features._sparse import SparseFeaturizer
from ladder.io import Columns
from ladder.pretrained import PretrainedNetworks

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
    column: str, reads: str, cells: Sequence[str], networks: PretrainedNetworks
) -> tuple[Content, np.ndarray]:
    """What reads such a column, and the features of its cells."""
    network = networks.network(reads, cells)
    content = Embedding.by(column, network) if network else NGrams.fit(column, cells)
    logger.info(f"The column {column!r} is read by {network.files.name if network else 'n-grams'}.")
    vectors = content.vectors(cells)
    if len(known := vectors[~np.isnan(vectors[:, 0])]) < 2:
        raise BadInput(f"Hardly a cell of the column {column!r} can be read. Correct or ignore it.")
    spread = float(np.sqrt(known.var(axis=0).mean()))
    content = replace(content, mean=known.mean(axis=0), scale=1 / max(spread, 1e-6))
    return content, content.scaled(vectors)
