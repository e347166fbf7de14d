"""From chunks of raw rows to the arrays that learners take."""

from ladder.features._added_labels import EXCERPT
from ladder.features._coding import coded, unit_of
from ladder.features._columns import find_columns
from ladder.features._contents import Content
from ladder.features._cycles import FARTHEST_TREND, CyclicTableFeaturizer
from ladder.features._dataset import Dataset, read_dataset
from ladder.features._embeddings import Embedding, names_are_words
from ladder.features._images import BuiltInImageFeaturizer
from ladder.features._layout import Layout, arranged
from ladder.features._markup import markup_normalizers
from ladder.features._ngrams import NGrams
from ladder.features._orientations import edge_histograms
from ladder.features._preprocessor import Preprocessor
from ladder.features._registry import CONTENTS
from ladder.features._robust import RobustTableFeaturizer
from ladder.features._table import Arrays, Source, Table, chunks_of, join, read_table
from ladder.features._tables import TableFeaturizer
from ladder.features._whitening import ImagePreprocessing, check_whitening
