"""The learners that a blend may have besides the ladder, and the predictors of a model file."""

from ladder.learners._direct import DirectLearner
from ladder.learners._gaussians import BayesLearner, GaussianPredictor, MixtureLearner
from ladder.learners._graph import GraphLearner, GraphPredictor, LearnedGraphLearner
from ladder.learners._kernel import KernelLearner, KernelPredictor
from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._learner import Predictor
from ladder.learners._linear import LinearLearner, LinearPredictor
from ladder.learners._propagation import PropagationLearner, PropagationPredictor
from ladder.learners._trees import BoostingLearner, ForestLearner, TreesPredictor

_LEARNERS: tuple[type[DirectLearner], ...] = (
    ForestLearner,
    BoostingLearner,
    LinearLearner,
    KernelLearner,
    GraphLearner,
    LearnedGraphLearner,
    MixtureLearner,
    BayesLearner,
    PropagationLearner,
)
_PREDICTORS: tuple[type[Predictor], ...] = (
    LadderPredictor,
    TreesPredictor,
    LinearPredictor,
    KernelPredictor,
    GraphPredictor,
    GaussianPredictor,
    PropagationPredictor,
)

DIRECT_LEARNERS = {each.name: each for each in _LEARNERS}
PREDICTORS = {each.kind: each for each in _PREDICTORS}
