"""What fits on features with some labels, and then predicts."""

from ladder.learners._direct import MAX_FEATURES, Sample, one_thread, softmax
from ladder.learners._ladder_learner import LadderLearner
from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._ladder_settings import (
    MAX_WHITENED_FEATURES,
    checked_ladder,
    encoder_for,
    ladder_for,
)
from ladder.learners._learner import Inference, Predictor, TrainingData
from ladder.learners._optimizer import learning_rate
from ladder.learners._registry import DIRECT_LEARNERS, PREDICTORS
from ladder.learners._warm_start import starting_weights

__all__ = [
    "DIRECT_LEARNERS",
    "MAX_FEATURES",
    "MAX_WHITENED_FEATURES",
    "PREDICTORS",
    "Inference",
    "LadderLearner",
    "LadderPredictor",
    "Predictor",
    "Sample",
    "TrainingData",
    "checked_ladder",
    "encoder_for",
    "ladder_for",
    "learning_rate",
    "one_thread",
    "softmax",
    "starting_weights",
]
