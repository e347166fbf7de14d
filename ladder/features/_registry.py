"""Which featurizers each version of the features uses.

A run knows its data by a digest of their features, and its weights fit those features alone. So
any change to what a featurizer gives is a new version here, and the old ones stay, for the runs
that began on them.
"""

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
from ladder.features._tables import TableFeaturizer
from ladder.io import Columns
from ladder.pretrained import Shelf

#: The first that suits the data is used.
FEATURIZERS: dict[int, tuple[type[Featurizer], ...]] = {
    1: (SparseFeaturizer, TableFeaturizer, SignalFeaturizer, ImageFeaturizer),
    # Numbers are scaled robustly, dates are features, a frame's strings are categories, and Fuel's
    # lists of rows are sorted.
    2: (SparseFeaturizer, RobustTableFeaturizer, SignalFeaturizer, ImageFeaturizer),
}
CONTENTS: dict[str, type[Content]] = {Embedding.kind: Embedding, NGrams.kind: NGrams}


def newest_features_version() -> int:
    return max(FEATURIZERS)


def fit_featurizer(x: Rows, columns: Columns | None, version: int | None) -> Featurizer:
    kinds = FEATURIZERS[version or newest_features_version()]
    return next(kind for kind in kinds if kind.suits(x, columns)).fit(x, columns)


def featurizer_named(kind: str) -> type[Featurizer]:
    return {each.kind: each for kinds in FEATURIZERS.values() for each in kinds}[kind]


def fit_content(
    column: str, reads: str, cells: Sequence[str], shelf: Shelf
) -> tuple[Content, np.ndarray]:
    """What reads such a column, and the features of its cells."""
    network = shelf.network(reads, cells)
    content = Embedding.by(column, network) if network else NGrams.fit(column, cells)
    logger.info(f"The column {column!r} is read by {network.files.name if network else 'n-grams'}.")
    vectors = content.vectors(cells)
    if len(known := vectors[~np.isnan(vectors[:, 0])]) < 2:
        raise BadInput(f"Hardly a cell of the column {column!r} can be read. Correct or ignore it.")
    spread = float(np.sqrt(known.var(axis=0).mean()))
    content = replace(content, mean=known.mean(axis=0), scale=1 / max(spread, 1e-6))
    return content, content.scaled(vectors)
