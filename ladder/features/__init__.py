"""From chunks of raw rows to the arrays that learners take."""

from ladder.features._added_labels import EXCERPT, holds_labels
from ladder.features._codec import Codec
from ladder.features._coding import coded
from ladder.features._contents import cells_in
from ladder.features._examples import Examples, examples_from_arrays, read_examples
from ladder.features._gathering import UnscaledData, gather_files, join
from ladder.features._images import BuiltInImageFeaturizer
from ladder.features._layout import Layout, arranged
from ladder.features._orientations import edge_histograms
from ladder.features._registry import FEATURIZERS, newest_features_version
from ladder.features._robust import RobustTableFeaturizer
from ladder.features._tables import TableFeaturizer
from ladder.features._whitening import ImagePreprocessing, check_whitening

__all__ = [
    "EXCERPT",
    "FEATURIZERS",
    "BuiltInImageFeaturizer",
    "Codec",
    "Examples",
    "ImagePreprocessing",
    "Layout",
    "RobustTableFeaturizer",
    "TableFeaturizer",
    "UnscaledData",
    "arranged",
    "cells_in",
    "check_whitening",
    "coded",
    "edge_histograms",
    "examples_from_arrays",
    "gather_files",
    "holds_labels",
    "join",
    "newest_features_version",
    "read_examples",
]
