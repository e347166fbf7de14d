"""The predictors that a model file may name."""

from ladder.learners._ladder_predictor import LadderPredictor
from ladder.learners._learner import Predictor

PREDICTORS: dict[str, type[Predictor]] = {each.kind: each for each in (LadderPredictor,)}
