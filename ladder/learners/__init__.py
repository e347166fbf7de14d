"""What fits on features with some labels, and then predicts."""

from ladder.learners._direct import MAX_FEATURES, Sample, one_thread, softmax
from ladder.learners._gaussians import DOUBT, GaussianPredictor
from ladder.learners._graph import GraphPredictor
from ladder.learners._kernel import SHARPNESS, KernelPredictor
from ladder.learners._ladder_learner import LadderLearner
from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._ladder_settings import (
    MAX_WHITENED_FEATURES,
    checked_ladder,
    encoder_for,
    ladder_for,
)
from ladder.learners._learner import Inference, Predictor, TrainingData
from ladder.learners._linear import LinearPredictor
from ladder.learners._neighbours import NEIGHBOURS, local_whitening, nearest, principal_axes
from ladder.learners._novelty import Novelty
from ladder.learners._optimizer import learning_rate
from ladder.learners._propagation import NEIGHBOURHOOD, PropagationPredictor
from ladder.learners._registry import DIRECT_LEARNERS, PREDICTORS
from ladder.learners._self_training import check_self_training
from ladder.learners._trees import TreesPredictor
from ladder.learners._warm_start import starting_weights

__all__ = [
    "DIRECT_LEARNERS",
    "DOUBT",
    "MAX_FEATURES",
    "MAX_WHITENED_FEATURES",
    "NEIGHBOURHOOD",
    "NEIGHBOURS",
    "PREDICTORS",
    "SHARPNESS",
    "GaussianPredictor",
    "GraphPredictor",
    "Inference",
    "KernelPredictor",
    "LadderLearner",
    "LadderPredictor",
    "LinearPredictor",
    "Novelty",
    "Predictor",
    "PropagationPredictor",
    "Sample",
    "TrainingData",
    "TreesPredictor",
    "check_self_training",
    "checked_ladder",
    "encoder_for",
    "ladder_for",
    "learning_rate",
    "local_whitening",
    "nearest",
    "one_thread",
    "principal_axes",
    "softmax",
    "starting_weights",
]
