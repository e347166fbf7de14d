"""From a data set to a model: folds, learners, their blend, its estimate, and one taught ladder."""

from ladder.automl._calibration import calibrated, class_odds, unlabeled_answers
from ladder.automl._card import card_in_words, card_of
from ladder.automl._choices import check_settings, choose_settings, pretrained_for
from ladder.automl._estimate import Estimate
from ladder.automl._export import export_onnx
from ladder.automl._figures import figures_by_class, figures_by_tag
from ladder.automl._fit import CrossValidation, cross_validate, fit
from ladder.automl._held_out import HeldOut
from ladder.automl._members import Train, repeated
from ladder.automl._model import MODEL_FORMAT, PRIVATE_SETTINGS, Model, Progress
from ladder.automl._predictions import predictions_for
from ladder.automl._rows import choose_rows, training_data
from ladder.automl._sampling import random_order
from ladder.automl._summary import (
    class_rows,
    class_table,
    contradiction,
    describe_estimate,
    learner_rows,
    sentences,
)
