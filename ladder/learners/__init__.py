"""What fits on features with some labels, and then predicts."""

from ladder.learners._ladder_learner import LadderLearner
from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._ladder_settings import checked_ladder, encoder_for, ladder_for
from ladder.learners._learner import Inference, Predictor, TrainingData
from ladder.learners._optimizer import learning_rate
from ladder.learners._registry import PREDICTORS
from ladder.learners._warm_start import starting_weights

__all__ = [
    "PREDICTORS",
    "Inference",
    "LadderLearner",
    "LadderPredictor",
    "Predictor",
    "TrainingData",
    "checked_ladder",
    "encoder_for",
    "ladder_for",
    "learning_rate",
    "starting_weights",
]
