"""The types of column: how each is recognised, made into features, stored and exported."""

from ladder.columns._contents import Content, ContentType
from ladder.columns._display import Drawings
from ladder.columns._embeddings import Embedding
from ladder.columns._featurizer import Block, Featurizer
from ladder.columns._layout import Layout, arranged, find_layout
from ladder.columns._ngrams import NGrams, rough_ngrams
from ladder.columns._number import ARRAY_VALUE
from ladder.columns._photo import pictures_in
from ladder.columns._pixels import BuiltInImageFeaturizer, Pixels
from ladder.columns._privacy import fewest_rows
from ladder.columns._registry import (
    CONTENTS,
    FEATURIZERS,
    TYPES,
    array_type,
    guess_type,
    stated_type,
    type_from_stored,
)
from ladder.columns._robust import robustly_scaled
from ladder.columns._scaler import TableScaler
from ladder.columns._type import ArrayType, ColumnType, Context, Guess
