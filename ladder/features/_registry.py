"""Which featurizers each version of the features uses.

A run knows its data by a digest of their features, and its weights fit those features alone. So
any change to what a featurizer gives is a new version here, and the old ones stay, for the runs
that began on them.
"""

from ladder.data import Rows
from ladder.features._cycles import CyclicTableFeaturizer
from ladder.features._featurizer import Featurizer
from ladder.features._images import ImageFeaturizer
from ladder.features._signals import SignalFeaturizer
from ladder.features._sparse import SparseFeaturizer
from ladder.features._tables import TableFeaturizer
from ladder.io import Columns

#: The first that suits the data is used.
FEATURIZERS: dict[int, tuple[type[Featurizer], ...]] = {
    1: (SparseFeaturizer, TableFeaturizer, SignalFeaturizer, ImageFeaturizer),
    # Dates are features, a frame's strings are categories, and Fuel's lists of rows are sorted.
    2: (
        SparseFeaturizer,
        CyclicTableFeaturizer,
        TableFeaturizer,
        SignalFeaturizer,
        ImageFeaturizer,
    ),
}


def newest_features_version() -> int:
    return max(FEATURIZERS)


def fit_featurizer(x: Rows, columns: Columns | None, version: int | None) -> Featurizer:
    kinds = FEATURIZERS[version or newest_features_version()]
    return next(kind for kind in kinds if kind.suits(x, columns)).fit(x, columns)


def featurizer_named(kind: str) -> type[Featurizer]:
    return {each.kind: each for kinds in FEATURIZERS.values() for each in kinds}[kind]
