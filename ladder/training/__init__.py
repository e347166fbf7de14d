"""The main loop, the jitted update step, the log and the base classes of extensions."""

from ladder.training._algorithm import TrainingAlgorithm
from ladder.training._callbacks import listed_extensions
from ladder.training._evaluator import DatasetEvaluator, Metrics
from ladder.training._extension import Extension
from ladder.training._feed import StreamLike
from ladder.training._gradient_descent import GradientDescent
from ladder.training._log import TrainingLog
from ladder.training._main_loop import MainLoop
from ladder.training._named_state import restored
from ladder.training._outcomes import Diverged, Interrupted
from ladder.training._pytrees import named_leaves
from ladder.training._reports import StepReport
from ladder.training._signals import handled_by, leave_at_once, signals_shared
from ladder.training._triggers import SimpleExtension, Trigger
from ladder.training._vectorized_seeds import VectorizedSeeds

__all__ = [
    "DatasetEvaluator",
    "Diverged",
    "Extension",
    "GradientDescent",
    "Interrupted",
    "MainLoop",
    "SimpleExtension",
    "StepReport",
    "TrainingAlgorithm",
    "TrainingLog",
    "Trigger",
    "named_leaves",
]
