"""What fits on features with some labels: scikit-learn estimators, and the ladder."""

from typing import TYPE_CHECKING

from ladder.base import lazy_exports
from ladder.learners._bins import HALF_WIDTH, Bins
from ladder.learners._checks import MAX_WHITENED_FEATURES, checked_ladder
from ladder.learners._ladder_settings import encoder_for, ladder_for, without_decoder
from ladder.learners._ladder_trainer import LadderTrainer
from ladder.learners._methods import unused_settings
from ladder.learners._neighbours import (
    borrowed,
    local_whitening,
    matern,
    nearest,
    one_thread,
    principal_axes,
    unit,
)
from ladder.learners._network import Inference, Network
from ladder.learners._optimizer import learning_rate
from ladder.learners._options import option_names
from ladder.learners._sample import Sample
from ladder.learners._self_training import check_self_training
from ladder.learners._student import Student, distillation_steps_per_epoch
from ladder.learners._training_data import TrainingData
from ladder.learners._warm_start import starting_weights

if TYPE_CHECKING:
    from ladder.learners._registry import LEARNERS, Learner, learner_named, register_learner

# Importing scikit-learn takes a second, which an experiment or a prediction should not wait for.
__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(
        ("LEARNERS", "Learner", "learner_named", "register_learner"), "ladder.learners._registry"
    ),
)
