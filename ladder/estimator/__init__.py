"""The scikit-learn faces of the ladder network."""

from ladder.estimator._classifier import LadderClassifier
from ladder.estimator._regressor import LadderRegressor

__all__ = ["LadderClassifier", "LadderRegressor"]
