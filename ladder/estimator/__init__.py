"""The scikit-learn faces of the ladder network."""

from ladder.estimator._classifier import LadderClassifier
from ladder.estimator._regressor import LadderRegressor
from ladder.estimator._tagger import LadderTagger

__all__ = ["LadderClassifier", "LadderRegressor", "LadderTagger"]
